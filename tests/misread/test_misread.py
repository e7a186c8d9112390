"""Misread input is refused. Following the advice gives pycocotools' number for the clean input."""

import ast
import copy
import json
import re
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from scenes import PYCOCOTOOLS, load, per_image, quiet, score

import boxscore
from boxscore import cli

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
import misreadings

COCO_IDS = misreadings.COCO_IDS.tolist()
SIZE = np.array([640, 480, 640, 480])


def street(class_ids=(1, 2, 3, 4, 5), images=40):
    """A detector that finds four objects in five."""
    random, objects, results = np.random.default_rng(0), [], []

    def anything(image):
        box = [*random.uniform(0, (480, 330)).tolist(), *random.uniform(30, 150, 2).tolist()]
        return {"image_id": image, "category_id": int(random.choice(class_ids)), "bbox": box}

    for image in np.arange(images).repeat(5).tolist():
        each = anything(image)
        objects.append(each | {"id": len(objects) + 1, "iscrowd": 0, "area": 1000})
        box = (each["bbox"] + random.normal(0, 2, 4)).clip(0).tolist()
        results += [each | {"bbox": box, "score": random.uniform(0.5, 1)}] * (random.random() < 0.8)
        results.append(anything(image) | {"score": random.uniform(0, 0.6)})
    listed = [
        {"id": at, "file_name": f"val/{images - 1 - at:04}.jpg", "width": 640, "height": 480}
        for at in range(images)
    ]
    classes = [{"id": id_, "name": f"class {id_}"} for id_ in class_ids]
    return {"info": {}, "images": listed, "categories": classes, "annotations": objects}, results


def right(truth, results, iou_type="bbox"):
    return pytest.approx(score(PYCOCOTOOLS, truth, results, iou_type).stats[0])


def boxes_as(layout, scale=1):
    def change(record):
        x, y, width, height = record["bbox"]
        corners = np.array([[x, y, x + width, y + height]]) / scale
        return {"bbox": misreadings.written(corners, layout)[0].tolist()}

    return change


def labels_as(function):
    return lambda record: {"category_id": function(record["category_id"])}


def changed(truth, results, of_truth=None, of_results=None):
    objects = [each | (of_truth or dict)(each) for each in truth["annotations"]]
    return truth | {"annotations": objects}, [each | (of_results or dict)(each) for each in results]


# What is done to the ground truth and to the results, the classes, and what the refusal says.
FIVE = (1, 2, 3, 4, 5)
MISREADINGS = {
    "corners": (None, boxes_as("xyxy"), FIVE, "look like corners"),
    "centres": (None, boxes_as("cxcywh"), FIVE, "look like centre x"),
    "y first": (None, boxes_as("yxyx"), FIVE, "y first"),
    "truth in corners": (boxes_as("xyxy"), None, FIVE, "look like corners"),
    "truth in centres": (boxes_as("cxcywh"), None, FIVE, "look like centre x"),
    "both in corners": (boxes_as("xyxy"), boxes_as("xyxy"), FIVE, "leave their image"),
    "relative": (None, boxes_as("xywh", SIZE), FIVE, "relative"),
    "relative, y first": (None, boxes_as("yxyx", SIZE), FIVE, "relative.*y first"),
    "relative truth": (boxes_as("cxcywh", SIZE), None, FIVE, "relative"),
    "from 0": (None, labels_as(lambda id_: id_ - 1), FIVE, "1 too low"),
    "from 1": (None, labels_as(lambda id_: id_ + 1), (0, 1, 2), "1 too high"),
    "one class": (None, labels_as(lambda id_: 0), (1,), "1 too low"),
    "80 from 0": (None, labels_as(COCO_IDS.index), COCO_IDS, "80 classes counted from 0"),
    "80 from 1": (None, labels_as(lambda id_: COCO_IDS.index(id_) + 1), COCO_IDS, "from 1"),
    "91": (None, labels_as(COCO_IDS.__getitem__), range(80), "COCO's ids up to 90, and not"),
    "places": (None, labels_as([3, 10, 44].index), (3, 10, 44), "places in the class list"),
    "reversed": (None, labels_as(lambda id_: 6 - id_), FIVE, "another order"),
    "two swapped": (None, labels_as(lambda id_: {1: 2, 2: 1}.get(id_, id_)), FIVE, "another order"),
    "stems": (None, lambda each: {"image_id": 39 - each["image_id"]}, FIVE, "stems"),
}


