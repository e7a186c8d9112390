"""The columns that every input form ends in."""

import itertools
from collections.abc import Callable, Collection, Container, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core

Array = np.ndarray[Any, np.dtype[Any]]
Id = Hashable
Record = dict[str, Any]
Places = _core.Places
"""Each id's place in a list. Ids are equal as the keys of a dict are."""

BOX_FORMATS = ("xyxy", "xywh", "cxcywh", "yxyx")
MARKERS = {"iscrowd": _core.CROWD, "difficult": _core.DIFFICULT, "ignore": _core.IGNORE}
NO_NUMBERS: Array = np.empty(0)
_NO_OFFSETS: Array = np.empty(0, np.int64)


class Ids(NamedTuple):
    """A column of ids: each row holds the position of its id among the distinct ones."""

    codes: Array
    values: list[Any]

    @classmethod
    def of(cls, ids: Iterable[Id]) -> "Ids":
        known: dict[Id, int] = {}
        codes = [known.setdefault(value, len(known)) for value in ids]
        return cls(np.array(codes, np.int32), list(known))

    @classmethod
    def of_integers(cls, ids: Array) -> "Ids":
        return cls(*_core.code_integers(ids))

    @classmethod
    def of_runs(cls, ids: list[Any], lengths: Sequence[int]) -> "Ids":
        return cls(np.arange(len(ids), dtype=np.int32).repeat(lengths), ids)

    def rows_with(self, ids: Iterable[Id]) -> Array:
        wanted = set(ids)
        chosen = np.array([value in wanted for value in self.values], bool)
        return np.flatnonzero(chosen[self.codes])


class Ragged(NamedTuple):
    """Rows of varying length. With no `begin`, every row is empty."""

    values: Array = np.empty(0, np.uint8)
    begin: Array = _NO_OFFSETS
    end: Array = _NO_OFFSETS

    @classmethod
    def from_offsets(cls, values: Array, offsets: Array) -> "Ragged":
        return cls(values, offsets[:-1], offsets[1:])

    @classmethod
    def from_lengths(cls, values: Array, lengths: Sequence[int] | Array) -> "Ragged":
        return cls.from_offsets(values, np.concatenate([[0], np.cumsum(lengths, dtype=np.int64)]))

    @classmethod
    def of_matrix(cls, rows: Array) -> "Ragged":
        offsets = np.arange(0, rows.size + 1, rows.shape[1]) if rows.size else _NO_OFFSETS
        return cls.from_offsets(rows.ravel(), offsets)

    def row(self, index: int) -> Array:
        return self.values[self.begin[index] : self.end[index]] if len(self.begin) else NO_NUMBERS

    def lengths(self, rows: int) -> Array:
        return self.end - self.begin if len(self.begin) else np.zeros(rows, np.int64)

    def to_matrix(self, width: int) -> Array:
        """Every row must have this length."""
        if not len(self.begin):
            return np.empty((0, width))
        windows = np.lib.stride_tricks.sliding_window_view(self.values, width)
        end_to_end = (self.begin[1:] == self.end[:-1]).all()
        return windows[self.begin[0] : self.end[-1] : width] if end_to_end else windows[self.begin]

    def compact(self) -> "Ragged":
        """With no values but those of its rows, which must be in order."""
        lengths, gaps = self.end - self.begin, self.begin - np.append(0, self.end[:-1])
        kept = np.tile([False, True], len(lengths)).repeat(np.c_[gaps, lengths].ravel())
        values = self.values[: len(kept)]
        return Ragged.from_lengths(values[kept] if gaps.any() else values, lengths)

    def take(self, rows: Array) -> "Ragged":
        return Ragged(self.values, self.begin[rows], self.end[rows]) if len(self.begin) else self


NO_ROWS = Ragged()


@dataclass(eq=False, repr=False)
class Origin:
    """Where a table's rows came from, for messages."""

    name: str

    def locate(self, row: int) -> str:
        return f"{self.name}, row {row}"

    def record(self, row: int) -> object:
        """The row as its author wrote it, where that is at hand."""
        return None

    def numbers(self, key: str) -> Ragged:
        """Each row's numbers under a field that has no column of its own."""
        return NO_ROWS


