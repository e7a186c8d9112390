"""Data in memory, image by image: a dict of arrays each, or rows of box, score and class."""

import contextlib
import itertools
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine.tables import (
    MARKERS,
    NO_NUMBERS,
    Array,
    Dataset,
    Ids,
    Images,
    Origin,
    Ragged,
    Table,
)
from boxscore.errors import InputError
from boxscore.formats.coco import split_rows, whole_numbers
from boxscore.geometries import GEOMETRIES

_PLAIN_IDS = {int, str, type(None)}


@dataclass(eq=False, repr=False)
class ImageRows(Origin):
    """Images in memory, with the count of rows in each."""

    image_ids: list[Any]
    counts: list[int]

    def image(self, position: int) -> str:
        return f"{self.name}, image {self.image_ids[position]!r}"

    def locate(self, row: int) -> str:
        position = int(np.searchsorted(np.cumsum(self.counts), row, side="right"))
        return f"{self.image(position)}, row {row - sum(self.counts[:position])}"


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
    return np.asarray(value)


def plain_id(value: Any) -> Any:
    return value if type(value) in (int, str) or not hasattr(value, "item") else value.item()


def _join_alike(values: Sequence[Any]) -> tuple[Array, list[int]] | None:
    """Arrays or tensors of one type in one go, which also makes one copy from a GPU."""
    try:
        counts = [value.shape[0] for value in values]
        if 0 in counts and any(counts):  # an empty one is often of another type or shape
            values = list(itertools.compress(values, counts))
        if len({value.dtype for value in values}) != 1:
            return None
        if is_tensor(values[0]):
            return to_numpy(sys.modules["torch"].cat(values)), counts
        return np.concatenate(values), counts
    except (AttributeError, IndexError, TypeError, ValueError, RuntimeError):
        return None


