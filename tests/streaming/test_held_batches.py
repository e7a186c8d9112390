"""An Evaluator that holds batches back does just what one that matches each at once does."""

import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore
from boxscore import Evaluator, InputError

SIDE = 32


def rle(box, height=SIDE):
    return boxscore.mask.frPyObjects(np.array([box]), height, SIDE)[0]


def side(boxes, labels):
    return {
        "boxes": boxes,
        "labels": labels,
        "keypoints": np.tile(np.c_[boxes[:, :2], np.ones(len(boxes))][:, None], (1, 17, 1)),
        "masks": [rle(box) for box in boxes],
    }


def without(*keys):
    return lambda item: {key: value for key, value in item.items() if key not in keys}


def changing(key, change):
    return lambda item: item | {key: change(item[key])} if key in item else item


CHANGES = [
    without("boxes"),
    without("boxes", "masks"),
    without("scores"),
    without("image_id"),
    without("keypoints", "masks"),
    changing("labels", lambda labels: labels.astype(np.float32)),
    changing("labels", lambda labels: labels + 0.5),
    changing("labels", lambda labels: labels + 7),
    changing("labels", lambda labels: labels + 2**60 + 1),
    changing("boxes", lambda boxes: boxes * [1, 1, -1, 1]),
    changing("boxes", lambda boxes: boxes * np.nan),
    changing("boxes", lambda boxes: boxes.astype(np.int32)),
    changing("boxes", lambda boxes: boxes[1:]),
    changing("keypoints", lambda poses: poses[:, :, :2].copy()),
    changing("keypoints", lambda poses: poses[:, 1:].copy()),
    changing("masks", lambda masks: [rle([1, 1, 5, 5.0], SIDE + 1) for _ in masks]),
    changing("masks", lambda masks: [each | {"counts": each["counts"][:-2]} for each in masks]),
    changing("image_id", lambda _: 0),
    lambda item: item | {"iscrowd": np.ones(len(item["labels"]), int)},
    lambda item: item | {"area": np.full(len(item["labels"]), 5000.0)},
    lambda item: item | {"height": SIDE + 1, "width": SIDE},
    lambda item: item | {"class_names": {0: "b", 1: "a"}},
]
changes = st.just(dict) | st.just(dict) | st.just(dict) | st.sampled_from(CHANGES)
rows = st.tuples(st.integers(0, 12), st.integers(0, 12), st.integers(0, 1), st.integers(0, 3))
images = st.tuples(st.lists(rows, max_size=3), changes, changes)
SETTINGS = [
    {},
    {"protocol": "voc12", "class_names": ["a", "b"]},
    {"protocol": "ultralytics"},
    {"protocol": "ultralytics", "iou_type": "keypoints"},
    {"iou_type": "keypoints"},
    {"iou_type": "segm", "nms_iou": 0.5},
]


def dicts_of(image, number, usual):
    objects, change_found, change_truth = image
    left, top, labels, shifts = np.array(objects, int).reshape(-1, 4).T
    boxes = np.c_[left, top, left + 4, top + 4].astype(float)
    truth = side(boxes, labels.copy()) | {"image_id": number}
    found = side(boxes + shifts[:, None] / 2, labels.copy()) | {"scores": 1 / (1 + shifts)}
    return change_found(usual(found)), change_truth(usual(truth))


def outcomes(evaluator, batches):
    """What each update said, and then the numbers and the warnings."""
    said = []
    for batch in batches:
        try:
            said.append(evaluator.update(*zip(*batch, strict=True)))
        except InputError as error:
            said.append(str(error))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = evaluator.compute()
    return said, result.stats, result.per_class, sorted(str(each.message) for each in caught)


@given(
    st.lists(st.lists(images, min_size=1, max_size=2), min_size=2, max_size=6),
    st.sampled_from(SETTINGS),
    st.just(dict) | st.sampled_from(CHANGES[:6]),
)
def test_holding_changes_nothing(drawn, settings, usual):
    numbers = iter(range(100))
    batches = [[dicts_of(image, next(numbers), usual) for image in batch] for batch in drawn]
    holding, direct = (Evaluator(**settings, box_format="xywh", as_given=True) for _ in range(2))
    direct._may_hold = False
    assert outcomes(holding, batches) == outcomes(direct, batches)


@pytest.mark.parametrize("size", [1, 16, 400])
def test_more_than_can_be_held(size):
    random = np.random.default_rng(0)
    truth = [
        {"boxes": random.uniform(5, 200, (300, 4)), "labels": random.integers(9, size=300)}
        for _ in range(800)
    ]
    found = [
        each
        | {"boxes": each["boxes"] + random.uniform(0, 9, (300, 4)), "scores": random.random(300)}
        for each in truth
    ]
    evaluator = Evaluator(box_format="xywh")
    for at in range(0, len(truth), size):
        evaluator.update(found[at : at + size], truth[at : at + size])
    assert evaluator.compute().stats == boxscore.evaluate(truth, found, box_format="xywh").stats