def inputs(case):
    *changes, class_ids, message = MISREADINGS[case]
    clean = street(list(class_ids))
    return changed(*clean, *changes), right(*clean), message


def refusal(function, *arguments, match="", **keywords):
    with pytest.raises(boxscore.InputError, match=f"(?s){match}.*confident detections") as caught:
        function(*arguments, **keywords)
    return str(caught.value)


def advised_keywords(message):
    advice = message.rpartition("\nPass ")[2].partition(", or pass as_given")[0]
    found = re.findall(r"(\w+)=(\"[^\"]*\"|\{.*?\})", advice)
    return {name: ast.literal_eval(value) for name, value in found}


@pytest.mark.parametrize("case", MISREADINGS)
def test_evaluates_advice_gives_the_right_number(case):
    sides, expected, message = inputs(case)
    keywords = advised_keywords(refusal(boxscore.evaluate, *sides, match=message))
    assert boxscore.evaluate(*sides, **keywords).map == expected


@pytest.mark.parametrize("case", ["both in corners", "relative", "from 1", "reversed", "stems"])
def test_the_command_lines_advice_gives_the_right_number(case, write, capsys):
    sides, expected, _ = inputs(case)
    command = ["eval", str(write("gt.json", sides[0])), str(write("dt.json", sides[1])), "--json"]
    assert cli.main(command) != 0
    advice = capsys.readouterr().err.rpartition("\nPass ")[2].partition(", or pass")[0]
    flags = [word for each in re.findall(r"\((--.*?)\)", advice) for word in each.split()]
    assert cli.main(command + flags) == 0
    assert json.loads(capsys.readouterr().out)["stats"]["AP"] == expected


def streamed(truth, results, batch=1, **keywords):
    objects, found = per_image(truth, results, corners=False)
    evaluator = boxscore.Evaluator(**{"box_format": "xywh"} | keywords)
    for start in range(0, len(objects), batch):
        evaluator.update(found[start : start + batch], objects[start : start + batch])
    return evaluator.compute().map


@pytest.mark.parametrize(
    "case", ["corners", "truth in centres", "y first", "from 0", "80 from 1", "reversed"]
)
def test_an_evaluators_advice_gives_the_right_number(case):
    sides, expected, message = inputs(case)
    advice = refusal(streamed, *sides, match=message)
    assert "--" not in advice
    assert streamed(*sides, **advised_keywords(advice)) == expected


@pytest.mark.parametrize("layout", ["xywh", "cxcywh"])
def test_widths_on_both_sides_of_arrays(layout):
    clean = street()
    sides = changed(*clean, boxes_as(layout), boxes_as(layout))
    advice = refusal(streamed, *sides, box_format=None, match="negative size")
    assert streamed(*sides, **advised_keywords(advice)) == right(*clean)


def test_relative_boxes_with_no_image_sizes():
    advice = refusal(streamed, *inputs("relative")[0], match="relative")
    assert "Multiply them by the image's width and height" in advice


@settings(max_examples=4, phases=[Phase.generate])
@given(batch=st.integers(1, 64), order=st.permutations(range(200)))
def test_the_evidence_of_the_first_images_does_not_depend_on_batches(batch, order):
    objects, found = per_image(*changed(*street(images=200), None, boxes_as("xyxy")), corners=False)
    ranks = [boxscore.Evaluator(box_format="xywh") for _ in range(2)]
    for start in range(0, 200, batch):
        chosen = order[start : start + batch]
        ranks[start % 2].update([found[at] for at in chosen], [objects[at] for at in chosen])
    whole = refusal(boxscore.evaluate, objects, found, box_format="xywh")
    merged = copy.deepcopy(ranks[0]).merge(ranks[1])
    assert refusal(merged.compute).splitlines()[:2] == whole.splitlines()[:2]