def _join(
    values: Sequence[Any], key: str, batch: ImageRows, width: int = 0, *, numeric: bool = True
) -> tuple[Array, list[int]]:
    """All images' values as one array, N x width or flat, and each image's count."""
    shape = (width,) if width else ()
    joined = _join_alike(values)
    if joined and joined[0].shape[1:] == shape and joined[0].dtype.kind in "biuf":
        return joined
    if width and all(type(value) is list for value in values):
        stacked = _core.stack_rows(values, width)
        if stacked is not None:
            return stacked.reshape(-1, width), [len(value) for value in values]
    arrays = []
    for position, value in enumerate(values):
        try:
            array = to_numpy(value)
            array = array.astype(float) if numeric else array
        except (TypeError, ValueError) as error:
            raise InputError(f"{batch.image(position)}: '{key}' is no array: {error}") from None
        if array.size and array.shape[-1:] != shape if width else array.squeeze().ndim > 1:
            expected = f"N x {width}, a length of {width} each" if width else "one value each"
            raise InputError(
                f"{batch.image(position)}: '{key}' must be {expected}, not of shape {array.shape}."
            )
        arrays.append(array.reshape(-1, *shape))
    filled = [array for array in arrays if len(array)] or [np.empty((0, *shape))]
    return np.concatenate(filled), [len(array) for array in arrays]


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
    numbers, counts = _join(values, "[x1, y1, x2, y2, score, class]", ImageRows(name, ids, []), 6)
    batch = ImageRows(name, ids, counts)
    boxes, scores, (labels,) = split_rows(numbers, 0, 4, {"the class": 5}, batch)
    table = Table(
        batch,
        np.full(len(numbers), _core.HAS_BOX | _core.HAS_SCORE, np.uint16),
        Ids.of_runs(ids, counts),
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
    for at, id_ in enumerate(ids) if not _PLAIN_IDS.issuperset(map(type, ids)) else ():
        with contextlib.suppress(ValueError, RuntimeError):
            ids[at] = plain_id(id_)
        if not isinstance(ids[at], int | float | str | None):
            raise InputError(f"{name}, image {at}: 'image_id' must be one value.")
    if None not in ids:
        return ids or None
    if ids.count(None) < len(ids):
        raise InputError(f"{name}, image {ids.index(None)} has no 'image_id', but others have.")
    return None


class _DictReader:
    def __init__(self, items: Sequence[Mapping[str, Any]], name: str, ids: list[Any]) -> None:
        self.items, self.tensor_reader = items, tensor_reader()
        self.keys: set[str] = set().union(*[item.keys() for item in items])
        self.batch = ImageRows(name, ids, [])
        self.labels, counts = self.joined("labels", numeric=False)
        self.batch = ImageRows(name, ids, counts)

    def stacked(self, key: str) -> tuple[Array, list[int]] | None:
        """The quick way, for plain numbers that are all in the processor's own memory."""
        return _core.stack_arrays(self.items, key, *self.tensor_reader)

    def joined(
        self, key: str, width: int = 0, default: float | None = None, *, numeric: bool = True
    ) -> tuple[Array, list[int]]:
        stacked = self.stacked(key)
        if stacked and stacked[0].shape[1:] == ((width,) if width else ()):
            return stacked
        return _join(self.values(key, default), key, self.batch, width, numeric=numeric)

    def values(self, key: str, default: float | None = None) -> list[Any]:
        values = [item.get(key) for item in self.items]
        for position, value in enumerate(values):
            if value is None:
                count = (
                    self.batch.counts[position] if self.batch.counts else len(self.items[position])
                )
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

    def column(self, key: str, width: int = 0, default: float | None = None) -> Array:
        column, counts = self.joined(key, width, default)
        self.check_counts(key, counts)
        return column.astype(float, copy=False)

    def masks(self) -> Ragged:
        counts = []

        def packable(position: int, masks: Any) -> Any:
            if isinstance(masks, list | tuple) and not (masks and _is_dense(masks[0])):
                counts.append(len(masks))
                return masks
            try:
                dense = _planes(masks)
            except (TypeError, ValueError) as error:
                raise InputError(
                    f"{self.batch.image(position)}: 'masks' must be N x height x width, all of "
                    f"one size, or a list of RLE dicts: {error}"
                ) from None
            counts.append(len(dense))
            return dense

        # One image's dense masks at a time, since converting them may copy.
        shapes = _core.pack_masks(packable(*each) for each in enumerate(self.values("masks")))
        self.check_counts("masks", counts)
        return Ragged.from_offsets(*shapes)

    def poses(self) -> Ragged:
        if joined := self.stacked("keypoints") or _join_alike(self.values("keypoints")):
            self.check_counts("keypoints", joined[1])
            poses = self.pose_rows(0, joined[0])
            return Ragged.of_matrix(poses)
        parts = [self.pose_rows(*each) for each in enumerate(self.values("keypoints"))]
        self.check_counts("keypoints", [len(part) for part in parts])
        lengths = np.repeat([part.shape[1] for part in parts], self.batch.counts)
        return Ragged.from_lengths(np.concatenate([NO_NUMBERS, *parts], axis=None), lengths)

    def pose_rows(self, position: int, value: Any) -> Array:
        try:
            poses = to_numpy(value).astype(float, copy=False)
            if poses.ndim == 3 and poses.shape[2] == 2:  # no visibility, so all are labelled
                poses = np.concatenate([poses, np.ones((*poses.shape[:2], 1))], axis=2)
            return poses.reshape(len(poses), -1 if poses.size else 0)
        except (TypeError, ValueError) as error:
            where = self.batch.image(position)
            raise InputError(f"{where}: 'keypoints' must be N x points x 3: {error}") from None

    def image_sizes(self) -> Array:
        if "height" not in self.keys:
            return NO_NUMBERS
        sides = [(plain_id(item.get("height")), plain_id(item.get("width"))) for item in self.items]
        return np.array(sides, float)


def _is_dense(mask: Any) -> bool:
    """Tells a dense mask from RLE and from polygons, whose coordinates are not all 0 or 1."""
    if isinstance(mask, list):
        return bool(mask) and all(isinstance(row, list) and set(row) <= {0, 1} for row in mask)
    return getattr(mask, "ndim", 0) >= 2


def _planes(masks: Any) -> Array:
    """N x height x width bytes. Floats are probabilities, and count from one half."""
    if is_tensor(masks) and masks.is_floating_point():
        masks = masks > 0.5  # on its own device, so that fewer bytes travel
    dense = to_numpy(masks)
    if dense.ndim == 4 and dense.shape[1] == 1:
        dense = dense[:, 0]
    if dense.ndim != 3 and len(dense):
        raise ValueError(f"its shape is {dense.shape}")
    if dense.dtype.itemsize > 1:
        dense = dense > 0.5 if dense.dtype.kind == "f" else dense != 0
    return dense.view(np.uint8) if len(dense) else np.empty((0, 0, 0), np.uint8)


def read_dicts(
    items: Sequence[Mapping[str, Any]],
    ids: list[Any] | None,
    name: str,
    iou_type: str,
    box_format: str,
    *,
    is_truth: bool,
) -> Dataset:
    """One dict an image. Without `ids`, their positions stand in."""
    image_ids = list(range(len(items))) if ids is None else ids
    reader = _DictReader(items, name, image_ids)
    batch, keys = reader.batch, reader.keys
    wanted = GEOMETRIES[iou_type].array_key
    if wanted == "boxes":  # which can also be had from any other geometry
        wanted = next(
            (each.array_key for each in GEOMETRIES.values() if each.array_key in keys), wanted
        )
    columns: dict[str, Any] = {}
    common = 0 if is_truth else _core.HAS_SCORE
    if wanted == "boxes" or "boxes" in keys:
        columns["boxes"] = reader.column("boxes", 4)
        common |= _core.HAS_BOX
    if wanted == "masks":
        columns["masks"] = reader.masks()
    if wanted == "keypoints":
        columns["coordinates"] = reader.poses()
    if not is_truth:
        columns["scores"] = reader.column("scores")
    flags = np.empty(len(reader.labels), np.uint16)
    flags.fill(common)
    if "area" in keys:
        columns["areas"] = reader.column("area", default=np.nan)
        _core.mark(flags, _core.HAS_AREA, columns["areas"], np.nan)
    for key in keys & MARKERS.keys() if is_truth else ():
        _core.mark(flags, MARKERS[key], reader.column(key, default=0), 0)

    table = Table(
        batch,
        flags,
        Ids.of_runs(image_ids, batch.counts),
        _labels(reader.labels, batch, "a label"),
        box_format=box_format,
        box_gives_area=not is_truth,
        **columns,
    )
    sizes = NO_NUMBERS if wanted == "keypoints" else reader.image_sizes()
    images = Images(image_ids, sizes, lambda: items, ids_are_positions=ids is None)
    return Dataset(table, images, ordered=False)
