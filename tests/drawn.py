"""Hypothesis strategies for small COCO data sets, which shrink object by object.

Coordinates lie on a coarse grid and detections are near objects, so that ties and overlaps right on
a threshold are common.
"""

import numpy as np
from hypothesis import strategies as st
from scenes import HEIGHT, WIDTH, rle_of

_sides = st.sampled_from([8, 16, 32, 40, 96, 120])
_nudges = st.sampled_from([0, 2, -2, 4, -4, 0.3, -1.7, 9])
_boxes = st.tuples(*[st.integers(0, 6).map(lambda step: 8 * step)] * 2, _sides, _sides).map(list)
tied_scores = st.sampled_from([0.25, 0.5, 0.75, 1.0]) | st.integers(1, 999).map(lambda n: n / 1000)


@st.composite
def _near(draw, box):
    x, y, width, height = (side + draw(_nudges) for side in box)
    return [x, y, max(width, 2), max(height, 2)]


@st.composite
def _polygons(draw, box):
    outlines = [
        [0, 0, 1, 0, 1, 1, 0, 1],
        [0, 0.2, 0.9, 0, 1, 0.8, 0.4, 1],
        [0, 0, 1, 0, 0.4, 0.4, 0, 1],
    ]
    units = np.reshape(draw(st.sampled_from(outlines)), (-1, 2))
    return [(box[:2] + units * box[2:]).round(2).ravel().tolist()]


@st.composite
def _pose(draw, box, points, is_truth):
    at = np.arange(points)
    place = box[:2] + np.column_stack([at % 4 / 3, at / (points - 1)]) * box[2:]
    # Runs of hidden points leave whole parts of a body without any.
    begin, end = draw(st.sampled_from([(0, 0), (0, 3), (17, 23), (20, 112), (0, points)]))
    seen = np.where((begin <= at) & (at < end), 0, 2)[:, None]
    pose = np.hstack([place * (seen > 0) if is_truth else place, seen]).ravel().tolist()
    return {"keypoints": pose} | ({"num_keypoints": int((seen[:17] > 0).sum())} if is_truth else {})


@st.composite
def data_sets(draw, iou_type="bbox", *, points=17, scores=tied_scores, most=5):
    """A data-set dict and a result list, neither of them empty."""
    image_ids = draw(st.lists(st.integers(0, 400), min_size=1, max_size=4, unique=True))
    class_ids = draw(st.lists(st.integers(0, 9), min_size=1, max_size=3, unique=True))
    images, classes = st.sampled_from(image_ids), st.sampled_from(class_ids)
    with_boxes = iou_type == "bbox" or draw(st.booleans())
    with_masks = iou_type in ("segm", "boundary")

    annotations, results = [], []
    for number in range(draw(st.integers(1, most * len(image_ids)))):
        beside = draw(st.none() | st.sampled_from(annotations)) if annotations else None
        box = draw(_near(beside["bbox"]) if beside else _boxes)
        crowd = int(number > 0 and draw(st.integers(0, 6)) == 6)
        each = {"id": number + 1, "image_id": beside["image_id"] if beside else draw(images)}
        each |= {"category_id": draw(classes), "bbox": box, "iscrowd": crowd}
        each["area"] = draw(st.sampled_from([box[2] * box[3], 1024, 9216, 50]))
        if with_masks:
            polygons = draw(_polygons(box))
            each["segmentation"] = rle_of(polygons) if crowd else polygons
        if iou_type == "keypoints":
            each |= draw(_pose(box, points, is_truth=True))
        annotations.append(each)

    for _ in range(draw(st.integers(1, 2 * len(annotations) + 2))):
        aim, stray = draw(st.sampled_from(annotations)), draw(st.integers(0, 7))
        box = draw(_boxes if stray == 7 else _near(aim["bbox"]))
        each = {"image_id": draw(images) if stray == 6 else aim["image_id"], "score": draw(scores)}
        each["category_id"] = draw(classes) if stray == 5 else aim["category_id"]
        if with_boxes:
            each["bbox"] = box
        if with_masks:
            each["segmentation"] = rle_of(draw(_polygons(box)))
        if iou_type == "keypoints":
            each |= draw(_pose(box, points, is_truth=False))
        results.append(each)

    truth = {
        "info": {},
        "images": [{"id": id_, "height": HEIGHT, "width": WIDTH} for id_ in image_ids],
        "annotations": annotations,
        "categories": [{"id": id_, "name": f"class {id_}"} for id_ in class_ids],
    }
    return truth, results


@st.composite
def federated(draw, data):
    """With LVIS's frequencies and lists of classes."""
    truth, results = draw(data)
    some = st.lists(st.sampled_from([each["id"] for each in truth["categories"]]), unique=True)
    for each in truth["categories"]:
        each["frequency"] = draw(st.sampled_from("rcf"))
    for image in truth["images"]:
        image |= {"neg_category_ids": draw(some), "not_exhaustive_category_ids": draw(some)}
    truth["annotations"][-1] |= draw(st.sampled_from([{}, {"ignore": 1}, {"area": 0}]))
    return truth, results


def of_any(*iou_types, **options):
    """(iou_type, truth, results)"""
    return st.sampled_from(iou_types).flatmap(
        lambda iou_type: data_sets(iou_type, **options).map(lambda data: (iou_type, *data))
    )
