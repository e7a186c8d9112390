"""An option has its effect or is refused, and what lies around the labels changes nothing."""

import pytest
from projects import BOX_A, HALF, PICTURE, A, B, coco, config, prediction, scorer, yolo

import boxscore

SHIP = [50, 50, 100, 10, 0.5]


@pytest.fixture
def score(tmp_path, monkeypatch):
    return scorer(tmp_path, monkeypatch)


@pytest.mark.parametrize("option", ["box_format", "truth_box_format", "detection_box_format"])
def test_rotated_boxes_have_one_layout(option):
    images = [{"boxes": [SHIP], "labels": [0], "scores": [0.9]}]
    result = boxscore.evaluate(images, images, iou_type="obb", **{option: "cxcywh"})
    assert result.map == pytest.approx(1)
    with pytest.raises(boxscore.InputError, match=f"{option}='xywh' does not apply to rotated"):
        boxscore.evaluate(images, images, iou_type="obb", **{option: "xywh"})
    with pytest.raises(boxscore.InputError, match="does not apply to rotated"):
        boxscore.Evaluator("dota", **{option: "yxyx"})


def test_plain_functions_refuse_a_layout_for_rotated_boxes():
    with pytest.raises(boxscore.InputError, match="does not apply to rotated"):
        boxscore.box_iou([SHIP], [SHIP], box_format="xywh")
    with pytest.raises(boxscore.InputError, match="does not apply to rotated"):
        boxscore.nms([SHIP], [0.9], box_format="xywh")


def test_images_without_relative_boxes_must_be_a_folder(score):
    files = {"t.json": coco(["kite"], [(0, BOX_A)]), "d.json": [prediction(0, 0, BOX_A)]}
    assert score(files, "t.json", "d.json", images=".").map == pytest.approx(1)
    for images, cause in (
        ("t.json", "both inputs are in pixels"),
        ("misspelt", "no folder misspelt"),
    ):
        with pytest.raises(boxscore.InputError, match=cause):
            score({}, "t.json", "d.json", images=images)


def test_image_set_may_serve_the_results_alone(score):
    files = {
        "t.csv": "file,class,xmin,ymin,xmax,ymax\nx.jpg,kite,10,10,30,30",
        "results/comp4_det_val_kite.txt": "x 0.9 10 10 30 30",
        "results/comp4_det_train_kite.txt": "x 0.9 60 60 80 80",
    }
    assert score(files, "t.csv", "results", image_set="val").map == pytest.approx(1)
    assert score({}, "t.csv", "results", image_set="train").map == 0
    with pytest.raises(boxscore.InputError, match="holds the splits train, val"):
        score({}, "t.csv", "results", image_set="test")


def test_the_top_of_a_project_is_a_data_set(score):
    notes = {"requirements.txt": "numpy>=1.23", "LICENSE.txt": "MIT", "my_classes.txt": "kite"}
    assert score(yolo() | notes, ".").map == pytest.approx(1)


def test_a_run_that_was_saved_twice_counts_once(score):
    rows = f"{A} 0.9\n{B} 0.8\n0 0.5 0.5 0.1 0.1 0.1\n"
    with pytest.warns(boxscore.InputWarning, match=r"line 4: .* two runs .*\(3 in all\)"):
        assert score(yolo(f"{A}\n{B}", rows * 2)).map == pytest.approx(1)
    # One duplicate is the model's own, and ranks above the second object.
    result = score(yolo(f"{A}\n{B}", f"{A} 0.9\n{rows}"))
    assert result.map == pytest.approx(HALF + (1 - HALF) * 2 / 3)


@pytest.mark.parametrize("truth", ["data.yaml", "labels"])
def test_polygons_find_their_split_as_boxes_do(score, truth):
    triangle = "0 0.1 0.1 0.9 0.1 0.5 0.9"
    files = yolo(triangle, None, config(more="test: images/test\nnames: [kite]")) | {
        "images/test/y.jpg": PICTURE,
        "labels/test/y.txt": triangle,
        "run/labels/y.txt": f"{triangle} 0.9",
    }
    assert score(files, truth, iou_type="segm").map == pytest.approx(1)
