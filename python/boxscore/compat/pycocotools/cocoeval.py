"""pycocotools.cocoeval"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from boxscore import _core, stored
from boxscore.arguments import choice
from boxscore.compat.base import accumulation, cells
from boxscore.compat.base.records import Matched
from boxscore.compat.base.selection import Scope, has_masks
from boxscore.compat.base.stores import image_sizes
from boxscore.compat.base.views import HasViews, View, is_overridden, is_untouched, is_view, stock
from boxscore.compat.pycocotools import mask as maskUtils
from boxscore.compat.pycocotools.params import Params as Params
from boxscore.compat.pycocotools.params import (
    SavedParams,
    as_numpy_scalars,
    has_sigmas,
    no_match_mark,
    plain_ids,
    snapshot,
    to_protocol,
    usual_protocol,
)
from boxscore.engine import checks, coverage, misread, summary
from boxscore.engine.matches import Matches
from boxscore.engine.rules import Protocol, Statistic
from boxscore.engine.scene import Scene, match
from boxscore.engine.tables import Places, Record, in_order
from boxscore.errors import InputError
from boxscore.geometries import GEOMETRIES
from boxscore.result import Result
from boxscore.runtime import thread_count

_VIEWS = ("_gts", "_dts", "ious", "evalImgs")
_MASK_IOU, _IOU_KEYS = maskUtils.iou, ("bbox", "segmentation")


@lru_cache
def _usual_statistics(iou_type: str, caps: tuple[int, ...]) -> list[Statistic]:
    return summary.pycocotools_statistics(usual_protocol(iou_type), caps)


@stock
class COCOeval(HasViews):
    """evaluate(), accumulate() and summarize(), with everything that clients reach into.

    evaluate() runs in C++ from start to end, and the per-cell views are built if they are read.
    If a step is overridden, it calls each step for each cell, as pycocotools does.
    Private names are long here, so that those of a subclass do not clash with them.
    """

    __module__ = "boxscore"
    _gts: Any = View()
    _dts: Any = View()
    ious: Any = View()
    evalImgs: Any = View()
    _source: cells.Evaluation | None = None
    _misread_samples: tuple[misread.Sample, ...] = ()
    _stats_format = ".3f"

    def __init__(self, cocoGt: Any = None, cocoDt: Any = None, iouType: str = "segm") -> None:
        self.cocoGt, self.cocoDt = cocoGt, cocoDt
        self.params: Any = self._new_params(iouType)
        self._paramsEval: Any = {}
        self._gts, self._dts, self.evalImgs = (defaultdict(list) for _ in range(3))
        self.ious = {}
        self.eval: dict[str, Any] = {}
        self.stats: Any = []
        if cocoGt is not None:
            self.params.imgIds = in_order(cocoGt.getImgIds())
            self.params.catIds = in_order(cocoGt.getCatIds())

    def _say(self, text: object) -> None:
        print(text)

    def _new_params(self, iouType: str) -> Any:
        return Params(iouType=iouType)

    def _protocol_of_params(self, params: Any) -> Protocol:
        return to_protocol(params)

    def evaluate(self) -> None:
        start = time.time()
        self._say("Running per image evaluation...")
        params = self.params
        if params.useSegm is not None:
            params.iouType = "segm" if params.useSegm == 1 else "bbox"
            self._say(f"useSegm (deprecated) is not None. Running {params.iouType} evaluation")
        self._say(f"Evaluate annotation type *{params.iouType}*")
        image_ids = in_order(Places(plain_ids(params.imgIds)))
        params.imgIds = as_numpy_scalars(image_ids)
        if params.useCats:
            params.catIds = as_numpy_scalars(in_order(set(plain_ids(params.catIds))))
        params.maxDets = sorted(params.maxDets)

        protocol = self._protocol_of_params(params)
        overlap = "computeOks" if has_sigmas(protocol) else "computeIoU"
        if is_overridden(self, overlap, "evaluateImg") or self._steps_need_dicts():
            self._evaluate_each_cell(overlap)
        else:
            self._show_views_of(self._match_in_the_core(image_ids, protocol), _VIEWS)
        self._paramsEval = snapshot(self.params)
        self._say(f"DONE (t={time.time() - start:0.2f}s).")

    def _steps_need_dicts(self) -> bool:
        return (
            is_overridden(self, "_prepare")
            or not all(is_view(self, name) for name in _VIEWS)
            or maskUtils.iou is not _MASK_IOU
        )

    def _classes_to_evaluate(self) -> list[Any]:
        class_ids = plain_ids(self.params.catIds)
        # Without categories, accumulate() leaves [-1] in their place.
        if not self.params.useCats and class_ids == [-1]:
            return in_order(self.cocoGt.getCatIds())
        return class_ids

    def _match_in_the_core(
        self,
        image_ids: list[Any],
        protocol: Protocol,
        tolerated: Callable[[str], bool] | None = None,
    ) -> cells.Evaluation:
        choice("params.iouType", protocol.iou_type, GEOMETRIES)
        class_ids = list(dict.fromkeys(self._classes_to_evaluate()))
        scope = Scope(self.cocoGt, self.cocoDt, image_ids, class_ids, bool(self.params.useCats))
        given, chosen = scope.select(protocol)
        scene = scope.prepared(given)
        matches = match(scene, thread_count(), tolerated)
        if tolerated is None:
            self._look_for_misreading(given)
        checks.announce(matches.notices)

        def ids() -> list[list[Any]]:
            sides = zip(chosen, (scene.truth.table, scene.detections.table), strict=True)
            return [each.ids(table.source_row(np.arange(len(table)))) for each, table in sides]

        return cells.Evaluation(scope, Matched(snapshot(self.params), scene, matches, ids))

    def _look_for_misreading(self, scene: Scene | None = None) -> None:
        """Batches are sampled as they come, and judged together when they are accumulated."""
        samples, self._misread_samples = self._misread_samples, ()
        if scene is not None and len(scene.image_ids) < len(getattr(self.cocoGt, "imgs", ())):
            earlier = samples if len(samples) < 32 else (misread.merge(samples),)
            sample = misread.draw(scene, earlier[0].ceiling if earlier else 1.0)
            self._misread_samples = (*earlier, sample) if len(sample.keys) else earlier
        elif scene is not None or samples:
            if scene is not None and not len(scene.image_sizes):
                sizes = image_sizes(self.cocoGt, scene.image_ids)
                scene = replace(scene, image_sizes=sizes)
            classes = plain_ids(self.params.catIds) if self.params.useCats else ()
            listed = getattr(self.cocoGt, "cats", None)
            given = scene or misread.merge(samples)
            misread.check(given, misread.Interface(), classes, listed, thread_count())

    def _show_views_of(self, evaluation: cells.Evaluation, views: Sequence[str]) -> None:
        if is_untouched(self, "ious") and "ious" not in views:
            self.ious = self.ious  # they are the last evaluation's, until the caller sets them
        self._source, self.eval = evaluation, {}
        for name in views:
            self.__dict__.pop(name, None)

    def _evaluate_each_cell(self, overlap_name: str) -> None:
        self._prepare()
        params, overlap = self.params, getattr(self, overlap_name)
        class_ids = params.catIds if params.useCats else [-1]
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
        image_ids = list(dict.fromkeys(plain_ids(self.params.imgIds)))
        protocol = self._protocol_of_params(self.params)
        try:
            evaluation = self._match_in_the_core(image_ids, protocol)
        except misread.MisreadError:
            raise
        except InputError as refusal:
            # A subclass may have a use for unusual boxes or points. If not, computeIoU raises.
            if protocol.iou_type not in GEOMETRIES:
                protocol = replace(protocol, iou_type="bbox")
            unusual = {"bad_box", *(() if has_masks(protocol) else protocol.geometry.errors)}
            try:
                evaluation = self._match_in_the_core(image_ids, protocol, unusual.__contains__)
            except InputError:
                raise refusal from None
            evaluation.refusal = str(refusal)
        self._show_views_of(evaluation, ("_gts", "_dts"))
        if evaluation.refusal or self._steps_need_dicts():
            self._gts, self._dts = evaluation.tables
        self.evalImgs = defaultdict(list)

    def _dicts_of_cell(self, image: Any, category: Any) -> tuple[Any, Any]:
        if self.params.useCats:
            return self._gts.get((image, category), ()), self._dts.get((image, category), ())
        keys = [(image, each) for each in self._classes_to_evaluate()]
        truth = [each for key in keys for each in self._gts.get(key, ())]
        return truth, [each for key in keys for each in self._dts.get(key, ())]

    def computeIoU(self, imgId: Any, catId: Any) -> Any:
        """One cell's detections, best first, against its ground truth; [] if it lacks either."""
        params, source = self.params, self._source
        stands = "_gts" not in self.__dict__ and "_dts" not in self.__dict__
        if source is not None and stands and source.scope.by_class and params.useCats:
            matrix = source.overlaps.get((imgId, catId))
            if matrix is None:
                return []
            if source.setting_of(params) == source.overlap_setting:
                return matrix.copy("F")

        truth, detections = self._dicts_of_cell(imgId, catId)
        refusal = source and source.refusal
        if not (truth and detections) and not (refusal and (truth or detections)):
            return []
        if source and not refusal and source.setting_of(params) == source.overlap_setting:
            protocol = source.matched.scene.protocol
        else:
            protocol = self._protocol_of_params(params)
        key = GEOMETRIES[choice("params.iouType", protocol.iou_type, GEOMETRIES)].record_key
        if maskUtils.iou is not _MASK_IOU and key in _IOU_KEYS and not protocol.parameters:
            ranked = [each[key] for each in _core.best_first(detections, protocol.cell_cap)]
            crowds = [int(each.get("iscrowd", 0)) for each in truth]
            return maskUtils.iou(ranked, [each[key] for each in truth], crowds)
        try:
            return cells.cell_overlaps(truth, detections, protocol)
        except InputError as error:
            raise InputError(refusal or str(error)) from None

    computeOks = computeIoU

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

        truth, detections = self._dicts_of_cell(imgId, catId)
        if not truth and not detections:
            return None
        overlaps = self.ious[key] if truth and detections else ()
        recorder = cells.recorder(*setting[:3], no_match_mark(params))
        return recorder.record(truth, detections, overlaps, *key, aRng, maxDet)

    def _matches_and_params(self) -> tuple[list[Matches], Any]:
        """The engine's matches or else those of evalImgs, and the params that they cover."""
        if self._source and is_untouched(self, "evalImgs"):
            return [self._source.matched.matches], self._source.matched.params
        if not self._paramsEval:
            raise InputError("Please run evaluate() first")
        return accumulation.read_records(self.evalImgs, self._paramsEval), self._paramsEval

    def accumulate(self, p: Any = None) -> None:
        """Fills `eval` with precision, recall and scores, for `p` or else for `params`."""
        self._say("Accumulating evaluation results...")
        start = time.time()
        params = self.params if p is None else p
        parts, evaluated = self._matches_and_params()
        self._look_for_misreading()
        if self._covers_whole_truth(params):
            checks.announce(coverage.notices(parts[0]))
        curves = accumulation.curves_of(parts, evaluated, params, self._protocol_of_params)
        if not params.useCats:
            params.catIds = [-1]
        self.eval = {
            "params": SavedParams(params, are_own=p is None),
            "counts": list(curves.precision.shape),
            "date": time.strftime("%Y-%m-%d %H:%M:%S"),
            **curves._asdict(),
        }
        self._say(f"DONE (t={time.time() - start:0.2f}s).")

    def _covers_whole_truth(self, params: Any) -> bool:
        images, classes = (len(getattr(self.cocoGt, name, ())) for name in ("imgs", "cats"))
        return len(params.imgIds) >= images > 0 and (
            len(params.catIds) >= classes or not params.useCats
        )

    def _statistics_under(self, protocol: Protocol) -> list[Statistic]:
        return _usual_statistics(protocol.iou_type, protocol.caps)

    def _stats_and_lines(self) -> tuple[list[float], list[str]]:
        # The arrays go by `params` as they are now, unless they were accumulated for others.
        saved = self.eval.get("params")
        is_foreign = hasattr(saved, "areaRngLbl") and not getattr(saved, "are_own", False)
        protocol = self._protocol_of_params(saved if is_foreign else self.params)
        statistics, lines = self._statistics_under(protocol), []
        values = accumulation.means(self.eval, protocol, statistics)
        for each, value in zip(statistics, values, strict=True):
            setting = f"area={each.size:>6} | maxDets={each.cap:>3} "
            shown = format(value, self._stats_format)
            lines.append(accumulation.summary_line(each, protocol.iou_thresholds, setting, shown))
        return values, lines

    def summarize(self) -> None:
        """Prints the summary and puts its numbers in `stats`, with -1 where one is undefined."""
        values, lines = self._stats_and_lines()
        for line in lines:
            self._say(line)
        self.stats = np.array(values)

    def __str__(self) -> str:
        return "\n".join(self._stats_and_lines()[1]) if self.eval else repr(self)

    def to_result(self) -> Result:
        """After evaluate(): the same evaluation as a boxscore Result, for its analyses."""
        (parts, evaluated), threads = self._matches_and_params(), thread_count()
        names = {id_: each["name"] for id_, each in self.cocoGt.cats.items() if "name" in each}
        if self._source and parts[0] is self._source.matched.matches:
            scene = replace(self._source.matched.scene, class_names=names)
            return Result.of_scene(scene, parts[0], threads)
        return Result(
            self._protocol_of_params(evaluated), accumulation.as_one(parts), threads, names
        )

    def __getstate__(self) -> dict[str, Any]:
        left_out = "_source", "_misread_samples"
        attributes = {name: value for name, value in vars(self).items() if name not in left_out}
        source = [self._source.__getstate__()] if self._source else []
        return stored.pack(attributes=[attributes], source=source)

    def __setstate__(self, state: dict[str, Any]) -> None:
        values = stored.unpack(state) if stored.is_packed(state) else {"attributes": [state]}
        vars(self).update(*values["attributes"])
        for source in values.get("source", ()):
            self._source = object.__new__(cells.Evaluation)
            self._source.__setstate__(source)
