"""Records that are held as columns, and built one by one as clients ask for them.

A forked worker shares columns with its parent for good, whereas it copies every Python object that
it reads. So a record is kept only while a client holds it, or once it is edited (see ledger.cpp).
"""

import contextlib
from collections import defaultdict
from collections.abc import Callable, Collection, Container, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Ids, Record, Table, look_up, positions_of
from boxscore.errors import InputError
from boxscore.formats import coco
from boxscore.runtime import collector_paused, once

ANY_DEPTH = 2**31


class Chosen(NamedTuple):
    """Annotations as a table, with the way back from its source rows to their dicts and ids."""

    table: Table
    records: Callable[[Array], list[Record]]
    ids: Callable[[Array], list[Any]]


@dataclass(eq=False, repr=False)
class Picked(coco.Records):
    """Some records of a longer list."""

    rows: Array

    def locate(self, row: int) -> str:
        return super().locate(self.rows[row])


class Store:
    """The records of a file, by row."""

    def __init__(self, given: Any, depth: int = ANY_DEPTH) -> None:
        self.given, self.ledger = given, _core.Ledger(depth)

    def as_given(self, rows: Sequence[int]) -> list[Record]:
        records: list[Record] = self.given.records(rows)
        return records

    build = as_given

    def take(self, rows: Sequence[int]) -> list[Record]:
        return self.ledger.take(rows, self.build)

    def everything(self) -> list[Record]:
        with collector_paused():
            return self.take(range(len(self.given)))


class ImageStore(Store):
    def __init__(self, given: coco.FileRecords) -> None:
        super().__init__(given)
        with contextlib.suppress(InputError):  # it is raised again when images are needed
            _ = self.keys, given.records(range(len(given))[-1:])  # for workers to share

    @once
    def keys(self) -> dict[Any, int]:
        return positions_of(coco.read_images(self.given, self.given.name).ids)

    def find(self, ids: Iterable[Any]) -> list[Record]:
        return self.ledger.take(list(map(self.keys.__getitem__, ids)), self.build)

    def has(self, id_: Any) -> bool:
        return id_ in self.keys

    def sizes(self, ids: Sequence[Any]) -> Array | None:
        """Height and width; None if the columns cannot tell."""
        rows = look_up(ids, self.keys)
        sizes: Array = self.given.columns.sizes
        return None if -1 in rows or not len(sizes) or self.ledger.edited(rows) else sizes[rows]


class RowsByImage:
    """The rows of each image's annotations."""

    def __init__(self, images: Ids) -> None:
        self.keys, codes = positions_of(images.values), images.codes
        if len(self.keys) < len(images.values):  # 1 and 1.0 are one image
            merged = Ids.of(images.values)
            self.keys, codes = positions_of(merged.values), merged.codes[codes]
        self._codes, self._count = codes, len(self.keys)

    @once
    def groups(self) -> tuple[Array, Array]:
        """All rows, and where each image's start. An evaluation of all images needs neither."""
        return _core.group_rows(self._codes, self._count)

    def at(self, group: int) -> Array:
        rows, starts = self.groups
        return rows[starts[group] : starts[group + 1]] if group < self._count else rows[:0]

    def rows_of(self, ids: Collection[Any]) -> Array:
        if len(ids) == 1:  # as a data loader asks
            return self.at(self.keys.get(next(iter(ids)), self._count))
        found = [self.at(self.keys[id_]) for id_ in ids if id_ in self.keys]
        return np.concatenate([self.at(self._count), *found])


class ImageLists:
    """What imgToAnns holds: a list of annotations for each image.

    The store does not refer back to it, so a batch of results is freed as soon as it is dropped.
    """

    def __init__(self, store: "AnnotationStore") -> None:
        self.store, self.keys, self._ledger = store, store.by_image.keys, _core.Ledger(1)

    def find(self, ids: Iterable[Any]) -> list[list[Record]]:
        """An image that has no list gets an empty one, as from a defaultdict."""
        groups, store = [self.keys.setdefault(id_, len(self.keys)) for id_ in ids], self.store
        return self._ledger.take(
            groups, lambda new: [store.take(store.by_image.at(at).tolist()) for at in new]
        )

    def has(self, id_: Any) -> bool:
        return id_ in self.keys

    def is_edited(self) -> bool:
        return any(is_edited for *_, is_edited in self._ledger.kept())

    def has_edits(self, ids: Iterable[Any]) -> bool:
        if not len(self._ledger):
            return False
        return bool(self._ledger.edited([self.keys[id_] for id_ in ids if id_ in self.keys]))


