"""What a COCO object is backed by until someone asks for its dicts."""

import copy
import math
import operator
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.compat.base.views import once
from boxscore.engine.tables import Array, Ids, Images, Record, Table, positions_of
from boxscore.formats import coco
from boxscore.formats.coco import FileRecords, Records
from boxscore.geometries.obb import RECORD_KEYS as ROTATED_KEYS
from boxscore.geometries.outlines import with_outlines
from boxscore.runtime import collector_paused, thread_count


class Chosen(NamedTuple):
    """Annotations as a table, with the way back from its source rows to their dicts and ids."""

    table: Table
    records: Callable[[Array], list[Record]]
    ids: Callable[[Array], list[Any]]


class Index(NamedTuple):
    anns: dict[Any, Record]
    imgToAnns: defaultdict[Any, list[Record]]
    catToImgs: defaultdict[Any, list[Any]]

    @classmethod
    def of(cls, annotations: Iterable[Record], with_categories: bool) -> "Index":
        by_id: dict[Any, Record] = {}
        by_image, by_category = defaultdict(list), defaultdict(list)
        for annotation in annotations:
            image = annotation.get("image_id")
            by_id[annotation.get("id")] = annotation
            by_image[image].append(annotation)
            if with_categories:
                by_category[annotation.get("category_id")].append(image)
        by_id.pop(None, None)
        return cls(by_id, by_image, by_category)


def by_id(records: Iterable[Record]) -> dict[Any, Record]:
    return {record["id"]: record for record in records}


class ImageIndex(NamedTuple):
    """Image sizes by id, without a dict for each image."""

    positions: dict[Any, int]
    sizes: Array

    @classmethod
    def of(cls, images: Images) -> "ImageIndex":
        return cls(positions_of(images.ids), images.sizes)


class Source:
    """Builds each view of a COCO object once. Subclasses say where the records come from."""

    def section(self, name: str) -> Any:
        """A top-level member of the data set, built afresh."""
        raise NotImplementedError

    def names(self) -> Sequence[str]:
        raise NotImplementedError

    def table(self, image_ids: list[Any], iou_type: str) -> Table | None:
        """The annotations of these images, and perhaps of others."""
        raise NotImplementedError

    def ids(self, rows: Array) -> list[Any]:
        return [self.annotations[row].get("id") for row in rows.tolist()]

    def image_index(self) -> ImageIndex | None:
        return None

    def _list(self, name: str) -> Any:
        return self.section(name) if name in self.names() else []

    @once
    def images(self) -> Any:
        return self._list("images")

    @once
    def categories(self) -> Any:
        return self._list("categories")

    @once
    def annotations(self) -> Any:
        with collector_paused():
            return self._list("annotations")

    @once
    def imgs(self) -> dict[Any, Record]:
        return by_id(self.images)

    @once
    def cats(self) -> dict[Any, Record]:
        return by_id(self.categories)

    @once
    def index(self) -> Index:
        with collector_paused():
            return Index.of(self.annotations, "categories" in self.names())

    @once
    def anns(self) -> dict[Any, Record]:
        return self.index.anns

    @once
    def imgToAnns(self) -> Mapping[Any, list[Record]]:
        return self.index.imgToAnns

    @once
    def catToImgs(self) -> Mapping[Any, list[Any]]:
        return self.index.catToImgs

    def unindexed_dataset(self) -> dict[str, Any]:
        lists = ("images", "categories", "annotations")
        return {
            name: getattr(self, name) if name in lists else self.section(name)
            for name in self.names()
        }

    @once
    def dataset(self) -> dict[str, Any]:
        # The indexes are of the data set as loaded, whatever is done to it next.
        _ = self.imgs, self.cats, self.index
        return self.unindexed_dataset()


class FileSource(Source):
    def __init__(self, name: str, sections: dict[str, Any]) -> None:
        self.name, self._sections = name, sections
        self._image_index: ImageIndex | None = None
        self._by_image: tuple[dict[Any, list[int]], Array, Array] | None = None

    def names(self) -> Sequence[str]:
        return list(self._sections)

    def section(self, name: str) -> Any:
        value = self._sections[name]
        if isinstance(value, FileRecords):
            value = self._sections[name] = value.restore()  # and the columns are let go
        return value

    def table(self, image_ids: list[Any], iou_type: str) -> Table | None:
        records = self._sections.get("annotations")
        table = records.parsed().table if isinstance(records, FileRecords) else None
        if table is None or 4 * len(image_ids) >= len(table.image.values):
            return table
        table = table.take(self.rows_of(table, image_ids))
        used = Ids.of_integers(table.image.codes)
        return replace(table, image=Ids(used.codes, [table.image.values[at] for at in used.values]))

    def image_index(self) -> ImageIndex | None:
        records = self._sections.get("images")
        if not isinstance(records, FileRecords):
            return None
        if self._image_index is None:
            self._image_index = ImageIndex.of(coco.read_images(records, self.name))
        return self._image_index

    def rows_of(self, table: Table, image_ids: Iterable[Any]) -> Array:
        """In time that follows the images asked for, as an evaluation of each batch needs."""
        if self._by_image is None:
            codes_of = defaultdict(list)  # 1 and 1.0 are one image
            for code, id_ in enumerate(table.image.values):
                codes_of[id_].append(code)
            bounds = np.append(0, np.cumsum(np.bincount(table.image.codes)))
            self._by_image = dict(codes_of), np.argsort(table.image.codes, kind="stable"), bounds
        codes, order, bounds = self._by_image
        wanted = (code for id_ in image_ids for code in codes.get(id_, ()))
        return np.sort(
            np.concatenate([order[:0], *(order[bounds[c] : bounds[c + 1]] for c in wanted)])
        )


