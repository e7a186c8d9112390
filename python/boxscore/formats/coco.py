"""COCO ground truth and results, as JSON files or as the same in memory."""

import json
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine import checks
from boxscore.engine.rules import FREQUENCIES
from boxscore.engine.tables import (
    NO_NUMBERS,
    Array,
    Dataset,
    Ids,
    Images,
    Origin,
    Ragged,
    Record,
    Table,
)
from boxscore.errors import InputError
from boxscore.formats.json_file import read_columns
from boxscore.runtime import PathLike, collector_paused, once, thread_count


@dataclass(eq=False, repr=False)
class Records(Origin):
    """A list of records in memory."""

    noun: str
    items: Sequence[Any]

    def locate(self, row: int) -> str:
        return f"{self.name}, {self.noun} {row}"

    def record(self, row: int) -> object:
        return self.items[row]

    def numbers(self, key: str) -> Ragged:
        return Ragged.from_offsets(*_core.record_numbers(self.items, key))


@dataclass(eq=False, repr=False)
class Parsed:
    """Records as columns."""

    table: Table
    ids: Array
    sizes: Array

    @classmethod
    def of(cls, columns: Mapping[str, Any], origin: Origin) -> "Parsed":
        def ids(column: tuple[Array, bool], values: list[Any]) -> Ids:
            codes, any_absent = column  # the code after the last stands for an absent id
            return Ids(codes, [*values, None] if any_absent else values)

        table = Table(
            origin,
            columns["flags"],
            ids(columns["images"], columns["image_ids"]),
            ids(columns["categories"], columns["category_ids"]),
            boxes=columns["boxes"].reshape(-1, 4),
            scores=columns["scores"],
            areas=columns["areas"],
            masks=Ragged.from_offsets(*columns["masks"]),
            coordinates=Ragged.from_offsets(*columns["coordinates"]),
        )
        return cls(table, columns["ids"], columns["sizes"].reshape(-1, 2))


def parse_records(origin: Records, iou_type: str = "bbox") -> Parsed:
    return Parsed.of(_core.read_records(origin.items, origin.noun == "image", iou_type), origin)


@dataclass(eq=False, repr=False)
class FileRecords(Origin):
    """A list of records from a file. It builds their dicts on request, without the file."""

    noun: str
    columns: Parsed
    tape: Array
    threads: int = 1

    def __post_init__(self) -> None:
        self._numbers: dict[str, Ragged] = {}

    @classmethod
    def of(cls, columns: dict[str, Any], name: str, noun: str, threads: int = 1) -> "FileRecords":
        for key in ("image_ids", "category_ids"):
            columns[key] = _loads(columns[key], name, _core.load_json)
        return cls(name, noun, Parsed.of(columns, Origin(name)), columns["tape"], threads)

    def __len__(self) -> int:
        return len(self.columns.table)

    def parsed(self) -> Parsed:
        table = self.columns.table
        image, category = _hashable(table.image), _hashable(table.cls)
        return replace(self.columns, table=replace(table, origin=self, image=image, cls=category))

    def locate(self, row: int) -> str:
        return f"{self.name}, {self.noun} {row}"

    def record(self, row: int) -> Any:
        return self.records([row])[0]

    def numbers(self, key: str) -> Ragged:
        if key == "segmentation":  # which is not on the tape
            return Records(self.name, self.noun, self.restore()).numbers(key)
        if key not in self._numbers:  # even a few rows cost a pass over the whole tape
            found = _core.member_numbers(self.tape, key, self.threads)
            self._numbers[key] = Ragged.from_offsets(*found)
        return self._numbers[key]

    @once
    def finder(self) -> _core.RecordFinder:
        columns = self.columns
        return _core.RecordFinder(columns.table, columns.ids, self.tape, self.noun == "image")

    def restore(self) -> list[Any]:
        with collector_paused():
            return self.records(range(len(self)))

    def records(self, rows: Sequence[int]) -> list[Any]:
        try:
            return self.finder.records(rows)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{self.name}: broken JSON in one {self.noun}: {error}") from None


