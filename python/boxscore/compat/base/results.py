"""Results from a file, an array or a list, with the id, area and geometry that loadRes adds.

Those are for clients. An evaluation reads each result as it was given, unless it is edited.
"""

import math
import numbers
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.compat.base.stores import ANY_DEPTH, AnnotationStore, Picked, Store, image_sizes
from boxscore.engine.tables import Array, Ids, Record, Table
from boxscore.formats import coco
from boxscore.geometries.outlines import with_outlines
from boxscore.runtime import once, thread_count

Results = coco.FileRecords | Table | list[Record]


class BoxOutline(list[Any]):
    """The polygon of a result that has only a box. The core knows it by name, and takes no mask."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return list, (list(self),)


class ResultStore(AnnotationStore):
    def __init__(self, given: Results, truth: Any) -> None:
        # A caller's dicts may refer to anything, so they are watched only as deep as a polygon.
        self.is_list = isinstance(given, list)
        Store.__init__(self, given, 3 if self.is_list else ANY_DEPTH)
        origin = given.origin if isinstance(given, Table) else given
        self.name, self.noun = getattr(origin, "name", "the results"), "record"
        self._truth = truth
        self.originals: dict[int, Record] = {}
        """Copies of a caller's dicts, from before they were completed."""
        self._areas_are_edits = False
        """True if none came with an 'area', so that any is the caller's later edit."""
        if isinstance(given, list):
            # The caller may go on to reuse their list.
            self.given, images, has_area = _core.survey_results(given)
            self._areas_are_edits = not has_area
            if None not in images[1]:
                self.images = Ids(*images)

    def _read(self, records: list[Record], iou_type: str = "bbox") -> Table:
        return coco.parse_records(coco.Records(self.name, self.noun, records), iou_type).table

    @once
    def parsed(self) -> Table:
        if isinstance(self.given, coco.FileRecords):
            return self.given.parsed().table
        return self._read(self.given) if self.is_list else self.given

    @once
    def table(self) -> Table:
        return coco.as_results(self.parsed)

    def classes(self, rows: Array | None = None) -> Ids:
        if not self.is_list:
            return super().classes(rows)
        # They are read afresh, since the caller can still edit them.
        records = self.given if rows is None else self.as_given(rows.tolist())
        return Ids(*_core.record_ids(records, "category_id"))

    def rows_of(self, ids: Iterable[Any]) -> Sequence[int]:
        rows, count = [], len(self.given)
        for id_ in ids:
            if not isinstance(id_, numbers.Real) or id_ % 1 or not 1 <= float(id_) <= count:
                raise KeyError(id_)
            rows.append(int(float(id_)) - 1)
        return rows

    def ids_as_given(self, rows: Sequence[int]) -> list[Any]:
        return [row + 1 for row in rows]

    def as_given(self, rows: Sequence[int]) -> list[Record]:
        if self.is_list:
            records = map(self.given.__getitem__, rows)
            return list(map(self.originals.get, rows, records) if self.originals else records)
        if isinstance(self.given, Table):
            return records_of_array(self.given.take(np.array(rows, np.intp)))
        return super().as_given(rows)

    def build(self, rows: Sequence[int]) -> list[Record]:
        records = [self.given[row] for row in rows] if self.is_list else self.as_given(rows)
        for row, record in zip(rows, records, strict=True) if self.is_list else ():
            self.originals.setdefault(row, dict(record))
        by_id = {row + 1: record for row, record in zip(rows, records, strict=True)}
        if boxless := _complete_boxes(by_id) if self._first_has_box else by_id:
            self._complete_outlines(boxless)
        for row in rows if self._areas_are_edits else ():
            if "area" in self.originals[row]:
                self.given[row]["area"] = self.originals[row]["area"]
        return records

    def first(self) -> Record:
        return self.as_given([0])[0] if len(self.given) else {}

    @once
    def _first_has_box(self) -> bool:
        return _has_box(self.first())

    def _complete_outlines(self, records: Mapping[int, Record]) -> None:
        """From each one's mask or pose. `records` are by the id that they are to get."""
        keys = "image_id", "segmentation", "keypoints"
        geometry = [{key: each.get(key) for key in keys} for each in records.values()]
        table = self._read(geometry)
        sizes = image_sizes(self._truth, table.image.values)
        table = with_outlines(table, lambda rows: sizes[table.image.codes[rows]], thread_count())
        for row, (number, record) in enumerate(records.items()):
            if not table.flags[row] & _core.HAS_BOX:
                record["id"] = number
                continue
            box, area = table.boxes[row].copy(), table.areas[row]
            if "segmentation" in record:
                record["area"] = np.uint32(area) if area < 2**32 else np.int64(area)
                record["bbox"] = record["bbox"] if _has_box(record) else box
                record |= {"id": number, "iscrowd": 0}
            else:
                record |= {"area": area, "id": number, "bbox": box.tolist()}

    def columns(self, rows: Array | None, edited: dict[int, Record], iou_type: str) -> Table:
        if not self.is_list and not edited:
            return super().columns(rows, edited, iou_type)
        if rows is None and not self.originals and not edited:
            read = self._read(self.given, iou_type)
            table = coco.as_results(read)
        else:
            read = self._parse(rows, edited, iou_type)
            table = replace(coco.as_results(read), box_gives_area=self._first_has_box)
        # As in pycocotools, 'area' counts where it was edited after loadRes.
        is_own = read.flags & _core.HAS_AREA * self._areas_are_edits > 0
        if edited and isinstance(read.origin, Picked):
            is_own |= np.isin(read.origin.rows, list(edited))
        if not is_own.any():
            return table
        return replace(table, flags=np.where(is_own, read.flags, table.flags), areas=read.areas)


def _has_box(record: Record) -> bool:
    box = record.get("bbox")
    return box is not None and hasattr(box, "__len__") and len(box) > 0


def _complete_boxes(records: Mapping[int, Record]) -> dict[int, Record]:
    """Returns those that turn out to have no usable box."""
    boxless = {}
    for number, record in records.items():
        try:
            box = record["bbox"][:4]
            left, top, width, height = map(float, box) if str in map(type, box) else box
            area, right, bottom = width * height, left + width, top + height
            if not (width >= 0 and height >= 0 and math.isfinite(area + right + bottom)):
                area = 0  # a broken box
        except (KeyError, IndexError, TypeError, ValueError):
            boxless[number] = record
            continue
        if "segmentation" not in record:
            corners = left, top, left, bottom, right, bottom, right, top
            record["segmentation"] = [BoxOutline(corners)]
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
