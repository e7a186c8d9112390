"""Localisation Recall Precision (Oksuz et al., ECCV 2018): an error from 0 to 1."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boxscore.analysis.operating import Sweep, class_sweeps
from boxscore.analysis.scored import Scored
from boxscore.analysis.tabular import Grid, Tabular
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.text_table import format_value


class ClassLRP(NamedTuple):
    """At the class's best threshold. With no true positive, that and some parts are NaN."""

    value: float
    location: float
    """The mean of 1 - IoU over the true positives."""
    false_positives: float
    """1 - precision"""
    false_negatives: float
    """1 - recall"""
    threshold: float


@dataclass(eq=False, repr=False)
class LRP(Tabular):
    """Optimal LRP. The value and its parts are means over the classes in which they are defined."""

    iou: float
    value: float
    location: float
    false_positives: float
    false_negatives: float
    per_class: dict[Any, ClassLRP]
    thresholds: dict[Any, float]

    def title(self) -> str:
        return f"Optimal LRP {format_value(self.value)} at IoU {self.iou:.2f}"

    def _grid(self) -> Grid:
        means = self.value, self.location, self.false_positives, self.false_negatives
        rows = [("mean", *means, None), *((name, *each) for name, each in self.per_class.items())]
        return ("Class", "LRP", "Location", "FP", "FN", "Threshold"), rows


def optimal(scored: Scored, iou: float) -> LRP:
    partners = scored._partners(iou, "lrp()")
    if iou >= 1:
        raise InputError("LRP divides by 1 - iou, so iou must be under 1.")
    matches = scored._with_classes(partners.matches, scored.per_class)
    per_class = {
        name: _of_class(sweep, partners.overlaps.take(hits), iou)
        for name, (sweep, hits) in zip(
            scored.per_class, class_sweeps(matches, scored._threads), strict=True
        )
    }
    columns = np.array(list(per_class.values())).reshape(-1, len(ClassLRP._fields)).T
    with np.errstate(invalid="ignore"):
        value, location, fp, fn, _ = np.nansum(columns, 1) / np.isfinite(columns).sum(1)
    thresholds = {name: each.threshold for name, each in per_class.items()}
    return LRP(iou, float(value), float(location), float(fp), float(fn), per_class, thresholds)


def _of_class(sweep: Sweep, overlaps: Array, iou: float) -> ClassLRP:
    """`overlaps` are those of the true positives, best score first."""
    sweep = sweep.at_distinct_scores()
    if not sweep.tp.any():
        return ClassLRP(1.0, np.nan, np.nan, 1.0, np.nan)
    slack = np.append(0, np.cumsum(1 - overlaps))[sweep.tp]
    errors = (slack / (1 - iou) + sweep.fp + sweep.objects - sweep.tp) / (sweep.fp + sweep.objects)
    at = np.where(sweep.tp > 0, errors, np.inf).argmin()
    parts = slack[at] / sweep.tp[at], 1 - sweep.precision[at], 1 - sweep.recall[at]
    return ClassLRP(*map(float, (errors[at], *parts, sweep.scores[at])))