class ResultSource(Source):
    """Results, completed with the id, area and geometry that loadRes adds."""

    def __init__(self, truth: Any, results: FileRecords | Table | list[Record]) -> None:
        self._truth, self._results = truth, results
        # loadRes must not be at the mercy of a list that its caller goes on to reuse.
        self._snapshot = tuple(results) if isinstance(results, list) else ()

    def names(self) -> Sequence[str]:
        return "info", "images", "categories", "annotations"

    def section(self, name: str) -> Any:
        if name == "annotations":
            return self._completed()
        value = (
            self._truth._section(name)
            if hasattr(self._truth, "_section")
            else self._truth.dataset.get(name)
        )
        if name == "images":
            return list(value or ())
        return copy.deepcopy(value) or ({} if name == "info" else [])

    def ids(self, rows: Array) -> list[Any]:
        return list((rows + 1).tolist())

    def table(self, image_ids: list[Any], iou_type: str) -> Table:
        results = self._results
        if isinstance(results, FileRecords):
            results = results.parsed().table
        elif isinstance(results, list):
            origin = Records("the results", "record", self._snapshot)
            results = coco.parse_records(origin, iou_type).table
        return coco.as_results(results)

    def _completed(self) -> list[Record]:
        results = self._results
        if isinstance(results, FileRecords):
            records = results.restore()
        elif isinstance(results, Table):
            records = records_of_array(results)
        else:
            unchanged = len(results) == len(self._snapshot) and all(
                map(operator.is_, results, self._snapshot)
            )
            records = results if unchanged else list(self._snapshot)
        has_boxes = records and _has_box(records[0])
        boxless = _complete_boxes(records) if has_boxes else dict(enumerate(records, 1))
        if boxless:
            self._complete_outlines(boxless)
        self._results, self._snapshot = [], ()
        return records

    def _complete_outlines(self, records: Mapping[int, Record]) -> None:
        """From each one's mask or pose. `records` are by the id that they are to get."""
        keys = "image_id", "segmentation", "keypoints"
        geometry = [{key: each.get(key) for key in keys} for each in records.values()]
        table = coco.parse_records(Records("the results", "record", geometry)).table
        sizes = image_sizes(self._truth, table.image.values)
        table = with_outlines(table, lambda rows: sizes[table.image.codes[rows]], thread_count())
        outlines = zip(
            records.items(), table.boxes, table.areas, table.flags & _core.HAS_BOX, strict=True
        )
        for (number, record), box, area, readable in outlines:
            if not readable and any(key in record for key in ROTATED_KEYS if key != "bbox"):
                record["id"] = number
                record.pop("area", None)  # the core measures a rotated box
            elif not readable:
                record |= {"area": 0, "id": number}
            elif "segmentation" in record:
                record["area"] = np.uint32(area) if area < 2**32 else np.int64(area)
                record |= {
                    "bbox": record["bbox"] if _has_box(record) else box,
                    "id": number,
                    "iscrowd": 0,
                }
            else:
                record |= {"area": area, "id": number, "bbox": box.tolist()}


def _has_box(record: Record) -> bool:
    box = record.get("bbox")
    return box is not None and hasattr(box, "__len__") and len(box) > 0


def _complete_boxes(records: list[Record]) -> dict[int, Record]:
    """Returns those that turn out to have no usable box, by the id that they are to get."""
    boxless = {}
    for number, record in enumerate(records, 1):
        try:
            box = record["bbox"]
            left, top, width, height = box[0], box[1], box[2], box[3]
            area, right, bottom = width * height, left + width, top + height
            if not (width >= 0 and height >= 0 and math.isfinite(area + right + bottom)):
                area = 0  # a broken box
        except (KeyError, IndexError, TypeError):
            boxless[number] = record
            continue
        if "segmentation" not in record:
            record["segmentation"] = [[left, top, left, bottom, right, bottom, right, top]]
        record["area"] = area
        record["id"] = number
        record["iscrowd"] = 0
    return boxless


def records_of_array(table: Table) -> list[Record]:
    boxes, scores = table.boxes, table.scores
    if len(table) and table.flags[0] & _core.FLOAT32_BOX:
        boxes, scores = boxes.astype(np.float32), scores.astype(np.float32)
    images, classes = (np.array(ids.values)[ids.codes].tolist() for ids in (table.image, table.cls))
    return [
        {"image_id": image, "bbox": list(box), "score": score, "category_id": category}
        for image, box, score, category in zip(images, boxes, scores, classes, strict=True)
    ]


def known_images(owner: Any) -> Any:
    index = owner._image_index() if hasattr(owner, "_image_index") else None
    return index.positions if index else getattr(owner, "imgs", ())


def used_images(owner: Any) -> Any:
    source = vars(owner).get("_source")
    if isinstance(source, FileSource) and isinstance(
        found := source._sections.get("annotations"), FileRecords
    ):
        return found.parsed().table.image.values
    return vars(owner).get("imgToAnns", ())


def image_records(owner: Any, image_ids: list[Any]) -> Callable[[], list[Record]]:
    return lambda: [owner.imgs.get(id_, {}) for id_ in image_ids]


def image_sizes(owner: Any, image_ids: Sequence[Any]) -> Array:
    """Height and width from any COCO-like object; NaN where it has none."""
    index = owner._image_index() if hasattr(owner, "_image_index") else None
    if index is None:
        images = [owner.imgs.get(id_) for id_ in image_ids]
        sizes = coco.parse_records(Records("the ground truth", "image", images)).sizes
        return sizes if len(sizes) else np.full((len(images), 2), np.nan)
    if not len(index.sizes):
        return np.full((len(image_ids), 2), np.nan)
    at = np.array([index.positions.get(id_, -1) for id_ in image_ids], np.intp)
    return np.where(at[:, None] >= 0, index.sizes[at], np.nan)