@pytest.mark.parametrize("case", MISREADINGS)
@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_cocoeval_refuses_too(case):
    sides, _, message = inputs(case)
    advice = refusal(score, boxscore, *sides, "bbox", match=message)
    assert "BOXSCORE_AS_GIVEN=1" in advice
    assert "Pass" not in advice


@pytest.mark.parametrize("case", ["corners", "reversed", "stems"])
def test_scored_as_given_on_request(case, monkeypatch):
    sides, _, _ = inputs(case)
    assert boxscore.evaluate(*sides, as_given=True).map == right(*sides)
    assert streamed(*sides, as_given=True) == right(*sides)
    monkeypatch.setenv("BOXSCORE_AS_GIVEN", "1")
    assert score(boxscore, *sides, "bbox").stats[0] == right(*sides)


def test_a_class_that_is_read_rightly_can_be_scored_alone():
    sides, _, _ = inputs("80 from 1")
    with pytest.warns(boxscore.InputWarning, match="category"):
        found = score(boxscore, *sides, "bbox", catIds=[1, 2]).stats[0]
    assert found == score(PYCOCOTOOLS, *sides, "bbox", catIds=[1, 2]).stats[0]


def test_classes_do_not_matter_where_they_are_not_scored():
    sides, _, _ = inputs("reversed")
    expected = pytest.approx(score(PYCOCOTOOLS, *sides, "bbox", useCats=0).stats[0])
    assert score(boxscore, *sides, "bbox", useCats=0).stats[0] == expected
    assert boxscore.evaluate(*sides, class_agnostic=True).map == expected


def test_image_by_image_is_not_refused():
    truth, results = street()
    random = np.random.default_rng(1)
    sides = changed(truth, results, None, labels_as(lambda _: int(random.integers(1, 6))))
    with quiet():
        mine, theirs = (lib.COCOeval(*load(lib, *sides), "bbox") for lib in (boxscore, PYCOCOTOOLS))
        for image in range(40):
            for each in (mine, theirs):
                each.params.imgIds = [image]
                each.evaluate(), each.accumulate()
            assert (mine.eval["precision"] == theirs.eval["precision"]).all()


def outlined(iou_type):
    def change(record):
        x, y, width, height = record["bbox"]
        if iou_type == "segm":
            polygon = [x, y, x + width, y, x + width, y + height]
            rle = boxscore.mask.frPyObjects([polygon], 480, 640)[0]
            return {"segmentation": rle}
        points = [(x + width * at / 16, y + height * (at % 2), 2) for at in range(17)]
        return {"keypoints": np.ravel(points).tolist(), "num_keypoints": 17}

    return change


@pytest.mark.parametrize("iou_type", ["segm", "keypoints"])
def test_classes_of_masks_and_poses(iou_type):
    truth, results = changed(*street(), outlined(iou_type), outlined(iou_type))
    for each in results:
        del each["bbox"]
    sides = changed(truth, results, None, labels_as(lambda id_: id_ - 1))
    keywords = advised_keywords(refusal(boxscore.evaluate, *sides, iou_type=iou_type))
    found = boxscore.evaluate(*sides, iou_type=iou_type, **keywords).map
    assert found == right(truth, results, iou_type)


def turned(factor, key="obb"):
    def change(record):
        x, y, width, height = record["bbox"]
        angle = (record["image_id"] * 0.37 + record["category_id"]) % np.pi - np.pi / 2
        noise = 0.03 * np.sin(x) * ("score" in record)
        return {"bbox": None, key: [x, y, width + height, height / 2, (angle + noise) * factor]}

    return change


DEGREES = 180 / np.pi


