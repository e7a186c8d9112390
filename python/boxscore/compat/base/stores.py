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
from boxscore.engine.tables import Array, Ids, Places, Record, Table
from boxscore.errors import InputError
from boxscore.formats import coco
from boxscore.runtime import collector_paused, once, thread_count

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
    """Records by row, and by the keys of an index."""

    keys: Any

    def __init__(self, given: Any, depth: int = ANY_DEPTH) -> None:
        self.given, self.ledger = given, _core.Ledger(depth)

    def as_given(self, rows: Sequence[int]) -> list[Any]:
        return self.given.records(rows)  # type: ignore[no-any-return]

    build = as_given

    def has(self, id_: Any) -> bool:
        return id_ in self.keys

    def rows_of(self, ids: Iterable[Any]) -> Sequence[int]:
        return list(map(self.keys.__getitem__, ids))

    def find(self, ids: Iterable[Any]) -> list[Any]:
        return self.ledger.take(self.rows_of(ids), self.build)

    def take(self, rows: Sequence[int]) -> list[Any]:
        return self.ledger.take(rows, self.build)

    def everything(self) -> list[Any]:
        with collector_paused():
            return self.take(range(len(self.given)))


class ImageStore(Store):
    def __init__(self, given: coco.FileRecords) -> None:
        super().__init__(given)
        with contextlib.suppress(InputError):  # it is raised again when images are needed
            _ = self.keys, given.records(range(len(given))[-1:])  # now, for workers to share

    @once
    def keys(self) -> Places:
        return Places(coco.read_images(self.given, self.given.name).ids)

    def sizes(self, ids: Sequence[Any]) -> Array | None:
        """Height and width; None if the columns cannot tell."""
        rows = self.keys.of(ids)
        sizes: Array = self.given.columns.sizes
        return None if -1 in rows or not len(sizes) or self.ledger.edited(rows) else sizes[rows]


class Groups:
    """The rows that have each id."""

    def __init__(self, ids: Ids) -> None:
        self.keys, self._codes = Places(ids.values), ids.codes
        if len(self.keys) < len(ids.values):  # 1 and 1.0 are one id
            merged = Ids.of(ids.values)
            self.keys, self._codes = Places(merged.values), merged.codes[ids.codes]
        self._count = len(self.keys)

    @once
    def rows(self) -> tuple[Array, Array]:
        """All rows, and where each id's start. An evaluation of all images needs neither."""
        return _core.group_rows(self._codes, self._count, thread_count())

    def at(self, group: int) -> Array:
        rows, starts = self.rows
        return rows[starts[group] : starts[group + 1]] if group < self._count else rows[:0]

    def rows_of(self, ids: Collection[Any]) -> Array:
        found = [self.at(self.keys[id_]) for id_ in ids if id_ in self.keys]
        return found[0] if len(found) == 1 else np.concatenate([self.at(self._count), *found])


class ImageLists(Store):
    """What imgToAnns holds: for each image, a list of the annotations of the store `given`.

    That store does not refer back to it, so a batch of results is freed as soon as it is dropped.
    """

    def __init__(self, annotations: "AnnotationStore") -> None:
        super().__init__(annotations, depth=1)
        self.keys = annotations.by_image.keys

    def rows_of(self, ids: Iterable[Any]) -> Sequence[int]:
        """An image that has no list gets an empty one, as from a defaultdict."""
        return [self.keys.add(id_) for id_ in ids]

    def build(self, rows: Sequence[int]) -> list[Any]:
        return [self.given.take(self.given.by_image.at(at).tolist()) for at in rows]

    def has_edits(self, ids: Iterable[Any]) -> bool:
        rows = len(self.ledger) and [self.keys[id_] for id_ in ids if id_ in self.keys]
        return bool(rows and self.ledger.edited(rows))


