"""Small scenes of records that Hypothesis builds and shrinks, and ways to score them."""

import warnings

from hypothesis import strategies
from scenes import HEIGHT, WIDTH, rle_of

import boxscore

IMAGES, CLASSES = (3, 5, 8), (1, 2, 3)

SETTINGS = [
    *((name, "bbox") for name in ("coco", "voc07", "voc12", "lvis", "ultralytics")),
    *(("coco", name) for name in ("segm", "boundary", "keypoints", "obb")),
    ("ultralytics@8.4.0", "bbox"),
    ("dota", "obb"),
]
settings = strategies.sampled_from(SETTINGS)
_places = strategies.fixed_dictionaries(
    {
        "image_id": strategies.sampled_from(IMAGES),
        "category_id": strategies.sampled_from(CLASSES),
        "bbox": strategies.tuples(
            *map(strategies.sampled_from, ([0, 1, 9, 23, 70], [0, 5], [31, 47], [37]))
        ),
    }
)


@strategies.composite
def records(draw, crowds=True):
    """Objects, and detections with tied scores."""
    objects = draw(strategies.lists(_places, min_size=1, max_size=9, unique_by=str))
    detections = draw(strategies.lists(_places, min_size=1, max_size=18))
    for each in objects[1:] if crowds else ():
        each["iscrowd"] = draw(strategies.sampled_from([0, 0, 0, 0, 0, 1]))
    for each in detections:
        each["score"] = draw(strategies.integers(1, 9)) / 10
    return objects, detections


def _with_geometry(record, iou_type):
    x, y, w, h = record["bbox"]
    record = record | {"bbox": [x, y, w, h]}
    if iou_type in ("segm", "boundary"):
        record["segmentation"] = rle_of([[x, y, x + w, y, x + w, y + h, x, y + h]])
    if iou_type == "keypoints":
        record["keypoints"] = [n for at in range(17) for n in (x + w * at / 16, y + h / 2, 2)]
    if iou_type == "obb":
        record["obb"] = [x + w / 2, y + h / 2, w, h, 0.1]
    return record


def evaluate(objects, detections, setting=("coco", "bbox"), images=IMAGES, **options):
    protocol, iou_type = setting
    federated = {"neg_category_ids": list(CLASSES), "not_exhaustive_category_ids": []}
    truth = {
        "images": [
            {"id": id_, "height": HEIGHT, "width": WIDTH, "odd": id_ % 2 == 1}
            | (federated if protocol == "lvis" else {})
            for id_ in images
        ],
        "annotations": [
            _with_geometry(each, iou_type) | {"id": at + 1} for at, each in enumerate(objects)
        ],
        "categories": [{"id": id_} for id_ in CLASSES],
    }
    found = [_with_geometry(each, iou_type) for each in detections]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", boxscore.InputWarning)
        return boxscore.evaluate(truth, found, protocol, iou_type=iou_type, **options)
