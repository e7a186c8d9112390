"""protocol="ultralytics@version" against the validators of the installed version, from 8.3.200."""

import numpy as np
import pytest

import boxscore

ultralytics = pytest.importorskip("ultralytics")
import torch  # noqa: E402
from ultralytics.models import yolo  # noqa: E402
from ultralytics.utils import metrics  # noqa: E402

SIDE = 48


def crowded_image(random, iou_type, points):
    """Objects that overlap each other, and detections near them, as float32 arrays."""
    count = random.integers(0, 12)
    objects = np.hstack([random.uniform(14, 34, (count, 2)), random.uniform(6, 24, (count, 2))])
    objects = np.hstack([objects, random.uniform(0, 1.5, (count, 1))])
    labels = random.integers(0, 4, count)
    aims = random.integers(0, max(count, 1), random.integers(0, 30) * (count > 0))
    found = objects[aims] + random.normal(0, random.uniform(0, 1.5), (len(aims), 5)) * [
        1,
        1,
        1,
        1,
        0.1,
    ]
    found_labels = np.where(random.random(len(aims)) < 0.8, labels[aims], random.integers(0, 5))

    def arrays(boxes, is_truth):
        boxes[:, 2:4] = np.maximum(boxes[:, 2:4], 1)
        low, high = boxes[:, :2] - boxes[:, 2:4] / 2, boxes[:, :2] + boxes[:, 2:4] / 2
        item = {"boxes": boxes if iou_type == "obb" else np.hstack([low, high])}
        if iou_type == "segm":
            grid = np.stack(np.mgrid[:SIDE, :SIDE][::-1], axis=-1)
            item["masks"] = ((grid >= low[:, None, None]) & (grid < high[:, None, None])).all(-1)
        if iou_type == "keypoints":
            steps = np.arange(points)[:, None] * [0.37, 0.61] % 1
            shape = len(boxes), points, 1
            seen = (random.random(shape) < 0.7) & (random.random((len(boxes), 1, 1)) < 0.9)
            place = low[:, None] + steps * boxes[:, None, 2:4]
            item["keypoints"] = np.concatenate([place, seen if is_truth else np.ones(shape)], 2)
        return {key: torch.tensor(value, dtype=torch.float32) for key, value in item.items()}

    scores = np.sort(random.random(len(aims)))[::-1].copy()
    return (
        arrays(objects, True) | {"labels": torch.tensor(labels)},
        arrays(found, False)
        | {"labels": torch.tensor(found_labels), "scores": torch.tensor(scores)},
    )


TASKS = {
    "bbox": (yolo.detect.DetectionValidator, "tp"),
    "segm": (yolo.segment.SegmentationValidator, "tp_m"),
    "keypoints": (yolo.pose.PoseValidator, "tp_p"),
    "obb": (yolo.obb.OBBValidator, "tp"),
}


def judged(truth, found, iou_type, points):
    """What the task's own validator makes of one image: the hits, and the classes of positives."""
    validator_type, key = TASKS[iou_type]
    validator = object.__new__(validator_type)
    validator.iouv, validator.niou, validator.device = torch.linspace(0.5, 0.95, 10), 10, "cpu"
    validator.sigma = metrics.OKS_SIGMA if points == 17 else np.ones(points) / points
    names = {"boxes": "bboxes", "labels": "cls", "scores": "conf"}
    sides = ({names.get(name, name): side[name] for name in side} for side in (found, truth))
    outcome = validator._process_batch(*sides)
    return outcome[key], outcome.get("target_cls_p", truth["labels"].numpy())


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("iou_type", "points", "tolerance"),
    [
        ("bbox", 0, 1e-9),
        ("segm", 0, 1e-9),
        ("keypoints", 17, 1e-4),
        ("keypoints", 5, 1e-4),
        ("obb", 0, 1e-4),
    ],
)
def test_crowded_scenes(seed, iou_type, points, tolerance, monkeypatch):
    monkeypatch.setattr(np, "trapz", np.trapezoid, raising=False)  # which old versions call
    random = np.random.default_rng(seed)
    truth, found = zip(*(crowded_image(random, iou_type, points) for _ in range(60)), strict=True)
    hits, positives = zip(
        *(judged(*image, iou_type, points) for image in zip(truth, found, strict=True)), strict=True
    )
    columns = hits, *([each[key] for each in found] for key in ("scores", "labels")), positives
    _, _, precision, recall, _, ap, classes, *_ = metrics.ap_per_class(
        *map(np.concatenate, columns)
    )

    evaluator = boxscore.Evaluator(f"ultralytics@{ultralytics.__version__}", iou_type=iou_type)
    evaluator.update(found, truth)
    result = evaluator.compute()
    expected = {"AP": ap.mean(), "AP50": ap[:, 0].mean(), "P": precision.mean(), "R": recall.mean()}
    assert {name: result.stats[name] for name in expected} == pytest.approx(expected, abs=tolerance)
    assert result.per_class == pytest.approx(
        dict(zip(classes, ap.mean(1), strict=True)), abs=tolerance
    )