def _hashable(ids: Ids) -> Ids:
    """An id that is a list or an object becomes its text, to be reported as unknown."""
    if _core.integers_of(ids.values) is not None or {list, dict}.isdisjoint(map(type, ids.values)):
        return ids
    return Ids(ids.codes, [repr(id_) if type(id_) in (list, dict) else id_ for id_ in ids.values])


def read_file(path: PathLike, threads: int) -> FileRecords | dict[str, Any]:
    """A result list, or a data set whose "images" and "annotations" are FileRecords."""
    name = os.fsdecode(path)
    content = read_columns(name, threads)
    if isinstance(content, dict):
        return FileRecords.of(content, name, "record", threads)
    sections = {}
    for raw_key, value in content:
        key = _loads(raw_key, name)
        is_list = isinstance(value, dict)
        sections[key] = (
            FileRecords.of(value, name, key[:-1], threads) if is_list else _loads(value, name)
        )
    return sections


def _loads(text: bytes, name: str, load: Callable[[bytes], Any] = json.loads) -> Any:
    try:
        return load(text)
    except RecursionError:
        raise InputError(f"{name}: the JSON nests past Python's recursion limit") from None
    except ValueError as error:
        near = text[max(0, getattr(error, "pos", 0) - 20) :][:40]
        cause = getattr(error, "msg", error)
        raise InputError(f"{name}: broken JSON near {near!r}: {cause}") from None


def as_results(table: Table) -> Table:
    """A result's own 'area' never counts, and the first result decides what stands in for it."""
    checks.require_ids(table)
    flags = table.flags & ~np.uint16(_core.HAS_AREA) if len(table.areas) else table.flags
    first_has_box = bool(len(flags) and flags[0] & _core.HAS_BOX)
    return replace(table, flags=flags, areas=NO_NUMBERS, box_gives_area=first_has_box)


def read_array(array: Array, name: str = "the result array") -> Table:
    """Rows of image id, x, y, width, height, score and category id."""
    if array.size == 0:
        array = np.empty((0, 7))
    if array.ndim != 2 or array.shape[1] != 7 or array.dtype.kind not in "iuf":
        raise InputError(
            f"{name} must be N x 7 numbers (image_id, x, y, width, height, score, category_id), "
            f"not {array.dtype} of shape {array.shape}"
        )
    origin = Origin(name)
    flags = _core.HAS_BOX | _core.HAS_SCORE | _core.FLOAT32_BOX * (array.dtype == np.float32)
    boxes, scores, ids = split_rows(array, 1, 5, {"image_id": 0, "category_id": 6}, origin)
    return Table(
        origin,
        np.full(len(array), flags, np.uint16),
        ids[0],
        ids[1],
        boxes,
        scores,
        box_gives_area=True,
    )


def split_rows(
    matrix: Array, box_at: int, score_at: int, ids_at: Mapping[str, int], origin: Origin
) -> tuple[Array, Array, list[Ids]]:
    """The boxes, scores and id columns of a matrix with one row a detection."""
    boxes, scores, ids = _core.split_rows(
        matrix, box_at, score_at, list(ids_at.values()), thread_count()
    )
    if ids is None or matrix.dtype.kind != "f":  # a large integer would not survive being a float
        columns = [matrix[:, at] for at in ids_at.values()]
    else:
        columns = list(ids.reshape(len(ids_at), -1))
    found = [
        whole_numbers(column, origin, field) for column, field in zip(columns, ids_at, strict=True)
    ]
    return boxes.reshape(-1, 4), scores, found


def whole_numbers(column: Array, origin: Origin, field: str) -> Ids:
    """Ids that may have been stored as floats."""
    if column.dtype.kind != "f":
        return Ids.of_integers(column)
    with np.errstate(invalid="ignore"):
        integers = column.astype(np.int64)
    if not (whole := integers == column).all():
        row = int(whole.argmin())
        raise InputError(
            f"{origin.locate(row)}: {field} must be a whole number, not {column[row]}. "
            "Are the columns in another order?"
        )
    return Ids.of_integers(integers)


