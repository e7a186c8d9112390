"""The objects in which frameworks hold one image's instances, known by their attributes."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from boxscore.formats.arrays import to_numpy
from boxscore.geometries import Geometry

Image = dict[str, Any]


def _supervision(found: Any, geometry: Geometry) -> Image:
    data = getattr(found, "data", None) or {}
    image = {
        **(getattr(found, "metadata", None) or {}),
        **{key: data.get(key) for key in ("iscrowd", "difficult", "area")},
        "boxes": found.xyxy,
        "scores": found.confidence,
        "labels": data.get("class_name") if found.class_id is None else found.class_id,
        "masks": getattr(found, "mask", None),
    }
    return image | {"boxes": data.get("xyxyxyxy")} if _is_rotated(geometry) else image


def _ultralytics(found: Any, geometry: Geometry) -> Image:
    rotated, masks, poses = (getattr(found, name, None) for name in ("obb", "masks", "keypoints"))
    boxes, size = rotated if found.boxes is None else found.boxes, tuple(found.orig_shape)
    if boxes is None:
        raise ValueError("these Results hold no boxes. Only detectors can be scored")
    if geometry.column == "masks" and masks is not None and tuple(masks.data.shape[1:]) != size:
        raise ValueError(
            f"the masks are of the network's size, {tuple(masks.data.shape[1:])}, and not of the "
            f"picture's, {size}. Predict with retina_masks=True"
        )
    return {
        "boxes": boxes.xywhr if found.boxes is None and _is_rotated(geometry) else boxes.xyxy,
        "scores": boxes.conf,
        "labels": boxes.cls,
        "masks": getattr(masks, "data", None),
        "keypoints": getattr(poses, "data", None),
        "height": size[0],
        "width": size[1],
        "file_name": getattr(found, "path", None),
        "class_names": getattr(found, "names", None),
    }


def _detectron2(found: Any, geometry: Geometry) -> Image:
    prefix = "pred_" if getattr(found, "pred_classes", None) is not None else "gt_"
    boxes, labels, masks, poses = (
        _contents(getattr(found, prefix + name, None))
        for name in ("boxes", "classes", "masks", "keypoints")
    )
    if boxes is not None and np.shape(boxes)[1:] == (5,):  # its angles are degrees anticlockwise
        boxes = to_numpy(boxes) * [1, 1, 1, 1, -np.pi / 180]
    if poses is not None:  # it puts a pixel's centre at 0.5, where COCO has it at 0
        poses = to_numpy(poses) - [0.5, 0.5, 0]
    return {
        "boxes": boxes,
        "scores": getattr(found, "scores", None),
        "labels": labels,
        "masks": masks,
        "keypoints": poses,
        "height": found.image_size[0],
        "width": found.image_size[1],
    }


def _mmdet(found: Any, geometry: Geometry) -> Image:
    masks, labels = getattr(found, "masks", None), getattr(found, "labels", None)
    return {
        "boxes": _contents(getattr(found, "bboxes", None)),
        "scores": getattr(found, "scores", None),
        "labels": [] if labels is None and not len(found) else labels,
        "masks": _contents(masks),
        "keypoints": getattr(found, "keypoints", None),
        "height": getattr(masks, "height", None),
        "width": getattr(masks, "width", None),
        "image_id": getattr(found, "img_id", None),
    }


def _contents(value: Any) -> Any:
    """Boxes, masks and points come in wrappers."""
    name = next((name for name in ("tensor", "polygons", "masks") if hasattr(value, name)), None)
    return getattr(value, name) if name else value


def _is_rotated(geometry: Geometry) -> bool:
    return geometry.array_key == "boxes" and geometry.column != "boxes"


_READERS: dict[tuple[str, ...], Callable[[Any, Geometry], Image]] = {
    ("xyxy", "class_id"): _supervision,
    ("orig_shape", "boxes"): _ultralytics,
    ("image_size",): _detectron2,
    ("metainfo",): _mmdet,
    ("bboxes", "labels"): _mmdet,
}


def reader_of(item: Any) -> Callable[[Any, Geometry], Image] | None:
    """None for anything but such an object, or a dict that holds one under 'instances'."""
    found = item.get("instances") if isinstance(item, Mapping) else item
    if found is None or isinstance(found, Mapping):
        return None
    return next(
        (read for names, read in _READERS.items() if all(hasattr(found, n) for n in names)), None
    )


def as_dict(item: Any, geometry: Geometry) -> Any:
    """One image's dict of arrays. Its boxes are corners, if they are upright."""
    if not (read := reader_of(item)):
        return item
    found, given = (item["instances"], item) if isinstance(item, Mapping) else (item, {})
    image = {key: value for key, value in read(found, geometry).items() if value is not None}
    return image | {key: value for key, value in given.items() if key != "instances"}
