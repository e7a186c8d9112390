"""Paths and options that are almost right get the right number, or advice that works."""

import pytest
from projects import BOX_A, BOX_B, HALF, A, coco, prediction, scorer, yolo

import boxscore

TRUTH = coco(["kite", "bird"], [(0, BOX_A), (1, BOX_B)])


@pytest.fixture
def score(tmp_path, monkeypatch):
    return scorer(tmp_path, monkeypatch)


def test_a_split_of_a_roboflow_export_is_its_coco_file(score):
    files = {"set/valid/_annotations.coco.json": TRUTH, "d.json": [prediction(0, 0, BOX_A)]}
    assert score(files, "set/valid", "d.json").map == pytest.approx(0.5)
    with pytest.raises(boxscore.InputError, match=r"give that: set.valid._annotations.coco.json"):
        score({}, "set", "d.json")


def test_a_folder_with_a_file_of_results_points_to_it(score):
    with pytest.raises(boxscore.InputError, match=r"give that: run.found\.json"):
        score({"t.json": TRUTH, "run/found.json": []}, "t.json")


def test_a_data_yaml_in_second_place_is_named(score):
    with pytest.raises(boxscore.InputError, match="ground truth comes first"):
        score(yolo(), "run", "data.yaml")


@pytest.mark.parametrize("other", ["val2", "val-2", "predict"])
def test_the_first_of_several_runs_is_not_taken_for_a_split(score, other):
    runs = {f"runs/{name}/labels/x.txt": f"{A} 0.9" for name in ("val", other)}
    with pytest.raises(boxscore.InputError, match=f"val, {other}.: give one"):
        score(yolo() | runs, detections="runs")


def test_class_agnostic_needs_no_names(score):
    files = {"t.json": TRUTH, "run/labels/x.txt": f"{A} 0.9"}
    assert score(files, "t.json", class_agnostic=True).map == pytest.approx(HALF)


def test_class_agnostic_takes_a_model_with_other_classes(score):
    files = {"t.json": TRUTH, "d.json": coco(["thing"], [(0, BOX_B)])}
    assert score(files, "t.json", "d.json", class_agnostic=True).map == pytest.approx(HALF)


def test_an_evaluator_is_class_agnostic_with_no_protocol_named():
    evaluator, boxes = boxscore.Evaluator(class_agnostic=True), {"boxes": [[0, 0, 9, 9]]}
    evaluator.update([boxes | {"labels": [1], "scores": [0.9]}], [boxes | {"labels": [2]}])
    assert evaluator.compute().map == pytest.approx(1)


def test_a_class_map_of_names_that_nothing_has_is_refused(score):
    with pytest.raises(boxscore.InputError, match="has the name 'bird'"):
        score(yolo(), class_map={"bird": "kite"})


def test_boxes_around_saved_masks_are_said_to_be_so(score):
    triangle = "0 0.1 0.1 0.5 0.1 0.5 0.5"
    with pytest.warns(boxscore.InputWarning, match="boxes around its masks"):
        assert score(yolo(triangle, f"{triangle} 0.9")).map == pytest.approx(1)