def _parse(value: object, name: str, noun: str, iou_type: str = "bbox") -> Parsed:
    if isinstance(value, FileRecords):
        return value.parsed()
    if not isinstance(value, list | tuple):
        raise InputError(f"{name}: '{noun}s' must be a list, not {type(value).__name__}")
    return parse_records(Records(name, noun, value), iou_type)


def read_images(value: FileRecords | Sequence[Record], name: str) -> Images:
    parsed = _parse(value, name, "image")
    codes, values = parsed.table.image
    if None in values:
        row = parsed.table.image.rows_with([None])[0]
        raise InputError(f"{parsed.table.locate(row)}: expected a record with 'id'.")
    ids = values if len(values) == len(codes) else [values[code] for code in codes.tolist()]
    records = value.restore if isinstance(value, FileRecords) else value.__iter__
    return Images(ids, parsed.sizes, lambda: list(records()))


def read_categories(value: object, name: str) -> tuple[dict[Any, str | None], dict[Any, str]]:
    """Each category's name, and its LVIS frequency where it has one."""
    if not isinstance(value, list | tuple):
        raise InputError(f"{name}: 'categories' must be a list, not {type(value).__name__}")
    names: dict[Any, str | None] = {}
    frequencies = {}
    for position, category in enumerate(value):
        id_ = category.get("id") if isinstance(category, Mapping) else None
        id_ = id_.item() if id_ is not None and hasattr(id_, "item") else id_
        if not isinstance(id_, int | float | str):
            raise InputError(f"{name}, category {position}: expected a record with 'id'.")
        names[id_] = None if category.get("name") is None else str(category["name"])
        if category.get("frequency") in tuple(FREQUENCIES):
            frequencies[id_] = category["frequency"]
    return names, frequencies


def _has_parent_category(categories: Sequence[Record]) -> bool:
    """Roboflow lists the project itself as category 0, often under the name of a real class."""
    if not categories or categories[0]["id"] != 0 or not (name := categories[0].get("name")):
        return False
    is_root = categories[0].get("supercategory") == "none"
    keys = ("name", "supercategory") if is_root else ("name",)
    return any(each.get(key) == name for each in categories[1:] for key in keys)


def _with_integer_ids(table: Table) -> Table:
    """Data frames and tensors write the id 1 as 1.0, and only integers are tried as numberings."""

    def plain(ids: Ids) -> Ids:
        if _core.integers_of(ids.values) is not None:
            return ids
        values = [
            int(id_) if type(id_) is float and id_.is_integer() else id_ for id_ in ids.values
        ]
        return Ids(ids.codes, values)

    return replace(table, image=plain(table.image), cls=plain(table.cls))


def to_dataset(content: Any, name: str, iou_type: str, *, is_truth: bool) -> Dataset:
    """From a data-set dict or a result list, read from a file or given in memory."""
    if not isinstance(content, Mapping):
        if is_truth:
            raise InputError(
                f"{name} is a list of results, but ground truth is an object with 'images', "
                "'annotations' and 'categories'. The ground truth comes first."
            )
        results = _parse(content, name, "record", iou_type).table
        return Dataset(as_results(_with_integer_ids(results)))
    if "annotations" not in content:
        raise InputError(f"{name} has no 'annotations', so there is nothing to score.")
    table = _with_integer_ids(_parse(content["annotations"], name, "annotation", iou_type).table)
    checks.require_ids(table)
    images = read_images(content["images"], name) if "images" in content else None
    classes, frequencies = read_categories(content.get("categories", ()), name)
    if _has_parent_category(content.get("categories", ())) and 0 not in table.cls.values:
        del classes[0]
    return Dataset(table if is_truth else as_results(table), images, classes or None, frequencies)
