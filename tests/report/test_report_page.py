"""What the pages say. They are scored as VOC 2012, whose AP is the plain area under the curve."""

import json

import pytest
from pages import DETECTIONS, SCRIPT, TRUTH, box, part, read, report_of, rows, text
from scenes import coco_scene, per_image

import boxscore
from boxscore.cli import main


def score(detections=DETECTIONS, truth=TRUTH):
    return boxscore.evaluate(truth, detections, "voc12", pixel_inclusive=False)


def test_it_opens_with_the_three_largest_costs(tmp_path):
    page = report_of(score(), tmp_path)
    assert text(page.find(".//h1")) == "mAP 0.5833"
    # Dog would go from 1/2 to 1. <script> would go from 1/4 to 1/2, in either of two ways.
    first, *others = ([text(each) for each in item] for item in part(page, "costs").iter("li"))
    assert first == [
        "Wrong class costs 0.167",
        "There is 1 detection on an object of another class. 100% of the loss is in dog.",
    ]
    assert {title for title, _ in others} == {
        "Poor location costs 0.083",
        "Missed objects costs 0.083",
    }
    assert rows(part(page, "error-types"))["Missed objects"][:2] == ["0.083", "2"]
    assert "dog taken for cat 1 time" in text(part(page, "confused-classes"))
    assert "Probably mislabelled" in text(part(page, "suspect-labels"))
    assert "--images" in text(part(page, "examples"))


def test_slices(tmp_path):
    page = report_of(score(), tmp_path, slices={"pets": ["a"], "<b>": ["b"], "none": []})
    assert rows(part(page, "slices")) == {
        "pets": ["0.750", "n/a", "1", "4"],
        "<b>": ["0.250", "n/a", "1", "4"],
        "none": ["n/a", "n/a", "0", "0"],
    }


@pytest.mark.parametrize("name", ['"><img src=x>', "</script><!--", "<td>", "&amp; 猫"])
def test_user_text_stays_text(tmp_path, name):
    truth = {name: [box(0, name), box(1, "cat")]}
    result = score({name: [box(1, name, 0.9)]}, truth)
    comparison = boxscore.compare(result, score({name: [box(0, name, 0.9)]}, truth))
    for each, more in ((result, {}), (comparison, {"names": (name, name)})):
        page = report_of(each, tmp_path, slices={name: [name]}, **more)
        assert name in rows(part(page, "by-class")) and name in rows(part(page, "slices"))
        assert len(page.findall(".//script")) == 1 and not page.findall(".//img")


