"""The sizes of pictures as OpenCV shows them, which is after any Exif rotation."""

import contextlib
import os
from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array
from boxscore.errors import import_extra
from boxscore.runtime import in_chunks

_ORIENTATION_TAG = 0x0112


def read_picture_sizes(paths: Sequence[str], threads: int) -> Array:
    """Height and width. NaN for a picture that is missing or broken."""
    chunks = in_chunks(paths, 8192, "Reading image sizes")
    sizes = np.concatenate([_core.picture_sizes(tuple(each), threads) for each in chunks])
    sizes = sizes.reshape(-1, 2)
    for rows in in_chunks(np.flatnonzero(np.isnan(sizes[:, 0])).tolist(), 64, "Opening images"):
        sizes[rows] = [_size_by_pillow(paths[row]) for row in rows]
    return sizes


def pillow_for(path: str) -> Any:
    """Pillow's Image module, with the plugin that this picture needs."""
    pillow = import_extra("PIL.Image", "Pillow", f"Reading the size of {path}")
    if path.lower().endswith((".heic", ".heif")):
        import_extra("pi_heif", "pi-heif", f"Reading {path}").register_heif_opener()
    return pillow


def lies_on_its_side(exif: Any) -> bool:
    return exif.get(_ORIENTATION_TAG) in (5, 6, 7, 8)


def _size_by_pillow(path: str) -> Any:
    if os.path.isfile(path):
        pillow = pillow_for(path)
        faults = OSError, SyntaxError, ValueError, pillow.DecompressionBombError
        with contextlib.suppress(*faults), pillow.open(path) as image:
            exif = pillow.Exif()
            exif.load(image.info.get("exif") or b"")
            # Pillow has turned the size of a TIFF already, and gives it no "exif".
            return image.size if lies_on_its_side(exif) else image.size[::-1]
    return np.nan, np.nan
