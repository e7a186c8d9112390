"""Lists, numpy arrays and torch tensors, as numpy arrays."""

import sys
from typing import Any

import numpy as np

from boxscore.engine.tables import Array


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


def fetch_together(values: list[Any]) -> tuple[Array, list[int]] | None:
    """Tensors of one type in one go, which makes one copy from a GPU and not one per image.

    Returns their rows, and each one's count of them.
    """
    if not all(is_tensor(value) and value.ndim for value in values):
        return None
    filled = [value for value in values if value.shape[0]]
    if len({(value.dtype, value.device, value.shape[1:]) for value in filled}) != 1:
        return None
    return to_numpy(sys.modules["torch"].cat(filled)), [value.shape[0] for value in values]
