"""The real classes of Ultralytics, detectron2 and mmdet, each skipped where it is not installed."""

import numpy as np
import pytest

import boxscore

torch = pytest.importorskip("torch")

SIZE = 80, 100
BOXES = torch.tensor([[10.0, 10, 30, 50], [60, 20, 90, 40]])
LABELS, SCORES = torch.tensor([0, 1]), torch.tensor([0.9, 0.8])
POLYGONS = [[np.array([a, b, c, b, c, d, a, d])] for a, b, c, d in BOXES.tolist()]
MASKS = torch.zeros(2, *SIZE, dtype=torch.bool)
MASKS[0, 10:50, 10:30] = MASKS[1, 20:40, 60:90] = True
POSES = torch.cat([torch.arange(68.0).reshape(2, 17, 2), torch.ones(2, 17, 1)], 2)
ROTATED = torch.tensor([[20.0, 30, 40, 8, 0.5], [70, 30, 30, 6, -0.7]])


def assert_finds_the_first(found, iou_type, truth=None):
    """`found` has the first object alone; an image with nothing follows."""
    boxes = ROTATED if iou_type == "obb" else BOXES
    plain = {"boxes": boxes, "labels": LABELS, "masks": MASKS, "keypoints": POSES}
    objects, images = [plain if truth is None else truth, {}], [found[:1], found[:0]]
    evaluator = boxscore.Evaluator(iou_type=iou_type)
    evaluator.update(images, objects)
    for result in (evaluator.compute(), boxscore.evaluate(objects, images, iou_type=iou_type)):
        assert result.per_class == {0: pytest.approx(1), 1: 0}


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints", "obb"])
def test_ultralytics(iou_type):
    results = pytest.importorskip("ultralytics.engine.results").Results
    rows = torch.column_stack([ROTATED if iou_type == "obb" else BOXES, SCORES, LABELS])
    parts = {"boxes": rows, "masks": MASKS.float(), "keypoints": POSES.clone()}
    parts = {"obb": rows} if iou_type == "obb" else parts
    assert_finds_the_first(
        results(np.zeros((*SIZE, 3)), "x.jpg", {0: "a", 1: "b"}, **parts), iou_type
    )


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints", "obb"])
def test_detectron2(iou_type):
    d2 = pytest.importorskip("detectron2.structures")
    in_degrees = ROTATED * torch.tensor([1, 1, 1, 1, -180 / np.pi])
    boxes = d2.RotatedBoxes(in_degrees) if iou_type == "obb" else d2.Boxes(BOXES)
    poses = POSES + torch.tensor([0.5, 0.5, 0])
    found = d2.Instances(SIZE, pred_boxes=boxes, pred_classes=LABELS, scores=SCORES)
    found.pred_masks, found.pred_keypoints = MASKS, poses
    assert_finds_the_first(found, iou_type)
    for masks in (d2.BitMasks(MASKS), d2.PolygonMasks(POLYGONS)):
        truth = d2.Instances(SIZE, gt_boxes=boxes, gt_classes=LABELS, gt_masks=masks)
        truth.gt_keypoints = d2.Keypoints(poses)
        assert_finds_the_first(found, iou_type, truth)


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_mmdet(iou_type):
    data = pytest.importorskip("mmengine.structures").InstanceData
    boxes, masks = (pytest.importorskip(f"mmdet.structures.{name}") for name in ("bbox", "mask"))
    found = data(bboxes=BOXES, labels=LABELS, scores=SCORES, masks=MASKS)
    assert_finds_the_first(found, iou_type)
    for each in (masks.BitmapMasks(MASKS.numpy(), *SIZE), masks.PolygonMasks(POLYGONS, *SIZE)):
        truth = data(bboxes=boxes.HorizontalBoxes(BOXES), labels=LABELS, masks=each)
        assert_finds_the_first(found, iou_type, truth)
