"""Run-length masks, byte for byte as pycocotools makes them.

An RLE is {"size": [height, width], "counts": bytes}; counts may also be given as str or a list.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from boxscore import _core
from boxscore.engine import checks
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.formats.arrays import to_numpy

__all__ = ["area", "decode", "encode", "frPyObjects", "iou", "merge", "toBbox"]

RLE = dict[str, Any]
Answer = TypeVar("Answer")


def _checked(function: Callable[..., Answer], masks: Any, *more: Any) -> Answer:
    try:
        return function(masks, *more)
    except _core.MaskFault as fault:
        name, index = fault.args
        checks.refuse_mask(name, f"mask {index}", masks[index])


def encode(bimask: Any) -> Any:
    """The RLE of a height x width mask, or the RLEs of a height x width x N stack."""
    pixels = bimask if type(bimask) is np.ndarray else to_numpy(bimask)
    if pixels.ndim not in (2, 3):
        raise InputError(f"a mask must be height x width, or that x N, not of shape {pixels.shape}")
    if pixels.dtype != np.uint8:
        if pixels.dtype.kind not in "biu" and not ((pixels == 0) | (pixels == 1)).all():
            raise InputError("a mask must hold 0 and 1. Threshold it first, as in mask > 0.5.")
        pixels = pixels.astype(bool, copy=False).view(np.uint8)
    if pixels.ndim == 2:
        return _checked(_core.encode_masks, pixels[None])[0]
    return _checked(_core.encode_masks, pixels.transpose(2, 0, 1))


def decode(rleObjs: Any) -> Array:
    """The uint8 mask of an RLE, or the height x width x N stack of a list; in Fortran order."""
    if isinstance(rleObjs, dict):
        return _checked(_core.decode_masks, (rleObjs,))[:, :, 0]
    return _checked(_core.decode_masks, rleObjs)


def area(rleObjs: Any) -> Any:
    if isinstance(rleObjs, dict):
        return _checked(_core.mask_areas, (rleObjs,))[0]
    return _checked(_core.mask_areas, rleObjs)


def toBbox(rleObjs: Any) -> Any:
    """x, y, width and height."""
    if isinstance(rleObjs, dict):
        return _checked(_core.mask_boxes, (rleObjs,))[0]
    return _checked(_core.mask_boxes, rleObjs)


def merge(rleObjs: Sequence[RLE], intersect: int = 0) -> RLE:
    """The union of the masks, or their intersection."""
    return _checked(_core.merge_masks, rleObjs, bool(intersect))


def iou(dt: Any, gt: Any, pyiscrowd: Any) -> Any:
    """The dt x gt matrix, of RLEs or of [x, y, width, height]; [] if either is empty."""
    if len(pyiscrowd) != len(gt):
        raise InputError(f"iscrowd has a length of {len(pyiscrowd)}, but gt of {len(gt)}")
    if not len(dt) or not len(gt):
        return []
    are_masks = isinstance(dt[0], dict)
    if are_masks != isinstance(gt[0], dict):
        raise InputError("dt and gt must both be RLEs, or both be boxes")
    crowds = np.array(pyiscrowd, np.uint8)
    if are_masks:
        return _checked(_core.mask_overlaps, [*dt, *gt], len(dt), crowds)
    return _core.box_overlaps(_boxes(dt), _boxes(gt), crowds, "xywh")


def _boxes(boxes: Any) -> Array:
    try:
        array = np.asarray(boxes, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"boxes must be Nx4 numbers: {error}") from None
    if array.ndim != 2 or array.shape[1] != 4:
        raise InputError(f"boxes must be Nx4 numbers, not of shape {array.shape}")
    return array


def frPyObjects(pyobj: Any, h: int, w: int) -> Any:
    """RLEs of a list of polygons, boxes or uncompressed RLEs; the RLE of a single one."""
    if isinstance(pyobj, Mapping) or (len(pyobj) and not hasattr(pyobj[0], "__len__")):
        return frPyObjects([pyobj], h, w)[0]
    if not len(pyobj):
        return []
    if isinstance(pyobj[0], Mapping):
        return _checked(_core.compress_masks, pyobj, h, w)
    if len(pyobj[0]) == 4 and all(len(each) == 4 for each in pyobj):
        corners = ((x, y, x + width, y + height) for x, y, width, height in _boxes(pyobj).tolist())
        pyobj = [[x1, y1, x1, y2, x2, y2, x2, y1] for x1, y1, x2, y2 in corners]
    return _checked(_core.compress_masks, [[polygon] for polygon in pyobj], h, w)