@pytest.mark.parametrize(
    ("of_truth", "of_results", "message"),
    [
        (turned(1), turned(DEGREES), r"^the detections: .*degrees, .*by pi / 180"),
        (turned(DEGREES), turned(1), r"^the ground truth: .*degrees, .*by pi / 180"),
        (turned(DEGREES), turned(DEGREES), r"^the ground truth and the detections: .*degrees"),
        (turned(1), turned(-1, "bbox"), r"^the detections: .*radians, .*by 180 / pi"),
        (turned(1), turned(-1), "Change their sign"),
    ],
)
def test_angles(of_truth, of_results, message):
    assert (
        boxscore.evaluate(*changed(*street(), turned(1), turned(1)), iou_type="obb").stats["AP50"]
        > 0.7
    )
    with pytest.raises(boxscore.InputError, match=f"(?s){message}"):
        boxscore.evaluate(*changed(*street(), of_truth, of_results), iou_type="obb")


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_merely_bad_models_are_scored():
    assert [seed for seed in range(200) if misreadings.wrongly_refused(seed)[-1]] == []


def portraits():
    """One large, central object per image, found two times in five and else replaced by junk."""
    random = np.random.default_rng(0)
    world, objects = misreadings.make_world(random, 50, ["portraits"], 3)
    return world, objects, misreadings.detect(random, world, objects, 0.4, 0.06, lambda cls: cls)


@pytest.mark.parametrize("layout", ["xywh", "cxcywh", "yxyx"])
def test_layouts_of_large_central_objects(layout):
    ids = np.arange(3)
    sides = misreadings.Writing(False, ids, ids, (None, layout)).inputs(*portraits())
    assert misreadings.refusal(*sides).fix == {"detection_box_format": layout}


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_coco_numbering_is_advised_whole_though_few_classes_have_objects():
    truth, results = street(COCO_IDS[:30])
    sides = changed(truth, results, None, labels_as(lambda id_: COCO_IDS.index(id_) + 1))
    error = misreadings.refusal(*per_image(*sides, corners=True))
    assert error.fix == {"class_map": dict(enumerate(COCO_IDS, 1))}


@pytest.mark.parametrize("number", [0.0, np.nan, np.inf, -1e308])
@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@pytest.mark.filterwarnings("ignore::RuntimeWarning:scenes")
def test_a_diverged_model_is_scored(number):
    sides = changed(*street(images=20), None, lambda _: {"bbox": [number] * 4, "score": number})
    assert boxscore.evaluate(*sides).map == streamed(*sides) == 0


def test_y_first_boxes_everywhere():
    # An IoU of 0.625 reaches three thresholds in ten.
    truth = [{"boxes": [[0, 10, 8, 18]], "labels": [1]}]
    found = [{"boxes": [[10, 0, 15, 8]], "labels": [1], "scores": [1]}]
    assert boxscore.evaluate(truth, found, detection_box_format="yxyx").map == pytest.approx(0.3)
    assert boxscore.box_iou([[10, 0, 18, 8]], found[0]["boxes"], box_format="yxyx") == 0.625
    boxes = [[10, 0, 18, 8], [10, 0, 15, 8]]
    assert boxscore.nms(boxes, [0.5, 0.9], iou=0.6, box_format="yxyx").tolist() == [1]


@pytest.mark.parametrize(
    ("scale", "padding", "message"),
    [
        ((416 / 640, 416 / 480), 0, "stretched to 416 x 416"),
        ((1000 / 640, 1000 / 480), 0, "stretched to 1000 x 1000"),
        ((100 / 640, 100 / 480), 0, "stretched to 100 x 100"),
        ((2, 2), 0, "longer side of 1280"),
        ((5 / 3, 5 / 3), 0, "shorter side of 800"),
        ((1, 1), 80, "letterboxed to 640 x 640"),
        ((0.5, 0.5), 40, "letterboxed to 320 x 320"),
    ],
)
def test_boxes_in_the_pixels_of_the_models_input(scale, padding, message):
    def resized(record):
        return {"bbox": (record["bbox"] * np.tile(scale, 2) + (0, padding, 0, 0)).tolist()}

    truth, results = changed(*street(), None, resized)
    refusal(boxscore.evaluate, truth, results, match=message)
    assert boxscore.evaluate(truth, results, as_given=True).map == right(truth, results)


def test_a_class_map_that_spoils_right_numbers():
    refusal(boxscore.evaluate, *street(), class_map="+1", match="the ground truth's already")
