"""Data in memory, image by image: a dict of arrays each, or rows of box, score and class."""

import contextlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine.tables import (
    MARKERS,
    NO_NUMBERS,
    NO_ROWS,
    Array,
    Dataset,
    Ids,
    Images,
    Origin,
    Ragged,
    Table,
)
from boxscore.errors import InputError
from boxscore.formats.arrays import fetch_together, plain_id, tensor_reader, to_numpy
from boxscore.formats.coco import split_rows, whole_numbers
from boxscore.formats.dense_masks import packable
from boxscore.formats.repeats import without_repeats
from boxscore.geometries import GEOMETRIES, Geometry

_PLAIN = {int, str, type(None)}
_OWN_KEYS = {"image_id", "labels", "scores", "area", *MARKERS}
_OWN_KEYS |= {geometry.array_key for geometry in GEOMETRIES.values()}
# Under other keys a dict may hold anything, even the picture. Only small things are copied.
_MOST_EXTRA_NUMBERS = 1000
Batch = Origin  # pickles of format version 1 look for this name here


@dataclass(eq=False, repr=False)
class ImageRows(Origin):
    """Images in memory, with the count of rows in each."""

    image_ids: list[Any]
    counts: list[int]
    extras: dict[str, Ragged] = field(default_factory=dict)

    def image(self, position: int) -> str:
        return f"{self.name}, image {self.image_ids[position]!r}"

    def locate(self, row: int) -> str:
        position = int(np.searchsorted(np.cumsum(self.counts), row, side="right"))
        return f"{self.image(position)}, row {row - sum(self.counts[:position])}"

    def numbers(self, key: str) -> Ragged:
        return self.extras.get(key, NO_ROWS)


def _stack(
    values: list[Any], key: str, batch: ImageRows, as_rows: Callable[[Array], Array]
) -> tuple[list[Array], list[int]]:
    """All images' rows, in one array where they are alike, and each image's count of them.

    `as_rows` gives an array its shape, or raises ValueError with the shape that it should have.
    """
    if stacked := _core.stack_arrays(values, tensor_reader()) or fetch_together(values):
        with contextlib.suppress(ValueError):
            if len(rows := as_rows(stacked[0])) == len(stacked[0]):
                return [rows], stacked[1]
    arrays = []
    for position, value in enumerate(values):
        try:
            arrays.append(as_rows(to_numpy(value)).copy())  # the caller may reuse its arrays
        except (TypeError, ValueError) as error:
            raise InputError(f"{batch.image(position)}: '{key}' cannot be read: {error}") from None
    filled = [array for array in arrays if len(array)]
    return filled or [as_rows(NO_NUMBERS)], [len(array) for array in arrays]


def _joined(arrays: list[Array]) -> Array:
    return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)


def _one_each(array: Array) -> Array:
    if array.ndim > 1 and array.size and array.squeeze().ndim > 1:
        raise ValueError(f"it must be one value each, not of shape {array.shape}.")
    return array.ravel()


def _floats(array: Array) -> Array:
    return _one_each(array).astype(float, copy=False)


def _rows_of(width: int, array: Array) -> Array:
    if array.size and array.shape[-1:] != (width,):
        looks_rotated = width == 4 and array.shape[1:] in ((5,), (8,), (4, 2))
        raise ValueError(
            f"it must be N x {width}, a length of {width} each, not of shape {array.shape}."
            + " Rotated boxes need iou_type='obb'." * looks_rotated
        )
    return array.astype(float, copy=False).reshape(-1, width)


def _labels(column: Array, batch: ImageRows, key: str) -> Ids:
    if column.dtype.kind in "biuf":
        return whole_numbers(column, batch, key)
    labels = [plain_id(label) for label in column.tolist()]
    for row, label in enumerate(labels):
        if not isinstance(label, int | float | str):
            raise InputError(f"{batch.locate(row)}: {key} must be a number or a name: {label!r}")
    return Ids.of(labels)


def read_rows(rows: Mapping[Any, Any], name: str, box_format: str, *, is_truth: bool) -> Dataset:
    """{image_id: [[x1, y1, x2, y2, score, class], ...]}"""
    ids, values = [plain_id(id_) for id_ in rows], list(rows.values())
    values = [[] if value is None else value for value in values]
    first = next((value[0] for value in values if isinstance(value, list) and value), None)
    names = None
    if isinstance(first, list | tuple) and len(first) == 6 and isinstance(first[5], str):
        names = np.array([row[-1] for value in values for row in value], object)
        values = [[[*row[:-1], 0] for row in value] for value in values]
    batch, layout = ImageRows(name, ids, []), "[x1, y1, x2, y2, score, class]"
    arrays, batch.counts = _stack(values, layout, batch, partial(_rows_of, 6))
    numbers = _joined(arrays)
    boxes, scores, (labels,) = split_rows(numbers, 0, 4, {"the class": 5}, batch)
    table = Table(
        batch,
        np.full(len(numbers), _core.HAS_BOX | _core.HAS_SCORE, np.uint16),
        Ids.of_runs(ids, batch.counts),
        labels if names is None else _labels(names, batch, "the class"),
        boxes,
        NO_NUMBERS if is_truth else scores,
        box_format=box_format,
    )
    return Dataset(table, Images(ids))