class AnnotationStore(Store):
    """The annotations of a data set."""

    def __init__(self, given: coco.FileRecords) -> None:
        super().__init__(given)
        self.name, self.noun = given.name, given.noun
        given.finder.index_ids()
        _ = self.by_image.rows  # now, for workers to share

    @once
    def parsed(self) -> Table:
        table: Table = self.given.parsed().table
        return table

    @once
    def table(self) -> Table:
        """As an evaluation reads them."""
        return self.parsed

    @once
    def images(self) -> Ids:
        return self.parsed.image

    def classes(self, rows: Array | None = None) -> Ids:
        codes, values = self.parsed.cls
        return Ids(codes if rows is None else codes[rows], values)

    @once
    def by_image(self) -> Groups:
        return Groups(self.images)

    @once
    def keys(self) -> Collection[Any]:
        ids = dict.fromkeys(self.ids_as_given(range(len(self.given))))
        ids.pop(None, None)
        return ids

    def rows_of(self, ids: Iterable[Any]) -> Sequence[int]:
        return self.given.finder.rows_of(ids)  # type: ignore[no-any-return]

    def has(self, id_: Any) -> bool:
        try:
            return bool(self.rows_of((id_,)))
        except KeyError:
            return False

    def ids_as_given(self, rows: Sequence[int]) -> list[Any]:
        return self.given.finder.ids(rows)  # type: ignore[no-any-return]

    def ids(self, rows: Array) -> list[Any]:
        listed = rows.tolist()
        ids = self.ids_as_given(listed)
        if edited := self.ledger.edited(rows):
            pairs = zip(listed, ids, strict=True)
            return [edited[row].get("id") if row in edited else id_ for row, id_ in pairs]
        return ids

    def images_by_class(self) -> defaultdict[Any, list[Any]]:
        by_class, (codes, images) = Groups(self.classes()), self.images
        found = {id_: codes[by_class.at(at)].tolist() for at, id_ in enumerate(by_class.keys)}
        return defaultdict(list, {id_: [images[at] for at in each] for id_, each in found.items()})

    def columns(self, rows: Array | None, edited: dict[int, Record], iou_type: str) -> Table:
        """Of all rows or of some. If it is read from dicts, its origin tells their rows."""
        if edited:
            return self._parse(rows, edited, iou_type)
        if rows is None:
            return self.table
        table = self.table.take(rows)
        used = Ids.of_integers(table.image.codes)
        return replace(table, image=Ids(used.codes, [table.image.values[at] for at in used.values]))

    def _parse(self, rows: Array | None, edited: dict[int, Record], iou_type: str) -> Table:
        rows = np.arange(len(self.given)) if rows is None else rows
        with collector_paused():
            records = self.as_given(rows.tolist())
        for row, record in edited.items():
            records[rows.searchsorted(row)] = record
        return coco.parse_records(Picked(self.name, self.noun, records, rows), iou_type).table

    def choose(self, image_ids: Sequence[Any], unwanted: Container[Any], iou_type: str) -> Chosen:
        """Those of these images, less the unwanted classes. It may hold others too."""
        rows = None
        if 4 * len(image_ids) < len(self.images.values):
            rows = np.sort(self.by_image.rows_of(image_ids))
        edited = {}
        if len(self.ledger):
            edited = self.ledger.edited(np.arange(len(self.given)) if rows is None else rows)
        if unwanted:
            kept = rows_outside(self.classes(rows), unwanted)
            rows = kept if rows is None else rows[kept]
            rows = np.union1d(rows, list(edited)) if edited else rows
        table = self.columns(rows, edited, iou_type)
        back: Any = table.origin.rows.take if isinstance(table.origin, Picked) else np.asarray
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
    is_wanted = np.array([id_ not in unwanted for id_ in ids.values], bool)
    return np.flatnonzero(is_wanted.take(ids.codes))


def keys_of(index: Any) -> Any:
    """For quick tests of membership."""
    return store.keys if (store := getattr(index, "unedited_store", None)) else index


def image_sizes(owner: Any, image_ids: Sequence[Any]) -> Array:
    """Height and width from any COCO-like object; NaN where it has none."""
    index = getattr(owner, "imgs", {})
    store = getattr(index, "unedited_store", None)
    if (sizes := store.sizes(image_ids) if store else None) is None:
        images = [index.get(id_) for id_ in image_ids]
        sizes = coco.parse_records(coco.Records("the ground truth", "image", images)).sizes
    return sizes if len(sizes) else np.full((len(image_ids), 2), np.nan)
