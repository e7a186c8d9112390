"""Lists, numpy arrays and torch tensors, as numpy arrays."""

import sys
from typing import Any

import numpy as np

from boxscore.engine.tables import Array

# Resizing probabilities with a cubic filter overshoots 0..1 a little.
_LOWEST, _HIGHEST = -0.25, 1.25


def is_tensor(value: object) -> bool:
    torch = sys.modules.get("torch")  # a tensor cannot exist unless the user has imported it
    return torch is not None and isinstance(value, torch.Tensor)


def tensor_reader() -> tuple[Any, Any]:
    """The type of a tensor, and the function through which the core sees its memory."""
    torch = sys.modules.get("torch")
    return (torch.Tensor, torch.utils.dlpack.to_dlpack) if torch else (None, None)


def to_numpy(value: Any) -> Array:
    if is_tensor(value):
        # numpy has no bfloat16 or float8, and float32 holds them exactly.
        narrow = value.itemsize < 4 and value.is_floating_point()
        value = (value.float() if narrow else value).numpy(force=True)
    elif isinstance(value, list | tuple) and value and is_tensor(value[0]):
        value = [to_numpy(each) for each in value]
    array = np.asarray(value)
    # JAX's bfloat16 and float8 are types that numpy knows only by name.
    is_foreign = array.dtype.kind in "Vf" and array.dtype.type.__module__ != "numpy"
    return array.astype(np.float32) if is_foreign else array


def plain_id(value: Any) -> Any:
    return value if type(value) in (int, str) or not hasattr(value, "item") else value.item()


def is_dense_mask(mask: Any) -> bool:
    """Tells a dense mask from RLE and from polygons, whose coordinates are not all 0 or 1."""
    if isinstance(mask, list):
        return bool(mask) and all(isinstance(row, list) and set(row) <= {0, 1} for row in mask)
    return getattr(mask, "ndim", 0) >= 2


def mask_planes(masks: Any) -> Array:
    """N x height x width bytes. Floats are probabilities, and count from one half."""
    # A float tensor is cut on its own device, so that fewer bytes travel.
    stays = is_tensor(masks) and masks.is_floating_point() and masks.itemsize > 1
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
    kind = "f" if stays else dense.dtype.kind
    if kind != "b" and 0 not in dense.shape:
        _require_one_cut(dense, is_signed=kind != "u")
    if kind == "f" or dense.itemsize > 1:
        dense = to_numpy(dense > 0.5)
    return dense.view(np.uint8)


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