def image_ids_of(items: Sequence[Any], name: str) -> list[Any] | None:
    """The 'image_id' of each dict, or None if none has one."""
    try:
        ids = [item.get("image_id") for item in items]
    except AttributeError:
        at = next(at for at, item in enumerate(items) if not hasattr(item, "get"))
        raise InputError(
            f"{name}, image {at}: expected a dict, not {type(items[at]).__name__}"
        ) from None
    for at, id_ in enumerate(ids) if not _PLAIN.issuperset(map(type, ids)) else ():
        with contextlib.suppress(ValueError, RuntimeError):
            ids[at] = plain_id(id_)
        if not isinstance(ids[at], int | float | str | None):
            raise InputError(f"{name}, image {at}: 'image_id' must be one value.")
    if None not in ids:
        return ids or None
    if ids.count(None) < len(ids):
        raise InputError(f"{name}, image {ids.index(None)} has no 'image_id', but others have.")
    return None


class ImageDicts:
    """Reads the columns of one dict per image. Each has a row for each of the 'labels'."""

    def __init__(self, items: Sequence[Mapping[str, Any]], name: str, ids: list[Any]) -> None:
        self.items, self.torch = items, tensor_reader()
        self.keys: set[str] = set().union(*[item.keys() for item in items])
        self.batch = batch = ImageRows(name, ids, [])
        stacked = _core.stack_arrays([item.get("labels") for item in items], self.torch)
        if not stacked or stacked[0].ndim != 1:
            arrays, counts = _stack(self.values("labels"), "labels", batch, _one_each)
            stacked = _joined(arrays), counts
        self.labels, batch.counts = stacked

    def values(self, key: str, default: float | None = None) -> list[Any]:
        values = [item.get(key) for item in self.items]
        for position in [at for at, value in enumerate(values) if value is None]:
            count = self.batch.counts[position] if self.batch.counts else len(self.items[position])
            if count and default is None:
                raise InputError(f"{self.batch.image(position)}: the dict has no '{key}'.")
            values[position] = np.full(count, default or 0)
        return values

    def check_counts(self, key: str, counts: list[int]) -> None:
        if counts != self.batch.counts:
            at = next(at for at, count in enumerate(counts) if count != self.batch.counts[at])
            raise InputError(
                f"{self.batch.image(at)}: '{key}' has a length of {counts[at]}, "
                f"but 'labels' of {self.batch.counts[at]}."
            )

    def rows(
        self, key: str, as_rows: Callable[[Array], Array], default: float | None = None
    ) -> list[Array]:
        arrays, counts = _stack(self.values(key, default), key, self.batch, as_rows)
        self.check_counts(key, counts)
        return arrays

    def column(self, key: str, width: int = 0, default: float | None = None) -> Array:
        """N x width floats, or flat. Those in the usual form need no more than stacking."""
        stacked = _core.stack_arrays([item.get(key) for item in self.items], self.torch)
        shape = (width,) if width else ()
        if stacked and stacked[1] == self.batch.counts and stacked[0].shape[1:] == shape:
            return stacked[0].astype(float, copy=False)
        return _joined(self.rows(key, partial(_rows_of, width) if width else _floats, default))

    def coordinates(self, geometry: Geometry) -> Ragged:
        arrays = self.rows(geometry.array_key, lambda each: _flat_rows(geometry.fill_out(each)))
        if len(arrays) == 1:
            return Ragged.of_matrix(arrays[0])
        lengths = np.repeat([each.shape[1] for each in arrays], [len(each) for each in arrays])
        return Ragged.from_lengths(np.concatenate(arrays, axis=None), lengths)

    def masks(self) -> Ragged:
        if len(self.items) == 1 and isinstance(packed := self.items[0].get("masks"), Ragged):
            return packed  # an Evaluator's held batches
        return Ragged.from_offsets(*_core.pack_masks(self.each_images_masks()))

    def each_images_masks(self) -> Iterator[Any]:
        """N x height x width bytes, or a list of segmentations. One at a time, as it may copy."""
        counts = []
        for position, masks in enumerate(self.values("masks")):
            try:
                found = packable(masks)
            except (TypeError, ValueError) as error:
                where = self.batch.image(position)
                raise InputError(f"{where}: 'masks' cannot be read: {error}") from None
            counts.append(len(found))
            yield found
        self.check_counts("masks", counts)

    def copy_extras(self) -> dict[str, list[Any]]:
        """Copies what other keys say of each row into `batch`, and returns what they say of each
        image. The dicts are not kept, so that a Result holds none of the caller's tensors."""
        fields = {}
        for key in self.keys - _OWN_KEYS:
            values = fields[key] = [item.get(key) for item in self.items]
            if _PLAIN.issuperset(map(type, values)):
                continue
            fields[key] = [_image_field(key, value) for value in values]
            if all(map(_could_be_rows, values, self.batch.counts)):
                with contextlib.suppress(InputError):  # a step that needs it will say so
                    rows = self.rows(key, _flat_rows, np.nan)
                    if len({each.shape[1] for each in rows}) == 1:
                        self.batch.extras[key] = Ragged.of_matrix(_joined(rows))
        return fields


