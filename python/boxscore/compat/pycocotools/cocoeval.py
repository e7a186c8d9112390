"""pycocotools.cocoeval"""

import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arguments import choice
from boxscore.compat.base import accumulation, cells, selection
from boxscore.compat.base.records import Matched
from boxscore.compat.base.views import View, is_overridden, is_untouched, is_view
from boxscore.compat.pycocotools import mask as maskUtils
from boxscore.compat.pycocotools.params import Params as Params
from boxscore.compat.pycocotools.params import (
    as_numpy_scalars,
    parameters_of,
    plain_ids,
    snapshot,
    to_protocol,
    usual_protocol,
)
from boxscore.engine import checks, summary
from boxscore.engine.matches import Matches
from boxscore.engine.scene import match, prepare
from boxscore.engine.tables import Record, in_order
from boxscore.errors import InputError
from boxscore.geometries import GEOMETRIES
from boxscore.result import Result
from boxscore.runtime import collector_paused, thread_count

_VIEWS = ("_gts", "_dts", "ious", "evalImgs")
_MASK_IOU = maskUtils.iou


class COCOeval:
    """evaluate(), accumulate() and summarize(), with everything that clients reach into.

    evaluate() runs in C++ from start to end, and the per-cell views are built if they are read.
    If a step is overridden, it calls each step for each cell, as pycocotools does.
    """

    _gts: Any = View()
    _dts: Any = View()
    ious: Any = View()
    evalImgs: Any = View()
    _source: cells.Evaluation | None = None

    def __init__(self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm") -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params: Any = Params(iouType=iouType)
        self._paramsEval: Any = {}
        self._gts, self._dts, self.evalImgs = (defaultdict(list) for _ in range(3))
        self.ious = {}
        self.eval: dict[str, Any] = {}
        self.stats: Any = []
        if cocoGt is not None:
            self.params.imgIds = in_order(cocoGt.getImgIds())
            self.params.catIds = in_order(cocoGt.getCatIds())

    def evaluate(self) -> None:
        start = time.time()
        print("Running per image evaluation...")
        params = self.params
        if params.useSegm is not None:
            params.iouType = "segm" if params.useSegm == 1 else "bbox"
            print(f"useSegm (deprecated) is not None. Running {params.iouType} evaluation")
        print(f"Evaluate annotation type *{params.iouType}*")
        image_ids = in_order(dict.fromkeys(plain_ids(params.imgIds)))
        params.imgIds = as_numpy_scalars(image_ids)
        if params.useCats:
            params.catIds = as_numpy_scalars(in_order(set(plain_ids(params.catIds))))
        params.maxDets = sorted(params.maxDets)

        if self._is_customised():
            self._evaluate_each_cell()
        else:
            self._show(self._match(self._scope(image_ids)), _VIEWS)
        self._paramsEval = snapshot(self.params)
        print(f"DONE (t={time.time() - start:0.2f}s).")

    def _is_customised(self) -> bool:
        poses = self.params.iouType == "keypoints"
        steps = "_prepare", "computeOks" if poses else "computeIoU", "evaluateImg"
        return (
            is_overridden(self, _METHODS, *steps)
            or not all(is_view(self, name) for name in _VIEWS)
            or (maskUtils.iou is not _MASK_IOU and not poses)
        )

    def _scope(self, image_ids: list[Any]) -> selection.Scope:
        class_ids = list(dict.fromkeys(self._class_ids()))
        return selection.Scope(
            self.cocoGt, self.cocoDt, image_ids, class_ids, bool(self.params.useCats)
        )

    def _class_ids(self) -> list[Any]:
        class_ids = plain_ids(self.params.catIds)
        # Without categories, accumulate() leaves [-1] in their place.
        if not self.params.useCats and class_ids == [-1]:
            return in_order(self.cocoGt.getCatIds())
        return class_ids

    def _match(self, scope: selection.Scope, tolerated: Any = None) -> cells.Evaluation:
        threads, protocol = thread_count(), to_protocol(self.params)
        choice("params.iouType", protocol.iou_type, GEOMETRIES)
        scene, ids = selection.build_scene(scope, protocol)
        scene = prepare(scene, threads)
        matches = match(scene, threads, tolerated)
        checks.announce(matches.notices)
        return cells.Evaluation(scope, Matched(snapshot(self.params), scene, matches, ids))

    def _show(self, evaluation: cells.Evaluation, views: Sequence[str]) -> None:
        if is_untouched(self, "ious") and "ious" not in views:
            self.ious = self.ious  # they are the last evaluation's, until the caller sets them
        self._source, self.eval = evaluation, {}
        for name in views:
            self.__dict__.pop(name, None)

    def _evaluate_each_cell(self) -> None:
        self._prepare()
        params = self.params
        class_ids = params.catIds if params.useCats else [-1]
        overlap = self.computeOks if params.iouType == "keypoints" else self.computeIoU
        with collector_paused():
            self.ious = {
                (image, id_): overlap(image, id_) for image in params.imgIds for id_ in class_ids
            }
            self.evalImgs = [
                self.evaluateImg(image, id_, size_range, params.maxDets[-1])
                for id_ in class_ids
                for size_range in params.areaRng
                for image in params.imgIds
            ]

    def _prepare(self) -> None:
        """Fills _gts and _dts with the annotation dicts of each (image id, category id)."""
        scope = self._scope(list(dict.fromkeys(plain_ids(self.params.imgIds))))
        iou_type = self.params.iouType
        unusual: list[str] = []

        def tolerated(fault: str) -> bool:
            # A subclass may have a use for unusual geometry; computeIoU refuses it if not.
            unusual.append(fault)
            return fault != "no_score"

        evaluation = self._match(scope, tolerated) if iou_type in GEOMETRIES else None
        if evaluation and not unusual and not self._is_customised():
            self._show(evaluation, ("_gts", "_dts"))
        else:
            self._gts = cells.group_truth(scope, iou_type)
            self._dts = cells.group_by_cell(self.cocoDt, scope, iou_type)
        self.evalImgs, self.eval = defaultdict(list), {}

    def _cell(self, image: Any, category: Any) -> tuple[Sequence[Record], Sequence[Record]]:
        if self.params.useCats:
            return self._gts.get((image, category), ()), self._dts.get((image, category), ())
        keys = [(image, each) for each in self._class_ids()]
        truth = [each for key in keys for each in self._gts.get(key, ())]
        return truth, [each for key in keys for each in self._dts.get(key, ())]

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        """One cell's detections, best first, against its ground truth; [] if it lacks either."""
        iou_type = self.params.iouType
        if iou_type not in ("bbox", "segm", "boundary"):
            raise InputError(f"computeIoU is for bbox, segm and boundary, not {iou_type!r}")
        return self._overlaps(imgId, catId, iou_type)

    def computeOks(self, imgId: Any, catId: Any) -> Any:
        """As computeIoU, with object keypoint similarity."""
        return self._overlaps(imgId, catId, "keypoints")

    def _overlaps(self, image: Any, category: Any, iou_type: str) -> Any:
        params, source, patched = self.params, self._source, maskUtils.iou is not _MASK_IOU
        if source is not None and ("_gts" in self.__dict__ or "_dts" in self.__dict__ or patched):
            source = None
        matrix = None
        if source is not None and params.useCats and source.scope.by_class:
            matrix = source.overlaps.get((image, category))
            if matrix is None:
                return []
        cap, sigmas = params.maxDets[-1], parameters_of(params, iou_type)
        if source is not None and matrix is not None:
            used = source.matched.scene.protocol
            if (iou_type, cap, sigmas) == (used.iou_type, used.cell_cap, used.parameters):
                return matrix.copy("F")

        truth, detections = self._cell(image, category)
        if not truth or not detections:
            return []
        if sigmas or not patched:
            return cells.cell_overlaps(truth, detections, cap, iou_type, sigmas)
        key = "bbox" if iou_type == "bbox" else "segmentation"
        ranked = [each[key] for each in _core.best_first(detections, cap)]
        crowds = [int(each.get("iscrowd", 0)) for each in truth]
        return maskUtils.iou(ranked, [each[key] for each in truth], crowds)

    def evaluateImg(self, imgId: Any, catId: Any, aRng: Any, maxDet: int) -> Record | None:
        """Matches one cell in one size range, by its matrix in `ious`; None if it is empty."""
        key, params, source = (imgId, catId), self.params, self._source
        # The engine's matches stand until someone has had _gts or _dts to edit.
        if "_gts" in self.__dict__ or "_dts" in self.__dict__ or not params.useCats:
            source = None
        if source is not None and key not in source.places:
            return None  # most cells are empty, so this comes before anything else
        setting = np.asarray(params.iouThrs, float).tobytes(), aRng[0], aRng[1], maxDet
        if source is not None and (known := source.record_of(key, setting, self.ious)) is not None:
            return known

        truth, detections = self._cell(imgId, catId)
        if not truth and not detections:
            return None
        overlaps = self.ious[key] if truth and detections else ()
        return cells.match_cell(truth, detections, overlaps, key, aRng, setting)

    def _evaluated(self) -> tuple[Matches | list[Any], Any]:
        """The engine's matches or else the entries of evalImgs, and the params that they cover."""
        if self._source and is_untouched(self, "evalImgs"):
            return self._source.matched.matches, self._source.matched.params
        if not self._paramsEval:
            raise InputError("Please run evaluate() first")
        return accumulation.read_records(self.evalImgs, self._paramsEval), self._paramsEval

    def accumulate(self, p: Any = None) -> None:
        """Fills `eval` with precision, recall and scores, for `p` or else for `params`."""
        print("Accumulating evaluation results...")
        start = time.time()
        params = self.params if p is None else p
        accumulator = accumulation.accumulator_of(*self._evaluated(), params)
        curves = accumulator(False)
        if not params.useCats:
            params.catIds = [-1]
        accumulated = accumulation.Accumulated(
            params=params,
            counts=list(curves.precision.shape),
            date=time.strftime("%Y-%m-%d %H:%M:%S"),
            precision=curves.precision,
            recall=curves.recall,
        )
        accumulated.owner, self.eval = accumulator, accumulated
        print(f"DONE (t={time.time() - start:0.2f}s).")

    def _summary(self) -> tuple[list[float], list[str]]:
        if not self.eval:
            raise InputError("Please run accumulate() first")
        params = self.eval.get("params")
        protocol = to_protocol(params if hasattr(params, "areaRngLbl") else self.params)
        precision, recall = (np.asarray(self.eval[key]) for key in ("precision", "recall"))
        averages = summary.Summary.of_arrays(protocol, precision, recall)
        thresholds = protocol.iou_thresholds
        values, lines = [], []
        for each in summary.pycocotools_statistics(
            usual_protocol(protocol.iou_type), protocol.caps
        ):
            mean = averages.mean(each)
            values.append(-1.0 if mean is None else mean)
            title = (
                "Average Recall     (AR)" if each.measure == "recall" else "Average Precision  (AP)"
            )
            iou = f"{each.iou:.2f}" if each.iou else f"{thresholds[0]:.2f}:{thresholds[-1]:.2f}"
            setting = f"IoU={iou:<9} | area={each.size:>6} | maxDets={each.cap:>3}"
            lines.append(f" {title} @[ {setting} ] = {values[-1]:.3f}")
        return values, lines

    def summarize(self) -> None:
        """Prints the summary and puts its numbers in `stats`, with -1 where one is undefined."""
        values, lines = self._summary()
        for line in lines:
            print(line)
        self.stats = np.array(values)

    def __str__(self) -> str:
        return "\n".join(self._summary()[1]) if self.eval else repr(self)

    def to_result(self) -> Result:
        """After evaluate(): the same evaluation as a boxscore Result, for its analyses."""
        (source, evaluated), threads = self._evaluated(), thread_count()
        names = {id_: each["name"] for id_, each in self.cocoGt.cats.items() if "name" in each}
        if self._source and source is self._source.matched.matches:
            scene = replace(self._source.matched.scene, class_names=names)
            return Result.of_scene(scene, self._source.matched.matches, threads)
        return Result(
            to_protocol(evaluated), accumulation.as_matches(source, evaluated), threads, names
        )


_METHODS = dict(vars(COCOeval))
