"""lvis.eval"""

import logging
from collections import OrderedDict
from dataclasses import replace
from typing import Any

from boxscore.arguments import choice
from boxscore.compat.base.accumulation import means, summary_line
from boxscore.compat.base.views import is_overridden
from boxscore.compat.dialect import Dialect, frequency_groups, frequency_index
from boxscore.compat.lvis.dataset import LVIS, LVISResults
from boxscore.compat.provided import left_out, not_provided
from boxscore.compat.pycocotools import params as pycocotools
from boxscore.engine import summary
from boxscore.engine.rules import AP, AR, FREQUENCIES, NO_CAP, Protocol, Statistic
from boxscore.engine.tables import Places, Record, in_order
from boxscore.errors import InputError
from boxscore.protocols import lvis
from boxscore.runtime import once

# lvis' names for pycocotools' settings, and for the keys of an entry of evalImgs.
_SETTINGS = {
    "img_ids": "imgIds",
    "cat_ids": "catIds",
    "iou_thrs": "iouThrs",
    "rec_thrs": "recThrs",
    "area_rng": "areaRng",
    "area_rng_lbl": "areaRngLbl",
    "use_cats": "useCats",
    "iou_type": "iouType",
}
_KEYS = {
    "image_id": "image_id",
    "category_id": "category_id",
    "area_rng": "aRng",
    "dt_ids": "dtIds",
    "gt_ids": "gtIds",
    "dt_matches": "dtMatches",
    "gt_matches": "gtMatches",
    "dt_scores": "dtScores",
    "gt_ignore": "gtIgnore",
    "dt_ignore": "dtIgnore",
}
_GETTERS = "get_ann_ids", "load_anns", "ann_to_rle"
_STEPS = "_prepare", "_get_gt_dt", "compute_iou", "evaluate_img"


class Params:
    """Only these names count. `max_dets` is a label; the cap is that of LVISResults."""

    img_ids: list[Any]
    cat_ids: list[Any]

    def __init__(self, iou_type: str) -> None:
        usual = pycocotools.Params(choice("iou_type", iou_type, ("bbox", "segm", "boundary")))
        vars(self).update({name: getattr(usual, other) for name, other in _SETTINGS.items()})
        self.max_dets, self.img_count_lbl = 300, list(FREQUENCIES)


class _Evaluator(Dialect):
    """The same evaluation under pycocotools' names."""

    _stands_in_for = "lvis"

    def _say(self, text: object) -> None:
        LVISEval.logger.info(text)

    def _protocol_of_params(self, params: Any) -> Protocol:
        rules = "ignored", "crowds", "only_listed_classes", "skips_empty"
        changes = {name: getattr(lvis.LVIS, name) for name in rules}
        return replace(pycocotools.to_protocol(params), name="lvis", **changes)