def _flat_rows(array: Array) -> Array:
    return array.astype(float, copy=False).reshape(len(array), -1 if array.size else 0)


def _could_be_rows(value: Any, count: int) -> bool:
    shape = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
    return not count or (shape[:1] == (count,) and math.prod(shape[1:]) <= _MOST_EXTRA_NUMBERS)


def _image_field(key: str, value: Any) -> Any:
    """A number, a text, or one of LVIS's lists of classes; None for anything else."""
    if str(key).endswith("_ids") and hasattr(value, "__iter__"):
        return value.tolist() if hasattr(value, "tolist") else list(map(plain_id, value))
    if hasattr(value, "item") and math.prod(getattr(value, "shape", ())) == 1:
        value = value.item()
    return value if isinstance(value, str | int | float) else None


def read_dicts(
    items: Sequence[Mapping[str, Any]],
    ids: list[Any] | None,
    name: str,
    iou_type: str,
    box_format: str,
    *,
    is_truth: bool,
) -> Dataset:
    """One dict per image. Without `ids`, their positions stand in."""
    image_ids = list(range(len(items))) if ids is None else ids
    reader = ImageDicts(items, name, image_ids)
    batch, keys, geometry = reader.batch, reader.keys, GEOMETRIES[iou_type]
    if geometry.column == "boxes" and "boxes" not in keys:  # any other geometry gives them too
        geometry = next((each for each in GEOMETRIES.values() if each.array_key in keys), geometry)
    columns: dict[str, Any] = {}
    common = 0 if is_truth else _core.HAS_SCORE
    if geometry.column == "boxes" or ("boxes" in keys and geometry.array_key != "boxes"):
        columns["boxes"] = reader.column("boxes", 4)
        common |= _core.HAS_BOX
    if geometry.column == "masks":
        columns["masks"] = reader.masks()
    if geometry.column == "coordinates":
        columns["coordinates"] = reader.coordinates(geometry)
    if not is_truth:
        columns["scores"] = reader.column("scores")
    flags = np.empty(len(reader.labels), np.uint16)
    flags.fill(common | _core.HAS_AREA if "area" in keys else common)
    if "area" in keys:
        columns["areas"] = reader.column("area", default=np.nan)
        if np.count_nonzero(missing := np.isnan(columns["areas"])):
            flags[missing] = common
    for key in keys & MARKERS.keys() if is_truth else ():
        if np.count_nonzero(marks := reader.column(key, default=0)):
            flags[marks != 0] |= MARKERS[key]

    table = Table(
        batch,
        flags,
        Ids.of_runs(image_ids, batch.counts),
        _labels(reader.labels, batch, "a label"),
        box_format=box_format,
        box_gives_area=not is_truth,
        **columns,
    )
    fields, listed = reader.copy_extras(), image_ids
    if len(set(image_ids)) < len(image_ids):
        table, firsts = without_repeats(table, is_truth=is_truth)
        fields = {key: [values[at] for at in firsts] for key, values in fields.items()}
        listed = table.image.values
    sizes = NO_NUMBERS
    if fields.keys() >= {"height", "width"}:
        with contextlib.suppress(ValueError):  # whatever needs them will say that they are missing
            sizes = np.array([fields["height"], fields["width"]], float).T
    images = Images(listed, sizes, partial(_records, fields), ids_are_positions=ids is None)
    return Dataset(table, images, ordered=False)


def _records(fields: Mapping[str, list[Any]]) -> list[dict[str, Any]]:
    return [
        {key: value for key, value in zip(fields, values, strict=True) if value is not None}
        for values in zip(*fields.values(), strict=True)
    ]
