"""pycocotools' views of an evaluation cell by cell: _gts, _dts, ious and evalImgs."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from boxscore import _core, checks
from boxscore.compat import mask, selection
from boxscore.compat.selection import Scope
from boxscore.formats import coco
from boxscore.matches import Matches
from boxscore.runtime import collector_paused
from boxscore.scene import Scene
from boxscore.tables import Array, Record

ByCell = defaultdict[tuple[Any, Any], list[Record]]


@dataclass
class Evaluation:
    """What evaluate() found, and the source of the evaluator's views."""

    scope: Scope
    params: Any
    scene: Scene
    matches: Matches
    annotation_ids: list[Array]

    @cached_property
    def _gts(self) -> ByCell:
        return group_truth(self.scope, self.scene.protocol.iou_type)

    @cached_property
    def _dts(self) -> ByCell:
        return group_by_cell(self.scope.detections, self.scope, self.scene.protocol.iou_type)

    @cached_property
    def ious(self) -> dict[tuple[Any, Any], Any]:
        return overlaps_by_cell(
            self.params.imgIds, self._class_ids(), _core.scene_overlaps(self.scene)
        )

    @cached_property
    def evalImgs(self) -> list[Record | None]:
        scene, params = self.scene, self.params
        tables = scene.truth.table, scene.detections.table
        truth_ids, detection_ids = map(selection.annotation_ids, self.annotation_ids, tables)
        with collector_paused():
            return _core.scene_records(
                scene,
                truth_ids,
                detection_ids,
                list(params.imgIds),
                self._class_ids(),
                list(params.areaRng),
                params.maxDets[-1],
            )

    def _class_ids(self) -> list[Any]:
        return list(self.params.catIds) if self.scope.by_class else [-1]


def overlaps_by_cell(
    image_ids: Sequence[Any], class_ids: Sequence[Any], found: Sequence[tuple[int, int, Array]]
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
            if iou_type == "segm":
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


def _area(annotation: Record, iou_type: str) -> Any:
    if iou_type == "segm":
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
            checks.judge(found, table, is_truth=annotations is truth, points=len(sigmas))
    return matrix
