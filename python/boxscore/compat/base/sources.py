"""What a COCO object is backed by, until createIndex() turns it into plain dicts."""

import copy
from collections import defaultdict
from collections.abc import Iterable
from functools import partial
from types import SimpleNamespace
from typing import Any

from boxscore.compat.base.indexes import Index, ListIndex, Sections, Unbuilt
from boxscore.compat.base.results import Results, ResultStore
from boxscore.compat.base.stores import AnnotationStore, ImageLists, ImageStore, Store
from boxscore.engine.tables import Record
from boxscore.formats import coco
from boxscore.runtime import once

INDEXES = "dataset", "anns", "imgs", "imgToAnns"
"""The views that are rebuilt from the stores when a COCO object is copied."""


def by_id(records: Iterable[Record]) -> dict[Any, Record]:
    return {record["id"]: record for record in records}


class Source:
    """Builds each view of a COCO object once.

    A member of the data set is a plain value, the records of a file, or Ellipsis for one that
    results take from their ground truth.
    """

    def __init__(self, members: dict[str, Any], truth: Any = None) -> None:
        self.truth = truth
        images, annotations = members.get("images"), members.get("annotations")
        self.images = ImageStore(images) if isinstance(images, coco.FileRecords) else None
        self.annotations: AnnotationStore | None = None
        if truth is not None:
            self.annotations = ResultStore(members["annotations"], truth)
        elif isinstance(annotations, coco.FileRecords):
            self.annotations = AnnotationStore(annotations)
        stores = {"images": self.images, "annotations": self.annotations}
        self.stores: dict[str, Store] = {key: each for key, each in stores.items() if each}
        self.sections = Sections(members)
        for key, value in members.items():
            if key in self.stores:
                self.sections[key] = Unbuilt(self.stores[key].everything)
            elif value is ...:
                self.sections[key] = Unbuilt(partial(_inherited, truth, key))

    @classmethod
    def of_results(cls, truth: Any, results: Results) -> "Source":
        return cls({"info": ..., "images": ..., "categories": ..., "annotations": results}, truth)

    @once
    def dataset(self) -> Sections:
        # The indexes are of the data set as loaded, whatever is done to it next.
        _ = self.cats, self.imgs
        return self.sections

    @once
    def cats(self) -> dict[Any, Record]:
        return by_id(self.sections.get("categories", ()))

    @once
    def imgs(self) -> dict[Any, Record]:
        return Index.of(self.images) if self.images else by_id(self.sections.get("images", ()))

    @once
    def anns(self) -> dict[Any, Record]:
        return Index.of(self.annotations) if self.annotations else {}

    @once
    def imgToAnns(self) -> dict[Any, list[Record]]:
        return ListIndex.of(ImageLists(self.annotations)) if self.annotations else defaultdict(list)

    @once
    def catToImgs(self) -> defaultdict[Any, list[Any]]:
        if self.annotations and "categories" in self.sections:
            return self.annotations.images_by_class()
        return defaultdict(list)

    def lists_all(self, dataset: Any) -> bool:
        """Whether this data set's annotations are still those of the store."""
        return dataset is self.sections and self.sections.is_unbuilt("annotations")

    def is_rebuilt(self, name: str) -> bool:
        """Whether the stores say all that this view does, if it has been built."""
        view = vars(self).get(name)
        store = getattr(view, "unedited_store", None)
        if store and isinstance(view, ListIndex):
            return not any(is_edited for *_, is_edited in store.ledger.kept())
        return bool(store) or isinstance(view, Sections)

    def __reduce__(self) -> tuple[Any, ...]:
        """For a subclass of COCO that stores its attributes itself. Every view is built."""
        views = {name: getattr(self, name) for name in (*INDEXES, "cats", "catToImgs")}
        return SimpleNamespace, (), views

    def state(self) -> dict[str, Any]:
        """As plain data: columns, and the records that are edited or in use."""
        given = {key: _plain(store.given) for key, store in self.stores.items()}
        members = {
            key: ... if self.sections.is_unbuilt(key) else self.sections[key]
            for key in self.sections
        }
        kept = {key: store.ledger.kept() for key, store in self.stores.items()}
        originals = getattr(self.annotations, "originals", {})
        # Whatever is in a list is stored as it is.
        return {"truth": self.truth, "given": given, "rest": [members, kept, originals]}

    @classmethod
    def of_state(cls, truth: Any, given: dict[str, Any], rest: list[Any]) -> "Source":
        members, kept, originals = rest
        source = cls(members | {key: _from_plain(each) for key, each in given.items()}, truth)
        for key, store in source.stores.items():
            if key not in members:
                del source.sections[key]
            elif members[key] is not ...:
                source.sections[key] = members[key]
            for entry in kept[key]:
                store.ledger.keep(*entry)
        if isinstance(source.annotations, ResultStore):
            source.annotations.originals = originals
        return source


def _plain(given: Any) -> Any:
    if not isinstance(given, coco.FileRecords):
        return given
    columns = given.columns
    return given.name, given.noun, columns.table, columns.ids, columns.sizes, given.tape


def _from_plain(plain: Any) -> Any:
    if not isinstance(plain, tuple):
        return plain
    name, noun, table, ids, sizes, tape = plain
    return coco.FileRecords(name, noun, coco.Parsed(table, ids, sizes), tape)


def _inherited(truth: Any, key: str) -> Any:
    value = truth.dataset.get(key)
    if key == "images":
        return list(value or ())
    return copy.deepcopy(value) or ({} if key == "info" else [])
