"""pycocotools' views of an evaluation cell by cell: _gts, _dts, ious and evalImgs."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arguments import fractions
from boxscore.compat.base import selection
from boxscore.compat.base.records import CellRecord, Matched
from boxscore.compat.base.selection import Scope
from boxscore.compat.pycocotools import mask
from boxscore.engine import checks
from boxscore.engine.tables import Array, Record
from boxscore.errors import InputError
from boxscore.formats import coco
from boxscore.geometries import GEOMETRIES
from boxscore.runtime import collector_paused

ByCell = defaultdict[tuple[Any, Any], list[Record]]


@dataclass(eq=False, repr=False)
class Evaluation:
    """The source of an evaluator's views, and of quick answers for clients that go cell by cell."""

    scope: Scope
    matched: Matched

    @cached_property
    def _gts(self) -> ByCell:
        return group_truth(self.scope, self.matched.scene.protocol.iou_type)

    @cached_property
    def _dts(self) -> ByCell:
        return group_by_cell(
            self.scope.detections, self.scope, self.matched.scene.protocol.iou_type
        )

    @cached_property
    def ious(self) -> dict[tuple[Any, Any], Any]:
        found = _core.scene_overlaps(self.matched.scene)
        return overlaps_by_cell(self.matched.params.imgIds, self.matched.class_ids(), found)

    @cached_property
    def evalImgs(self) -> list[Record | None]:
        return self.matched.records()

    @cached_property
    def places(self) -> dict[tuple[Any, Any], int]:
        """For each occupied (image id, category id), where in evalImgs its first entry is."""
        scene = self.matched.scene
        images, classes = scene.image_ids, scene.class_ids
        block = len(scene.protocol.size_ranges) * len(images)
        return {
            (images[at % block], classes[at // block]): at
            for at in self.matched.first_places.tolist()
        }

    @cached_property
    def overlaps(self) -> dict[tuple[Any, Any], Array]:
        """The matrices of the cells with both sides; never handed out, so never edited."""
        scene = self.matched.scene
        found = _core.scene_overlaps(scene)
        return {(scene.image_ids[i], scene.class_ids[k]): matrix for i, k, matrix in found}

    @cached_property
    def offsets(self) -> dict[tuple[Any, ...], int]:
        """For each setting of evaluateImg that was matched, how far along evalImgs it lies."""
        protocol, images = self.matched.scene.protocol, len(self.matched.scene.image_ids)
        thresholds = np.array(protocol.iou_thresholds).tobytes()
        ranges = enumerate(protocol.size_ranges)
        return {(thresholds, *bounds, protocol.cell_cap): at * images for at, bounds in ranges}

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
        record = CellRecord()
        record.owner, record.place = self.matched, self.places[cell] + offset
        return record


def overlaps_by_cell(
    image_ids: Sequence[Any], class_ids: Sequence[Any], found: Sequence[tuple[int, int, Any]]
) -> dict[tuple[Any, Any], Any]:
    """With [] for each cell that lacks ground truth or detections."""
    with collector_paused():
        cells: dict[tuple[Any, Any], Any] = {
            key: [] for key in itertools.product(image_ids, class_ids)
        }
    for image, category, matrix in found:
        cells[image_ids[image], class_ids[category]] = matrix
    return cells


def group_by_cell(owner: Any, scope: Scope, iou_type: str) -> ByCell:
    cells: ByCell = defaultdict(list)
    wanted = set(scope.class_ids)
    with collector_paused():
        for annotation in selection.annotations_of(owner, scope):
            image, category = annotation["image_id"], annotation["category_id"]
            if type(image) is not int or type(category) is not int:  # a tensor hashes by identity
                image, category = (
                    each.item() if hasattr(each, "item") else each for each in (image, category)
                )
            if scope.by_class and category not in wanted:
                continue
            if owner is scope.detections and _is_broken(annotation, iou_type):
                annotation["area"] = 0
            elif iou_type in ("segm", "boundary"):
                annotation["segmentation"] = owner.annToRLE(annotation)
            if annotation.get("area") is None:
                annotation["area"] = _area(annotation, iou_type)
            cells[image, category].append(annotation)
    return cells


def group_truth(scope: Scope, iou_type: str) -> ByCell:
    """As group_by_cell, and sets each annotation's 'ignore'."""
    cells = group_by_cell(scope.truth, scope, iou_type)
    for annotation in itertools.chain.from_iterable(cells.values()):
        crowd = annotation.get("iscrowd") or 0
        annotation["ignore"] = (
            int(crowd.lower() in ("1", "true")) if isinstance(crowd, str) else crowd
        )
        if iou_type == "keypoints":
            labelled = annotation.get("num_keypoints")
            if labelled is None:
                labelled = np.count_nonzero(np.ravel(annotation.get("keypoints", ()))[2::3] > 0)
            annotation["ignore"] = labelled == 0 or annotation["ignore"]
    return cells


def _is_broken(detection: Record, iou_type: str) -> bool:
    """Whether its pose or polygons hold NaN or infinity."""
    shape = detection.get("segmentation")
    if iou_type in ("segm", "boundary") and isinstance(shape, list):
        return not all(np.isfinite(part).all() for part in shape)
    return iou_type == "keypoints" and not np.isfinite(detection.get("keypoints", ())).all()


def _area(annotation: Record, iou_type: str) -> Any:
    if iou_type in ("segm", "boundary"):
        return mask.area(annotation["segmentation"])
    box = annotation.get("bbox")
    return float(box[2]) * float(box[3]) if box is not None and len(box) >= 4 else 0


def cell_overlaps(
    truth: Sequence[Record],
    detections: Sequence[Record],
    cap: int,
    iou_type: str,
    sigmas: Sequence[float],
) -> Array:
    matrix, truth_findings, findings = _core.cell_overlaps(truth, detections, cap, iou_type, sigmas)
    if truth_findings or findings:
        # _prepare has given the warnings, so only errors matter here.
        ranked = _core.best_first(detections, cap)
        for name, found, annotations in (
            ("the ground truth", truth_findings, truth),
            ("the results", findings, ranked),
        ):
            table = coco.parse_records(
                selection.Chosen(name, "annotation", annotations), iou_type
            ).table
            checks.judge(found, table, GEOMETRIES[iou_type], sigmas, is_truth=annotations is truth)
    return matrix


# A recorder is taken out while in use, so threads never share one.
_recorders: dict[tuple[Any, ...], _core.DictRecorder] = {}


def match_cell(
    truth: Sequence[Record],
    detections: Sequence[Record],
    overlaps: Any,
    cell: tuple[Any, Any],
    size_range: Any,
    setting: tuple[Any, ...],
) -> Record:
    """An entry of evalImgs. `setting` is the thresholds as bytes, both size bounds and the cap."""
    thresholds, low, high, cap = setting
    recorder = _recorders.pop(setting, None)
    if recorder is None:
        if len(_recorders) > 64:
            _recorders.clear()
        recorder = _core.DictRecorder(
            fractions("params.iouThrs", np.frombuffer(thresholds)), low, high
        )
    try:
        record = recorder.record(truth, detections, overlaps, *cell, size_range, cap)
    except _core.ReadError as error:
        raise InputError(f"ious[{cell[0]}, {cell[1]}]: {error}") from None
    _recorders[setting] = recorder
    return record
