"""Frameworks' objects for one image. tests/frameworks has the same against the heavy ones."""

from types import SimpleNamespace

import numpy as np
import pytest

import boxscore
from boxscore import Evaluator, InputError

BOXES = np.array([[10.0, 10, 30, 50], [60, 20, 90, 40]])
FIRST = {"scores": np.array([0.9]), "labels": np.array([0])}


def results(**more):
    boxes = SimpleNamespace(xyxy=BOXES[:1], conf=FIRST["scores"], cls=np.zeros(1))
    names = {0: "cat", 1: "dog"}
    return SimpleNamespace(orig_shape=(80, 100), boxes=boxes, names=names, path="/a/x.jpg", **more)


def instances():
    boxes = SimpleNamespace(tensor=BOXES[:1])
    return SimpleNamespace(image_size=(80, 100), pred_boxes=boxes, pred_classes=[0], **FIRST)


def detections():
    supervision = pytest.importorskip("supervision")
    return supervision.Detections(BOXES[:1], confidence=FIRST["scores"], class_id=FIRST["labels"])


@pytest.mark.parametrize(
    "make",
    [
        results,
        instances,
        detections,
        lambda: {"instances": instances(), "image_id": 4},
        lambda: SimpleNamespace(bboxes=BOXES[:1], **FIRST),
    ],
)
def test_objects_hold_corners_whatever_the_other_side_holds(make):
    truth = [{"boxes": [[10, 10, 20, 40], [60, 20, 30, 20]], "labels": [0, 1]}]
    evaluator = Evaluator(box_format="xywh")
    evaluator.update([make()], truth)
    for result in (evaluator.compute(), boxscore.evaluate(truth, [make()], box_format="xywh")):
        assert result.per_class == {0: pytest.approx(1), 1: 0}


def test_results_meet_a_file_by_picture_and_class_name():
    truth = {
        "images": [{"id": 5, "file_name": "y.jpg"}, {"id": 6, "file_name": "x.jpg"}],
        "categories": [{"id": 1, "name": "dog"}, {"id": 2, "name": "cat"}],
        "annotations": [{"image_id": 6, "category_id": 2, "bbox": [10, 10, 20, 40]}],
    }
    assert boxscore.evaluate(truth, [results()]).per_class == {"cat": pytest.approx(1)}


def test_letterboxed_masks_are_refused():
    truth = [{"masks": np.ones((1, 80, 100), bool), "labels": [0]}]
    found = [results(masks=SimpleNamespace(data=np.ones((1, 64, 64))))]
    with pytest.raises(InputError, match="retina_masks=True"):
        boxscore.evaluate(truth, found, iou_type="segm")


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "obb"])
def test_supervision_on_both_sides(iou_type):
    supervision = pytest.importorskip("supervision")
    masks = supervision.xyxy_to_mask(BOXES, (100, 80))
    corners = {"xyxyxyxy": supervision.xyxy_to_polygons(BOXES)}
    truth = supervision.Detections(BOXES, masks, class_id=np.array([0, 1]), data=corners)
    found = truth[:1]
    found.confidence = FIRST["scores"]
    empty = supervision.Detections.empty()
    result = boxscore.evaluate([empty, truth], [empty, found], iou_type=iou_type)
    assert result.per_class == {0: pytest.approx(1), 1: 0}
