"""One image's masks, from pixels of any type and on any device."""

from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Record
from boxscore.formats.arrays import is_tensor, to_numpy

# Resizing probabilities with a cubic filter overshoots 0..1 a little.
_LOWEST, _HIGHEST = -0.25, 1.25
# This bounds the memory that encoding borrows on a GPU.
_MOST_PIXELS_AT_ONCE = 1 << 25


def packable(masks: Any) -> Any:
    """N x height x width bytes, or a list of segmentations. Probabilities count from one half."""
    if isinstance(masks, list | tuple) and not (masks and _is_dense(masks[0])):
        return masks
    is_float = is_tensor(masks) and masks.is_floating_point()
    on_gpu = is_tensor(masks) and masks.is_cuda
    # Tensors are cut where they are, but torch cannot compare 8-bit floats or wide unsigned types.
    stays = masks.itemsize > 1 if is_float else on_gpu and (masks.itemsize < 2 or masks.is_signed())
    dense = masks.detach() if stays else to_numpy(masks)
    if dense.ndim == 4 and dense.shape[1] == 1:
        dense = dense[:, 0]
    if not len(dense):
        return np.empty((0, 0, 0), np.uint8)
    if dense.ndim != 3:
        raise ValueError(
            "they must be N x height x width, all of one size, or a list of RLE dicts, "
            f"not of shape {tuple(dense.shape)}."
        )
    type_name = str(dense.dtype).removeprefix("torch.")
    if type_name != "bool" and 0 not in dense.shape:
        _require_one_cut(dense, is_signed=not type_name.startswith("uint"))
    if dense.itemsize > 1:
        dense = dense > 0.5
    return encode_on_device(dense) if stays and on_gpu else to_numpy(dense).view(np.uint8)


def encode_on_device(masks: Any) -> list[Record]:
    """The RLEs of a tensor's masks. Only their edges leave the device, and not their pixels."""
    _, height, width = masks.shape
    rles = []
    for part in masks.split(1 + _MOST_PIXELS_AT_ONCE // (1 + height * width)):
        # Each mask goes down its columns in turn, with a pixel of background at both ends.
        lines = part.new_zeros((len(part), height * width + 2), dtype=bool)
        lines[:, 1:-1].unflatten(1, (width, height)).copy_(part.transpose(1, 2))
        edges = (lines[:, 1:] != lines[:, :-1]).flatten().nonzero()
        rles += _core.encode_edges(to_numpy(edges), len(part), height, width)
    return rles


def _is_dense(mask: Any) -> bool:
    """Tells a dense mask from RLE and from polygons, whose coordinates are not all 0 or 1."""
    if isinstance(mask, list):
        return bool(mask) and all(isinstance(row, list) and set(row) <= {0, 1} for row in mask)
    return getattr(mask, "ndim", 0) >= 2


def _require_one_cut(dense: Any, *, is_signed: bool) -> None:
    """Raises unless they are probabilities, or each mask has just one value besides 0."""
    if is_signed and (low := float(dense.min())) < _LOWEST:
        raise ValueError(
            f"they hold {low:.4g}, so they look like logits. Pass masks > 0, or their sigmoid."
        )
    if (high := float(dense.max())) > _HIGHEST and any(
        ((plane > 0) & (plane < plane.max())).any() for plane in dense
    ):
        raise ValueError(
            f"they hold many values up to {high:.4g}, so they look like logits or probabilities "
            "from 0 to 255. Cut them first, as with masks > 0 or masks > 127."
        )
