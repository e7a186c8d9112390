"""faster_coco_eval.core.cocoeval and faster_coco_eval.core.faster_eval_api"""

import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.arguments import choice
from boxscore.compat.base import accumulation
from boxscore.compat.dialect import (
    Dialect,
    also_called,
    frequency_groups,
    frequency_index,
    pose_protocol,
)
from boxscore.compat.faster_coco_eval import batches
from boxscore.compat.provided import left_out, not_provided
from boxscore.compat.pycocotools import params as pycocotools
from boxscore.engine.matches import Matches
from boxscore.engine.rules import AP, AR, FREQUENCIES, PRECISIONS, RECALLS, Protocol, Statistic
from boxscore.engine.tables import in_order
from boxscore.errors import InputError

logger = logging.getLogger("faster_coco_eval.core.cocoeval")

_CLASS = "faster_coco_eval.COCOeval_faster"
_RECALL_NAMES = "AR_all", "AR_second", "AR_third"
_IOU_TYPES = "segm", "bbox", "boundary", "keypoints", "keypoints_crowd"


class Params(pycocotools.Params):
    iou_type, use_cats, max_dets = map(also_called, ("iouType", "useCats", "maxDets"))
    img_ids, cat_ids = map(also_called, ("imgIds", "catIds"))
    iou_thrs, rec_thrs = map(also_called, ("iouThrs", "recThrs"))
    area_rng, area_rng_lbl = map(also_called, ("areaRng", "areaRngLbl"))
    img_count_lbl = also_called("imgCountLbl")

    def __init__(
        self, iouType: str = "segm", kpt_sigmas: Any = None, ranges: Mapping[str, Any] | None = None
    ) -> None:
        poses = "keypoints" in choice("iouType", iouType, _IOU_TYPES)
        super().__init__("keypoints" if poses else iouType)
        self.iouType, self.imgCountLbl = iouType, list(FREQUENCIES)
        self.compute_rle = iouType in ("segm", "boundary")
        self.compute_boundary = iouType == "boundary"
        if poses and kpt_sigmas is not None:
            self.kpt_oks_sigmas = np.array(kpt_sigmas)
        if not poses and ranges is not None:
            self.areaRng[1:], self.areaRngLbl[1:] = ranges.values(), ranges