@dataclass(eq=False, repr=False)
class Table:
    """One row an object or a detection. A column that no row has may be empty."""

    origin: Origin
    flags: Array
    image: Ids
    cls: Ids
    boxes: Array = field(default_factory=lambda: NO_NUMBERS)
    scores: Array = field(default_factory=lambda: NO_NUMBERS)
    areas: Array = field(default_factory=lambda: NO_NUMBERS)
    masks: Ragged = NO_ROWS
    coordinates: Ragged = NO_ROWS
    """The points of whichever geometry is made of points."""
    box_format: str = "xywh"
    box_gives_area: bool = False
    """Even for a mask or a pose, as in COCO results."""
    source_rows: Array | None = None
    """Each row's place in the origin, if rows have been left out or reordered."""
    written_as: str = ""
    """The input's own box format, if the boxes have been converted since."""

    def __post_init__(self) -> None:
        if self.box_format == "yxyx":  # the core knows only layouts that start with x
            self.boxes = to_corners(self.boxes.reshape(-1, 4), "yxyx")
            self.box_format, self.written_as = "xyxy", "yxyx"

    def __len__(self) -> int:
        return len(self.flags)

    def source_row(self, rows: Any) -> Any:
        return rows if self.source_rows is None else self.source_rows[rows]

    def locate(self, row: int) -> str:
        return self.origin.locate(int(self.source_row(row)))

    def numbers(self, key: str) -> Ragged:
        found = self.origin.numbers(key)
        return found if self.source_rows is None else found.take(self.source_rows)

    def flags_without(self, flag: int) -> Array:
        return self.flags & ~np.uint16(flag)

    def take(self, rows: Array) -> "Table":
        def taken(column: Array) -> Array:
            return column.take(rows, axis=0) if len(column) else column

        return replace(
            self,
            flags=self.flags[rows],
            image=Ids(self.image.codes[rows], self.image.values),
            cls=Ids(self.cls.codes[rows], self.cls.values),
            boxes=taken(self.boxes),
            scores=taken(self.scores),
            areas=taken(self.areas),
            masks=self.masks.take(rows),
            coordinates=self.coordinates.take(rows),
            source_rows=self.source_row(rows),
        )


@dataclass(eq=False, repr=False)
class Images:
    """The images that an input lists, whether or not anything is in them."""

    ids: list[Any]
    sizes: Array = field(default_factory=lambda: NO_NUMBERS)
    """Height and width for each, NaN where unknown; or empty."""
    records: Callable[[], Sequence[Mapping[str, Any]]] = tuple
    """Their other fields, such as file names, which are seldom needed and slow to build."""
    ids_are_stems: bool = False
    """They are file names or relative paths, less the suffix."""
    ids_are_positions: bool = False
    complete: bool = True
    """False for YOLO labels, where an image with no objects may have no file."""
    set_aside: Collection[Any] = ()
    """Images that are not scored, such as those of other splits. Nor are their detections."""
    pictures: Mapping[Any, str] = field(default_factory=dict)
    """Paths by id, where the reader had to find them anyway."""


@dataclass(eq=False, repr=False)
class Dataset:
    """One side of an evaluation, before it is paired with the other."""

    table: Table
    images: Images | None = None
    classes: Mapping[Any, str | None] | None = None
    """The classes that the input declares, with their names."""
    frequencies: Mapping[Any, str] = field(default_factory=dict)
    classes_are_indexes: bool = False
    """Class numbers are places in a list of names, from 0, and not ids."""
    names_may_be_stale: bool = False
    """They come from a file that lay nearby, so `class_names` may override them."""
    relative: bool = False
    """Coordinates are fractions of the image's size."""
    first_pixel: int = 0
    """1 if corners count pixels from 1."""
    geometries: Sequence[str] = ()
    """All that the input holds, where the table has only the one that was asked for."""
    sigmas: tuple[float, ...] = ()
    """Those that its poses come with."""
    ordered: bool = True
    """False if the rows have no order of their own across images, as in a batch."""
    split: str | None = None
    """The image set that results say they are for."""
    notices: Sequence[Any] = ()
    """The reader's warnings, as `checks.Notice`."""

    @classmethod
    def by_names(cls, table: Table, sizes: Array = NO_NUMBERS, **more: Any) -> "Dataset":
        """For a table that knows its images by file stem and its classes by name."""
        images = Images(table.image.values, sizes, ids_are_stems=True)
        return cls(table, images, {name: name for name in table.cls.values}, **more)

    @property
    def name(self) -> str:
        return self.table.origin.name


def in_order(ids: Iterable[Any]) -> list[Any]:
    """Sorted, with numbers before any other kind of id."""
    ids = list(ids)
    if len(ids) > 100 and (integers := _core.integers_of(ids)) is not None:
        return list(np.sort(integers).tolist())
    try:
        return sorted(ids)
    except TypeError:
        return sorted(
            ids, key=lambda id_: (0, id_) if isinstance(id_, int | float) else (1, str(id_))
        )


def absent_from(known: Container[Id], ids: Iterable[Id]) -> list[Any]:
    if isinstance(known, Places):
        listed = list(ids)
        return [listed[at] for at in (known.of(listed) < 0).nonzero()[0]]
    return list(itertools.filterfalse(known.__contains__, ids))


def to_corners(boxes: Array, box_format: str) -> Array:
    if box_format == "xyxy":
        return boxes
    if box_format == "yxyx":
        return boxes.take([1, 0, 3, 2], axis=1)
    corners = boxes.copy()
    for axis in (0, 1):  # a column at a time is several times as fast as pairs of them
        if box_format == "cxcywh":
            corners[:, axis] -= boxes[:, axis + 2] / 2
        corners[:, axis + 2] += corners[:, axis]
    return corners


def within_unit_square(boxes: Array) -> bool:
    """Whether all coordinates lie in 0..1. The first box usually settles it."""
    if len(boxes) and max(boxes[0].tolist()) > 1:
        return False
    return bool(((boxes >= 0) & (boxes <= 1)).all())
