"""The sizes of pictures as OpenCV shows them, which is after any Exif rotation."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array
from boxscore.errors import import_extra
from boxscore.runtime import in_chunks

_ORIENTATION_TAG = 0x0112
_ON_ITS_SIDE = (5, 6, 7, 8)


def read_picture_sizes(paths: Sequence[str], threads: int) -> Array:
    """Height and width. NaN for a picture that is missing or broken."""
    chunks = in_chunks(paths, 8192, "Reading image sizes")
    sizes = np.concatenate([_core.picture_sizes(tuple(each), threads) for each in chunks])
    sizes = sizes.reshape(-1, 2)
    for rows in in_chunks(np.flatnonzero(np.isnan(sizes[:, 0])).tolist(), 64, "Opening images"):
        sizes[rows] = [_size_by_pillow(paths[row]) for row in rows]
    return sizes


def _size_by_pillow(path: str) -> Any:
    try:
        with open(path, "rb") as file:
            pillow = import_extra("PIL.Image", "Pillow", f"Reading the size of {path}")
            if path.lower().endswith((".heic", ".heif")):
                import_extra("pi_heif", "pi-heif", f"Reading {path}").register_heif_opener()
            try:
                image = pillow.open(file)
            except pillow.DecompressionBombError:
                return np.nan, np.nan
            exif = pillow.Exif()
            exif.load(image.info.get("exif") or b"")
            # Pillow has turned the size of a TIFF already, and gives it no "exif".
            return image.size if exif.get(_ORIENTATION_TAG) in _ON_ITS_SIDE else image.size[::-1]
    except (OSError, SyntaxError, ValueError):
        return np.nan, np.nan