class AnnotationStore(Store):
    """The annotations of a data set."""

    def __init__(self, given: coco.FileRecords) -> None:
        super().__init__(given)
        self.finder = given.finder
        self.finder.index_ids()
        _ = self.by_image.groups  # now, so that workers share them

    @once
    def table(self) -> Table:
        table: Table = self.given.parsed().table
        return table

    def image_column(self) -> Ids:
        return self.table.image

    def class_column(self, rows: Array | None = None) -> Ids:
        codes, values = self.table.cls
        return Ids(codes if rows is None else codes[rows], values)

    @once
    def by_image(self) -> RowsByImage:
        return RowsByImage(self.image_column())

    @once
    def keys(self) -> Collection[Any]:
        ids = dict.fromkeys(self.ids_as_given(range(len(self.given))))
        ids.pop(None, None)
        return ids

    def rows_of(self, ids: Iterable[Any]) -> Sequence[int]:
        return self.finder.rows_of(ids)

    def find(self, ids: Iterable[Any]) -> list[Record]:
        return self.ledger.take(self.rows_of(ids), self.build)

    def has(self, id_: Any) -> bool:
        try:
            return bool(self.rows_of((id_,)))
        except KeyError:
            return False

    def ids_as_given(self, rows: Sequence[int]) -> list[Any]:
        return self.finder.ids(rows)

    def ids(self, rows: Array) -> list[Any]:
        listed = rows.tolist()
        ids = self.ids_as_given(listed)
        if edited := self.ledger.edited(rows):
            pairs = zip(listed, ids, strict=True)
            return [edited[row].get("id") if row in edited else id_ for row, id_ in pairs]
        return ids

    def images_by_class(self) -> defaultdict[Any, list[Any]]:
        images, (codes, classes) = self.image_column(), self.class_column()
        merged = Ids.of(classes)
        rows, starts = _core.group_rows(merged.codes[codes], len(merged.values))
        found = list(map(images.values.__getitem__, images.codes[rows].tolist()))
        bounds = zip(merged.values, starts[:-1], starts[1:], strict=True)
        return defaultdict(list, {id_: found[begin:end] for id_, begin, end in bounds})

    def columns(self, rows: Array | None, edited: dict[int, Record], iou_type: str) -> Table:
        """Of all rows or of some. If it is read from dicts, its origin tells their rows."""
        if edited:
            return self._parse(rows, edited, iou_type, self.given.name, self.given.noun)
        if rows is None:
            return self.table
        table = self.table.take(rows)
        used = Ids.of_integers(table.image.codes)
        return replace(table, image=Ids(used.codes, [table.image.values[at] for at in used.values]))

    def _parse(
        self, rows: Array | None, edited: dict[int, Record], iou_type: str, name: str, noun: str
    ) -> Table:
        rows = np.arange(len(self.given)) if rows is None else rows
        with collector_paused():
            records = self.as_given(rows.tolist())
        for row, record in edited.items():
            records[rows.searchsorted(row)] = record
        return coco.parse_records(Picked(name, noun, records, rows), iou_type).table

    def choose(self, image_ids: Sequence[Any], unwanted: Container[Any], iou_type: str) -> Chosen:
        """Those of these images, less the unwanted classes. It may hold others too."""
        rows = None
        if 4 * len(image_ids) < len(self.image_column().values):
            rows = np.sort(self.by_image.rows_of(image_ids))
        edited = {}
        if len(self.ledger):
            edited = self.ledger.edited(np.arange(len(self.given)) if rows is None else rows)
        if unwanted:
            kept = rows_outside(self.class_column(rows), unwanted)
            rows = kept if rows is None else rows[kept]
            rows = np.union1d(rows, list(edited)) if edited else rows
        table = self.columns(rows, edited, iou_type)
        back = table.origin.rows.take if isinstance(table.origin, Picked) else np.asarray
        return Chosen(table, lambda at: self.take(back(at).tolist()), lambda at: self.ids(back(at)))

    def passing(self, rows: Array, classes: Any, areas: Any, crowd: Any) -> Array:
        """Those that pass getAnnIds' filters, going by the columns."""
        table = self.table
        if len(classes):
            wanted, (codes, values) = set(classes), table.cls
            rows = rows[np.array([id_ in wanted for id_ in values], bool)[codes[rows]]]
        if len(areas):
            rows = rows[table.flags[rows] & _core.HAS_AREA > 0]
            rows = rows[(areas[0] < table.areas[rows]) & (table.areas[rows] < areas[1])]
        if crowd is not None:
            rows = rows[(table.flags[rows] & _core.CROWD > 0) == bool(crowd)]
        return rows


def rows_outside(ids: Ids, unwanted: Container[Any]) -> Array:
    return np.flatnonzero(
        np.array([id_ not in unwanted for id_ in ids.values], bool).take(ids.codes)
    )
