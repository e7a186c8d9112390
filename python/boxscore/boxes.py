"""IoU and non-maximum suppression on plain arrays of boxes."""

from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arguments import choice, fraction
from boxscore.engine.rules import Protocol
from boxscore.engine.scene import Scene, Side, find_suppressed
from boxscore.engine.tables import BOX_FORMATS, NO_NUMBERS, Array, Ragged, to_corners
from boxscore.errors import InputError
from boxscore.formats import box_layouts
from boxscore.formats.arrays import to_numpy
from boxscore.runtime import thread_count


def box_iou(a: Any, b: Any, *, box_format: str = "xyxy", pixel_inclusive: bool = False) -> Array:
    """The M x N matrix of intersection over union. A broken box overlaps nothing.

    Upright boxes are N x 4, in `box_format`. Rotated ones are N x 5 (cx, cy, width, height,
    radians), or corners: N x 8 or N x 4 x 2.
    """
    choice("box_format", box_format, BOX_FORMATS)
    rows, columns = _as_boxes(a, "a"), _as_boxes(b, "b")
    if rows.shape[1] == columns.shape[1] == 4:
        if box_format == "yxyx":  # exchanging the axes changes no overlap
            box_format = "xyxy"
        by_corners = box_format == "xyxy"
        return _core.box_overlaps(
            rows, columns, NO_NUMBERS, box_format, pixel_inclusive, by_corners
        )
    if pixel_inclusive:
        raise InputError("pixel_inclusive is for upright boxes, not for rotated ones.")
    if 4 not in (rows.shape[1], columns.shape[1]):
        box_layouts("obb", box_format=box_format)
    return _core.rotated_overlaps(_as_rotated(rows, box_format), _as_rotated(columns, box_format))


def nms(
    boxes: Any, scores: Any, labels: Any = None, iou: float = 0.5, *, box_format: str = "xyxy"
) -> Array:
    """The indexes of the boxes that class-wise non-maximum suppression keeps, best score first.

    A box goes if a better one of its class that was kept overlaps it by more than `iou`. Tied
    scores keep their input order. Without `labels`, all boxes are of one class. Boxes are upright
    or rotated, as for `box_iou`.
    """
    from boxscore.formats.per_image import read_dicts

    boxes = _as_boxes(boxes, "boxes")
    iou_type = "bbox" if boxes.shape[1] == 4 else "obb"
    box_layouts(iou_type, box_format=box_format)
    labels = np.zeros(len(boxes), int) if labels is None else labels
    image = {"boxes": boxes, "scores": scores, "labels": labels}
    table = read_dicts([image], None, "nms", iou_type, box_format, is_truth=False).table
    classes = table.cls.values
    side = Side.of(table, np.zeros(1, np.int32), np.arange(len(classes), dtype=np.int32))
    scene = Scene(Protocol("nms", iou_type), side, side, [0], classes)
    kept = np.flatnonzero(~find_suppressed(scene, fraction("iou", iou), thread_count()))
    return kept[np.argsort(-table.scores[kept], kind="stable")]


def _as_boxes(boxes: Any, name: str) -> Array:
    """N x 4, N x 5 or N x 8."""
    expected = f"{name} must be N x 4 numbers (or N x 5, N x 8 or N x 4 x 2 for rotated boxes)"
    try:
        array = to_numpy(boxes).astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{expected}: {error}") from None
    if not array.size:
        return array.reshape(0, 4)
    array = np.atleast_2d(array)
    if array.shape[1:] not in ((4,), (5,), (8,), (4, 2)):
        raise InputError(f"{expected}, not of shape {array.shape}")
    return array.reshape(len(array), -1)


def _as_rotated(boxes: Array, box_format: str) -> Ragged:
    if boxes.shape[1] == 4:
        upright = to_corners(boxes, box_format)
        boxes = upright[:, [0, 1, 2, 1, 2, 3, 0, 3]]
        boxes[(upright[:, 2:] < upright[:, :2]).any(axis=1)] = np.nan
    return Ragged.of_matrix(boxes)