@pytest.mark.parametrize("scale, shift", [(100, 0), (20, -10), (1e-4, 0), (0, 0), (0, -3)])
def test_scores_need_not_be_probabilities(tmp_path, scale, shift):
    detections = {
        image: [[*each[:4], each[4] * scale + shift, each[5]] for each in boxes]
        for image, boxes in DETECTIONS.items()
    }
    page = report_of(score(detections), tmp_path)
    # The best F1 keeps the four right detections and no other, unless all are tied.
    assert rows(part(page, "totals"))["All"][:3] == ["4", "0" if scale else "2", "4"]


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@pytest.mark.parametrize(
    "truth, detections, said",
    [
        (TRUTH, TRUTH, "No single type of error lowers it"),
        (TRUTH, {"a": [], "b": []}, "mAP 0.0000"),
        ({"a": [], "b": []}, DETECTIONS, "mAP n/a"),
        ({"a": []}, {"a": []}, "mAP n/a"),
    ],
)
def test_the_extremes(tmp_path, truth, detections, said):
    result = score(detections, truth)
    assert said in text(report_of(result, tmp_path).find(".//main"))
    assert "Too little data" in text(report_of(boxscore.compare(result, result), tmp_path))


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@pytest.mark.parametrize(
    "iou_type, options",
    [
        *(("bbox", {"protocol": name}) for name in ("coco", "voc07", "lvis", "ultralytics")),
        ("bbox", {"class_agnostic": True, "iou_thresholds": 0.3}),
        ("segm", {}),
        ("segm", {"iou_type": "boundary"}),
        ("keypoints", {}),
    ],
)
def test_protocols_and_geometries(tmp_path, iou_type, options):
    from PIL import Image

    truth, detections = coco_scene(3, iou_type, images=6)
    for image in truth["images"]:
        image |= {"neg_category_ids": [], "not_exhaustive_category_ids": []}
        Image.new("RGB", (image["width"], image["height"])).save(tmp_path / f"{image['id']}.png")
    options = {"protocol": "coco", "iou_type": iou_type, "as_given": True} | options
    result, other = (boxscore.evaluate(truth, each, **options) for each in (detections, []))
    page = report_of(result, tmp_path, images=tmp_path)
    point = result.at_score(float(text(part(page, "threshold"))), result.usual_iou).overall
    assert rows(part(page, "totals"))["All"][:3] == list(map(str, point[1:4]))
    assert rows(part(page, "by-class")).keys() == result.per_class.keys()
    assert part(page, "examples").findall(".//img")
    assert report_of(boxscore.compare(result, other), tmp_path, images=tmp_path).findall(".//img")


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_a_result_without_geometry_names_classes_and_says_what_it_lacks(tmp_path):
    truth, detections = per_image(*coco_scene(3, images=6), corners=True)
    evaluator = boxscore.Evaluator()
    evaluator.update(truth=truth, detections=detections)
    result = evaluator.compute()
    page = report_of(result, tmp_path)
    worst = min(result.per_class, key=result.per_class.get)
    assert text(part(page, "costs").find(".//h3")).startswith(f"{worst} costs ")
    for each in (page, report_of(boxscore.compare(result, result), tmp_path)):
        assert "boxscore.evaluate()" in text(part(each, "error-types"))


def test_two_models(tmp_path):
    page = report_of(boxscore.compare(score(), score(TRUTH)), tmp_path, slices={"pets": ["a"]})
    classes = rows(part(page, "by-class"))
    assert list(classes) == [SCRIPT, "dog", "cat"]
    assert classes["dog"] == ["-0.500", "n/a", "0.500", "1.000", "2"]
    assert rows(part(page, "error-types"))["Wrong class"] == ["0.167", "0.000", "+0.167", "1", "0"]
    assert rows(part(page, "slices"))["pets"][:3] == ["0.750", "1.000", "-0.250"]
    assert rows(part(page, "images-that-changed-most")) == {"b": ["3", "0"], "a": ["1", "0"]}


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_the_command_line(tmp_path, write, capsys):
    truth, _ = coco_scene(3, images=30, crowds=0)
    for image in truth["images"]:
        image["camera"] = "front" if image["id"] % 2 else "rear"
    perfect = [each | {"score": 1} for each in truth["annotations"]]
    inputs = {"truth.json": truth, "old/found.json": perfect[::3], "new/found.json": perfect}
    files, page = [str(write(*each)) for each in inputs.items()], tmp_path / "page.html"
    for command in (["eval", *files[:2]], ["compare", *files]):
        assert main([*command, "--report", str(page), "--slice-by", "camera"]) == 0
        assert list(rows(part(read(page), "slices"))) == ["front", "rear"]
    assert text(read(page).find(".//h1")).startswith("new is better")

    before = page.read_bytes()
    for options, message in (
        (["--report", files[2]], "would be overwritten"),
        (["--report", str(page), "--images", str(tmp_path / "typo")], "typo"),
        (["--report", str(page), "--slice-by", "lens"], "no image has a field 'lens'"),
        (["--slice-by", "camera"], "add --report"),
    ):
        assert main(["compare", *files, *options]) == 1
        assert message in capsys.readouterr().err
    assert page.read_bytes() == before
    assert json.loads((tmp_path / "new/found.json").read_text()) == perfect
