"""IoU and non-maximum suppression on plain arrays of boxes."""

from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arguments import choice, fraction
from boxscore.engine.rules import Protocol
from boxscore.engine.scene import Scene, Side, find_suppressed
from boxscore.engine.tables import BOX_FORMATS, NO_NUMBERS, Array
from boxscore.errors import InputError
from boxscore.formats import per_image
from boxscore.runtime import thread_count


def box_iou(a: Any, b: Any, *, box_format: str = "xyxy", pixel_inclusive: bool = False) -> Array:
    """The M x N matrix of intersection over union. A broken box overlaps nothing."""
    choice("box_format", box_format, BOX_FORMATS)
    by_corners = box_format == "xyxy"
    rows, columns = _as_boxes(a, "a"), _as_boxes(b, "b")
    return _core.box_overlaps(rows, columns, NO_NUMBERS, box_format, pixel_inclusive, by_corners)


def nms(
    boxes: Any, scores: Any, labels: Any = None, iou: float = 0.5, *, box_format: str = "xyxy"
) -> Array:
    """The indexes of the boxes that class-wise non-maximum suppression keeps, best score first.

    A box goes if a better one of its class that was kept overlaps it by more than `iou`. Tied
    scores keep their input order. Without `labels`, all boxes are of one class.
    """
    choice("box_format", box_format, BOX_FORMATS)
    labels = np.zeros(len(boxes), int) if labels is None else labels
    image = {"boxes": boxes, "scores": scores, "labels": labels}
    table = per_image.read_dicts([image], None, "nms", "bbox", box_format, is_truth=False).table
    classes = table.cls.values
    side = Side.of(table, np.zeros(1, np.int32), np.arange(len(classes), dtype=np.int32))
    scene = Scene(Protocol("nms"), side, side, [0], classes)
    kept = np.flatnonzero(~find_suppressed(scene, fraction("iou", iou), thread_count()))
    return kept[np.argsort(-table.scores[kept], kind="stable")]


def _as_boxes(boxes: Any, name: str) -> Array:
    try:
        array = per_image.to_numpy(boxes).astype(float, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be N x 4 numbers: {error}") from None
    if array.size and (array.ndim > 2 or array.shape[-1:] != (4,)):
        raise InputError(f"{name} must be N x 4 numbers, not of shape {array.shape}")
    return array.reshape(-1, 4)