class LVISEval:
    """Takes LVIS and LVISResults objects, or what they are made from."""

    logger = logging.getLogger("lvis.eval")
    _prepare, _get_gt_dt, compute_iou, evaluate_img = (
        left_out(f"lvis.LVISEval.{name}") for name in _STEPS
    )

    def __init__(self, lvis_gt: Any, lvis_dt: Any, iou_type: str = "segm") -> None:
        self.params: Any = Params(iou_type)
        self.lvis_gt = lvis_gt if isinstance(lvis_gt, LVIS) else LVIS(lvis_gt)
        self.lvis_dt = lvis_dt if isinstance(lvis_dt, LVIS) else LVISResults(self.lvis_gt, lvis_dt)
        self.params.img_ids = in_order(self.lvis_gt.get_img_ids())
        self.params.cat_ids = in_order(self.lvis_gt.get_cat_ids())
        self.eval: dict[str, Any] = {}
        self.results: dict[str, float] = OrderedDict()
        self._evaluator = _Evaluator()

    def _configured(self) -> _Evaluator:
        evaluator = self._evaluator
        evaluator.cocoGt, evaluator.cocoDt = self.lvis_gt, self.lvis_dt
        settings = {other: getattr(self.params, name) for name, other in _SETTINGS.items()}
        vars(evaluator.params).update(settings, maxDets=[NO_CAP - 1])
        return evaluator

    def evaluate(self) -> None:
        # The engine calls none of these, and would give a number that the subclass does not mean.
        replaced = [
            name for name in _STEPS if getattr(type(self), name) is not vars(LVISEval)[name]
        ]
        for side in (self.lvis_gt, self.lvis_dt):
            replaced += [name for name in _GETTERS if is_overridden(side, name)]
        if replaced:
            raise NotImplementedError(not_provided(f"lvis.LVISEval with {replaced[0]} replaced"))
        if not self.params.use_cats:
            raise InputError("LVIS goes by class, so params.use_cats must be 1.")
        evaluator = self._configured()
        evaluator.evaluate()
        self.params.img_ids = evaluator.params.imgIds
        for name in ("ious", "eval_imgs"):
            vars(self).pop(name, None)
        vars(self)["freq_groups"] = self._prepare_freq_group()

    def _prepare_freq_group(self) -> list[list[int]]:
        return frequency_groups(self.lvis_gt, self.params.cat_ids, self.params.img_count_lbl)

    @once
    def freq_groups(self) -> list[list[int]]:
        """The positions of the classes behind APr, APc and APf."""
        return self._prepare_freq_group()

    @once
    def ious(self) -> Any:
        return self._evaluator.ious

    @once
    def eval_imgs(self) -> list[Record | None]:
        """Over classes, size ranges and images. Once read or set, accumulate() goes by it."""
        records, evaluated = self._evaluator.evalImgs, self._evaluator._paramsEval
        if not evaluated:
            return []
        # The evaluator has sorted the classes.
        places = Places(evaluated.catIds)
        block = len(evaluated.areaRng) * len(evaluated.imgIds)
        return [
            record and {name: record[other] for name, other in _KEYS.items()}
            for id_ in self.params.cat_ids
            for record in records[places[id_] * block : (places[id_] + 1) * block]
        ]

    def accumulate(self) -> None:
        evaluator = self._configured()
        if "eval_imgs" in vars(self):
            evaluator._paramsEval = pycocotools.snapshot(evaluator.params)
            evaluator.evalImgs = [
                record and {other: record[name] for name, other in _KEYS.items()}
                for record in self.eval_imgs
            ]
        evaluator.accumulate()
        found = evaluator.eval
        self.eval = {
            "params": self.params,
            "counts": found["counts"][:-1],
            "date": found["date"],
            "precision": found["precision"][..., 0],
            "recall": found["recall"][..., 0],
        }

    def _summarize(
        self,
        summary_type: str,
        iou_thr: float | None = None,
        area_rng: str = "all",
        freq_group_idx: int | None = None,
    ) -> float:
        evaluator = self._configured()
        arrays = {key: self.eval[key][..., None] for key in ("precision", "recall")}
        statistic = (AP if summary_type == "ap" else AR)._replace(iou=iou_thr, size=area_rng)
        classes = None if freq_group_idx is None else self.freq_groups[freq_group_idx]
        return means(arrays, evaluator._protocol_of_params(evaluator.params), [statistic], classes)[
            0
        ]

    def summarize(self) -> None:
        if not self.eval:
            raise RuntimeError("Please run accumulate() first.")
        for key, each in self._statistics_by_key().items():
            kind = "ar" if each.measure == "recall" else "ap"
            self.results[key] = self._summarize(kind, each.iou, each.size, frequency_index(each))

    def _statistics_by_key(self) -> dict[str, Statistic]:
        """By their keys in `results`."""
        statistics = {}
        for each in summary.statistics(lvis.LVIS):
            recall = f"{each.name.rstrip('0123456789')}@{self.params.max_dets}"
            statistics[recall if each.measure == "recall" else each.name] = each
        return statistics

    def run(self) -> None:
        self.evaluate()
        self.accumulate()
        self.summarize()

    def print_results(self) -> None:
        for key, each in self._statistics_by_key().items():
            if key in self.results:
                size = each.size if each.size == "all" else each.size[0]
                setting = f"area={size:>6} | maxDets={self.params.max_dets:>3} "
                setting += f"catIds={each.frequency or 'all':>3}"
                print(summary_line(each, self.params.iou_thrs, setting, f"{self.results[key]:.3f}"))

    def get_results(self) -> dict[str, float]:
        return self.results
