"""An image id that comes again: a sampler's repeat, a further tile, or a mistake."""

import zlib
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Ids, Table
from boxscore.errors import InputError

# A second run on an image differs a little, with the padding of its batch and with the device.
_TOLERANCE = 0.02


def fingerprints(table: Table, image_lookup: Array, images: int, *, is_truth: bool) -> Array:
    """A row per image. The two sides fill different columns, so their rows can be added."""
    labels = table.cls.values
    try:
        keys = np.array(labels, float)
    except ValueError:
        keys = np.array([zlib.crc32(ascii(label).encode()) for label in labels], float)
    return _core.fingerprints(table, image_lookup, keys, images, is_truth)


def same_truth(a: Array, b: Array) -> Any:
    return a[..., 0] == b[..., 0]


def same_detections(a: Array, b: Array) -> Any:
    """Whether they are one model's output for one picture, give or take rounding."""
    gaps = np.abs(a - b)
    size = np.abs(a[..., 4:6]).sum(axis=-1)
    return (
        (gaps[..., 1] <= _TOLERANCE * a[..., 1])
        & (gaps[..., 2:6].max(axis=-1) <= _TOLERANCE * size + 1e-9)
        & (gaps[..., 6] < 0.5)
    )


def refuse_other_truth(image_id: Any) -> NoReturn:
    raise InputError(
        f"image_id {image_id!r} is given to images with different ground truth. Give each image an "
        "id of its own, such as its index in the data set and not in the batch or on the rank."
    )


def without_repeats(table: Table, *, is_truth: bool) -> tuple[Table, list[int]]:
    """For a table with an image code per dict: with one per id, and each id's first dict.

    A dict that repeats an earlier one is dropped. Other detections for an image are joined to it.
    """
    ids = table.image.values
    prints = fingerprints(table, np.arange(len(ids), dtype=np.int32), len(ids), is_truth=is_truth)
    is_kept = np.zeros(len(ids), bool)
    kept: dict[Any, list[int]] = {}
    for at, id_ in enumerate(ids):
        earlier = kept.setdefault(id_, [])
        if earlier and is_truth and not same_truth(prints[earlier[0]], prints[at]):
            refuse_other_truth(id_)
        if not earlier or not (is_truth or same_detections(prints[earlier], prints[at]).any()):
            earlier.append(at)
            is_kept[at] = True
    table, distinct = table.take(np.flatnonzero(is_kept[table.image.codes])), Ids.of(ids)
    image = Ids(distinct.codes[table.image.codes], distinct.values)
    return replace(table, image=image), [places[0] for places in kept.values()]