class COCOeval_faster(Dialect):
    """Without `separate_eval`, evaluate() also accumulates.

    `lvis_style` counts only the classes that an image is known to have or to lack, as LVIS does,
    but keeps COCO's crowds and its cap per image and class. The counts of workers have no effect.
    """

    _stands_in_for = "faster_coco_eval"
    extended_metrics = left_out(f"{_CLASS}.extended_metrics")
    math_matches = left_out(f"{_CLASS}.math_matches")
    compute_mIoU = left_out(f"{_CLASS}.compute_mIoU")
    compute_mAUC = left_out(f"{_CLASS}.compute_mAUC")
    calc_auc = left_out(f"{_CLASS}.calc_auc")
    get_type_result = left_out(f"{_CLASS}.get_type_result")
    gt_dataset = left_out(f"{_CLASS}.gt_dataset")
    dt_dataset = left_out(f"{_CLASS}.dt_dataset")
    matched = False
    _evalImgs_cpp: Any = None
    _print_function = also_called("print_function")

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "segm",
        ranges: Mapping[str, Any] | None = None,
        print_function: Callable[[str], object] = logger.info,
        extra_calc: bool = False,
        kpt_oks_sigmas: Any = None,
        use_area: bool | None = True,
        lvis_style: bool = False,
        separate_eval: bool = False,
        boundary_dilation_ratio: float = 0.02,
        boundary_cpu_count: int = 4,
        rle_iou_max_workers: int = 8,
    ) -> None:
        if extra_calc:
            raise NotImplementedError(not_provided(f"{_CLASS}(extra_calc=True)"))
        super().__init__(cocoGt, cocoDt, "bbox")
        ids = self.params.imgIds, self.params.catIds
        self.params = Params(iouType, kpt_oks_sigmas, ranges)
        self.params.imgIds, self.params.catIds = ids
        if iouType == "keypoints" and cocoGt is not None:
            self.params.catIds = in_order(cocoGt.catToImgs)
        self.print_function, self.extra_calc, self.use_area = print_function, False, use_area
        self.lvis_style = bool(lvis_style) and iouType != "keypoints"
        self.separate_eval = separate_eval
        self.boundary_cpu_count, self.rle_iou_max_workers = boundary_cpu_count, rle_iou_max_workers
        self.boundary_dilation_ratio = boundary_dilation_ratio
        for side in (cocoGt, cocoDt):
            if side is not None and print_function == print:
                side.print_function = print

    def _say(self, text: object) -> None:
        """The steps below have lines of their own, in place of pycocotools'."""

    def _protocol_of_params(self, params: Any) -> Protocol:
        if "keypoints" in params.iouType:
            similarity = "" if self.use_area else "box_scaled_keypoints"
            protocol = replace(pose_protocol(params), similarity=similarity)
        else:
            protocol = pycocotools.to_protocol(params)
        if params.iouType == "boundary":
            protocol = replace(protocol, parameters=(self.boundary_dilation_ratio,))
        if self.lvis_style and not params.useCats:
            raise InputError("lvis_style goes by class, so params.useCats must be 1.")
        return replace(protocol, epsilon=0.0, only_listed_classes=self.lvis_style)

    def evaluate(self) -> None:
        start = time.time()
        self.print_function(f"Evaluate annotation type *{self.params.iouType}*")
        ids = pycocotools.plain_ids(self.params.imgIds) if self.lvis_style else []
        for image in filter(None, (self.cocoGt.imgs.get(id_) for id_ in ids)):
            for key in ("neg_category_ids", "not_exhaustive_category_ids"):
                image.setdefault(key, [])  # which LVIS itself would refuse
        super().evaluate()
        if self.separate_eval:
            self._evalImgs_cpp = batches.entries_of(
                accumulation.as_one(super()._matches_and_params()[0])
            )
        else:
            self._accumulate()
        self.print_function("COCOeval_opt.evaluate() finished...")
        self.print_function(f"DONE (t={time.time() - start:0.2f}s).")

    def _matches_and_params(self) -> Any:
        if not self.separate_eval or self._evalImgs_cpp is None:
            return super()._matches_and_params()
        if not np.size(self._paramsEval.imgIds) or not pycocotools.class_ids_of(self._paramsEval):
            return [Matches.empty(self._protocol_of_params(self._paramsEval))], self._paramsEval
        return [batches.joined(self._evalImgs_cpp, self._paramsEval)], self._paramsEval

    def accumulate(self, p: Any = None) -> None:
        self.print_function("Accumulating evaluation results...")
        start = time.time()
        if self.separate_eval or not self.eval or p is not None:
            self._accumulate(p)
        self.print_function("COCOeval_opt.accumulate() finished...")
        self.print_function(f"DONE (t={time.time() - start:0.2f}s).")

    def _accumulate(self, params: Any = None) -> None:
        super().accumulate(params or pycocotools.snapshot(self._paramsEval or self.params))
        shape = self.eval["counts"]
        self.eval["evaluations_size"] = shape[2] * shape[3] * len(self._paramsEval.imgIds)

    def _named_statistics(self) -> list[Statistic]:
        """In the order of printing, and named as in stats_as_dict."""
        params = self.params
        precisions, recalls = (
            [each._replace(name=f"{each.name[:2]}_{each.name[2:] or 'all'}") for each in group]
            for group in (PRECISIONS[:3], RECALLS)
        )
        if params.iouType == "keypoints_crowd":
            return precisions + recalls
        sizes = ("medium", "large") if params.iouType == "keypoints" else params.areaRngLbl[1:]
        precisions += [AP._replace(name=f"AP_{size}", size=size) for size in sizes]
        by_size = [AR._replace(name=f"AR_{size}", size=size) for size in sizes]
        if params.iouType == "keypoints":
            return precisions + recalls + by_size
        if self.lvis_style:
            precisions += [Statistic(f"AP{letter}", frequency=letter) for letter in FREQUENCIES]
        names = [f"AR_{cap}" for cap in params.maxDets]
        if self.lvis_style or list(params.maxDets) == [1, 10, 100]:
            names[:3] = _RECALL_NAMES
        by_cap = [
            AR._replace(name=name, cap=cap)
            for name, cap in zip(names, params.maxDets, strict=False)
        ]
        return precisions + by_cap + by_size + recalls[1:]

    def _summarize(
        self,
        ap: int = 1,
        iouThr: float | None = None,
        areaRng: str = "all",
        maxDets: int = 100,
        freq_group_idx: int | None = None,
        catIds: Any = None,
    ) -> float:
        """Prints one number and returns it. `catIds` are positions among the classes."""
        params = self.params
        label = f"catIds=={catIds!s:>3}" if catIds is not None else "catIds=all" * self.lvis_style
        if self.lvis_style and freq_group_idx is not None:
            catIds = frequency_groups(self.cocoGt, params.catIds, params.imgCountLbl)[
                freq_group_idx
            ]
            label = f"catIds={params.imgCountLbl[freq_group_idx]:>3}"
        statistic = (AP if ap == 1 else AR)._replace(iou=iouThr, size=areaRng, cap=maxDets)
        (value,) = accumulation.means(
            self.eval, self._protocol_of_params(params), [statistic], catIds
        )
        setting = f"area={areaRng:>6} | maxDets={maxDets:>3} {label}"
        line = accumulation.summary_line(statistic, params.iouThrs, setting, f"{value:.3f}")
        self.print_function(line)
        return value

    def _order_of_stats(self) -> list[Statistic]:
        params, named = self.params, self._named_statistics()
        if params.iouType == "keypoints_crowd":
            return [*named, *map(Statistic, ("AP_easy", "AP_medium", "AP_hard"))]
        if not self.lvis_style:
            return named
        # Places are kept for three caps, and the frequencies go last.
        at, caps = len(params.areaRngLbl) + 2, len(params.maxDets)
        named[at + 3 + caps : at + 3 + caps] = map(Statistic, _RECALL_NAMES[caps:])
        return named[:at] + named[at + 3 :] + named[at : at + 3]

    def summarize(self) -> None:
        """Puts every number in `all_stats`, and those that pycocotools also has in `stats`."""
        params, order, found = self.params, self._order_of_stats(), {}
        for each in self._named_statistics():
            cap = params.maxDets[-1] if each.cap is None else each.cap
            found[each] = self._summarize(
                int(each.measure == "precision"), each.iou, each.size, cap, frequency_index(each)
            )
        if params.iouType == "keypoints_crowd":
            values, lines = self._crowding_summary()
            found.update(zip(order[-3:], values, strict=True))
            for line in lines:
                self.print_function(line)
        self.all_stats = np.array([found.get(each, 0.0) for each in order])
        extras = 0 if "keypoints" in params.iouType else 2 + 3 * self.lvis_style  # from AR_50 on
        self.stats = self.all_stats[: len(order) - extras]

    @property
    def stats_as_dict(self) -> dict[str, float]:
        if not hasattr(self, "all_stats"):
            raise InputError("Please run summarize() first")
        pairs = zip(self._order_of_stats(), self.all_stats, strict=False)
        return {each.name: float(value) for each, value in pairs}

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    def __str__(self) -> str:
        self.summarize()
        return repr(self)


class COCOeval(COCOeval_faster):
    """The same, but it prints, as pycocotools does."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.print_function = print
