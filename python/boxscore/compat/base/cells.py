"""pycocotools' views of an evaluation cell by cell: _gts, _dts, ious and evalImgs."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from boxscore import _core, stored
from boxscore.arguments import fractions
from boxscore.compat.base.records import CellRecord, Matched
from boxscore.compat.base.selection import NAMES, Indexed, Scope, as_rle, has_masks
from boxscore.compat.base.views import UNREAD
from boxscore.compat.pycocotools.params import parameters_of
from boxscore.engine.rules import NO_CAP, Protocol
from boxscore.engine.scene import Scene, Side, match, prepare
from boxscore.engine.tables import Array, Record
from boxscore.formats import coco
from boxscore.runtime import collector_paused, once

ByCell = defaultdict[tuple[Any, Any], list[Record]]


@dataclass(eq=False, repr=False)
class Evaluation:
    """The source of an evaluator's views, and of quick answers for clients that go cell by cell."""

    scope: Scope
    matched: Matched
    refusal: str | None = None
    """Why the core cannot measure some geometry, which a subclass may have a use for."""

    def __getstate__(self) -> dict[str, Any]:
        found = self.matched
        matched = found.params, found.scene, found.matches, found.annotation_ids()
        return stored.pack(scope=tuple(self.scope), matched=matched, refusal=self.refusal)

    def __setstate__(self, state: dict[str, Any]) -> None:
        values = stored.unpack(state)
        params, scene, matches, ids = values["matched"]
        self.scope, self.refusal = Scope(*values["scope"]), values["refusal"]
        self.matched = Matched(params, scene, matches, ids.copy)

    @once
    def tables(self) -> list[ByCell]:
        """Each cell's annotations, with the area and the 'ignore' that the core gives them."""
        protocol = replace(self.matched.scene.protocol, caps=(NO_CAP,))
        scene, chosen = self.scope.select(protocol)
        scene, tables = self.scope.prepared(scene), []
        owners, sides = self.scope[:2], (scene.truth, scene.detections)
        for owner, side, source, measures in zip(
            owners, sides, chosen, _core.measure_rows(scene), strict=True
        ):
            rows, table = np.sort(np.fromiter(measures, np.intp)), side.table
            rows = rows[np.argsort(side.image.at(rows), kind="stable")]
            images, classes = (
                map(ids.values.__getitem__, ids.codes[rows].tolist())
                for ids in (table.image, table.cls)
            )
            records, cells = source.records(table.source_row(rows)), defaultdict(list)
            is_truth, masks = side is scene.truth, has_masks(protocol)
            for row, image, cls, record in zip(
                rows.tolist(), images, classes, records, strict=True
            ):
                area, ignored, broken = measures[row]
                # What would mislead a later evaluation is written into a copy.
                keeps_area = broken and self.refusal and "area" in record
                if record.get("area") != area and not keeps_area:
                    record = record | {"area": area}
                if masks and (rle := as_rle(owner, record)) is not record.get("segmentation"):
                    record = record if is_truth else dict(record)
                    record["segmentation"] = rle
                if is_truth:
                    stated = record.get("iscrowd") == 1 or record.get("num_keypoints") == 0
                    is_harmless = stated if ignored else not record.get("ignore")
                    record = record if is_harmless else dict(record)
                    record["ignore"] = ignored
                cells[image, cls].append(record)
            tables.append(cells)
        return tables

    @property
    def _gts(self) -> ByCell:
        return self.tables[0]

    @property
    def _dts(self) -> ByCell:
        return self.tables[1]

    @once
    def ious(self) -> dict[tuple[Any, Any], Any]:
        found = _core.scene_overlaps(self.matched.scene)
        return overlaps_by_cell(self.matched.params.imgIds, self.matched.class_ids(), found)

    @once
    def evalImgs(self) -> list[Record | None]:
        return self.matched.records()

    @once
    def places(self) -> dict[tuple[Any, Any], int]:
        """For each occupied (image id, category id), where in evalImgs its first entry is."""
        scene = self.matched.scene
        images, classes = scene.image_ids, scene.class_ids
        block = len(scene.protocol.size_ranges) * len(images)
        return {
            (images[at % block], classes[at // block]): at
            for at in self.matched.first_places.tolist()
        }

    @once
    def overlaps(self) -> dict[tuple[Any, Any], Array]:
        """The matrices of the cells with both sides; never handed out, so never edited."""
        scene = self.matched.scene
        found = _core.scene_overlaps(scene)
        return {(scene.image_ids[i], scene.class_ids[k]): matrix for i, k, matrix in found}

    @once
    def offsets(self) -> dict[tuple[Any, ...], int]:
        """For each setting of evaluateImg that was matched, how far along evalImgs it lies."""
        protocol, images = self.matched.scene.protocol, len(self.matched.scene.image_ids)
        thresholds = np.array(protocol.iou_thresholds).tobytes()
        ranges = enumerate(protocol.size_ranges)
        return {(thresholds, *bounds, protocol.cell_cap): at * images for at, bounds in ranges}

    @once
    def overlap_setting(self) -> tuple[Any, ...]:
        return self.setting_of(self.matched.params)

    def setting_of(self, params: Any) -> tuple[Any, ...]:
        """All that overlaps depend on."""
        iou_type = self.matched.scene.protocol.iou_type
        return params.iouType, params.maxDets[-1], params.useCats, parameters_of(params, iou_type)

    def record_of(
        self, cell: tuple[Any, Any], setting: tuple[Any, ...], ious: Any
    ) -> Record | None:
        """An occupied cell's entry, if it was matched with this setting and these overlaps."""
        offset, own = self.offsets.get(setting), self.overlaps.get(cell)
        if offset is None:
            return None
        if own is not None:
            given = ious[cell]
            if type(given) is not np.ndarray or given.tobytes("F") != own.tobytes("F"):
                return None
        record = CellRecord(UNREAD)
        record.owner, record.place = self.matched, self.places[cell] + offset
        return record


def overlaps_by_cell(
    image_ids: Sequence[Any], class_ids: Sequence[Any], found: Sequence[tuple[int, int, Any]]
) -> dict[tuple[Any, Any], Any]:
    """With [] for each cell that lacks ground truth or detections."""
    keys = itertools.product(image_ids, class_ids)
    with collector_paused():
        cells: dict[tuple[Any, Any], Any] = {key: [] for key in keys}
    for image, category, matrix in found:
        cells[image_ids[image], class_ids[category]] = matrix
    return cells


def cell_overlaps(truth: Sequence[Record], detections: Sequence[Record], protocol: Protocol) -> Any:
    """The matrix of one cell's dicts; [] if it lacks either side."""
    name, cap = protocol.similarity or protocol.iou_type, protocol.cell_cap
    if not protocol.steps:
        matrix = _core.cell_overlaps(truth, detections, cap, name, protocol.parameters)
        if matrix is not None:
            return matrix if matrix.size else []
    # Geometry that needs completing or judging takes the long way, as a scene.
    sides = []
    for name, records in zip(NAMES, (truth, detections), strict=True):
        table = coco.parse_records(Indexed(name, "annotation", records), protocol.iou_type).table
        image, cls = (np.zeros(len(ids.values), np.int32) for ids in (table.image, table.cls))
        sides.append(Side.of(table, image, cls))
    plain = replace(protocol.without_parts(), only_listed_classes=False, min_score=None)
    scene = prepare(Scene(plain, sides[0], sides[1], [0], [0]), 1)
    match(scene, 1)
    return next((matrix for *_, matrix in _core.scene_overlaps(scene)), [])


@lru_cache
def recorder(thresholds: bytes, low: float, high: float, no_match: int) -> _core.CellRecorder:
    checked = fractions("params.iouThrs", np.frombuffer(thresholds))
    return _core.CellRecorder(checked, low, high, no_match)
