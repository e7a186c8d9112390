"""A protocol's headline numbers, and how each is averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from boxscore import _core
from boxscore.engine.best_f1 import at_best_mean_f1
from boxscore.engine.matches import Matches, Panel, accumulate_panels
from boxscore.engine.rules import NO_CAP, Protocol, Statistic, find_threshold
from boxscore.engine.tables import Array

_AT_BEST_F1 = "best precision", "best recall"
_SIZE_LETTERS = {"small": "s", "medium": "m", "large": "l"}


def statistics(protocol: Protocol) -> list[Statistic]:
    """One for each number, with its name and cap spelt out."""
    found = []
    for each in protocol.statistics:
        for size in protocol.size_names[1:] if "{size}" in each.name else [each.size]:
            for cap in protocol.caps if "{cap}" in each.name else [protocol.cell_cap]:
                shown = min(cap, protocol.image_cap)
                name = each.name.format(
                    size=_SIZE_LETTERS.get(size, f"_{size}"), cap=shown if shown < NO_CAP else ""
                )
                found.append(
                    each._replace(name=name, size=size, cap=cap if each.cap is None else each.cap)
                )
    return found


def pycocotools_statistics(protocol: Protocol, max_dets: Sequence[int]) -> list[Statistic]:
    """At pycocotools' own choice of caps, and the largest wherever that one is not evaluated.

    `protocol` is COCO's for the geometry, with its usual caps.
    """
    headline = protocol.cell_cap if protocol.cell_cap in max_dets else max(max_dets)
    count = len(protocol.caps)
    caps = (*max_dets, *[max_dets[-1]] * count)[:count] if count > 1 else (headline,)
    first, *rest = statistics(replace(protocol, caps=caps))
    return [first._replace(cap=headline), *rest]


def panel_of(protocol: Protocol, statistic: Statistic) -> Panel | None:
    if statistic.size not in protocol.size_names:
        return None
    cap = protocol.cell_cap if statistic.cap is None else statistic.cap
    return protocol.size_names.index(statistic.size), cap


@dataclass(eq=False, repr=False)
class Summary:
    """Averages of a protocol's curves."""

    protocol: Protocol
    panels: Sequence[Panel]
    precision: Array
    recall: Array
    held: Array
    """For each class, whether the arrays hold it. One without objects would only take room."""
    threads: int
    at_best_f1: dict[tuple[str, float | None], Array] = field(default_factory=dict)
    """By measure and threshold."""

    @classmethod
    def of_matches(
        cls, protocol: Protocol, matches: Matches, wanted: Sequence[Statistic], threads: int
    ) -> "Summary":
        """With just the curves that these statistics need."""
        panels = sorted({panel for each in wanted if (panel := panel_of(protocol, each))})
        held = matches.truth.cls.reached(len(matches.class_ids))
        matches = matches.with_classes([matches.class_ids[at] for at in np.flatnonzero(held)])
        precision, recall, _ = accumulate_panels(matches, protocol, panels, threads)
        summary = cls(protocol, panels, precision, recall, held, threads)
        for iou in {each.iou for each in wanted if each.measure in _AT_BEST_F1}:
            if (index := 0 if iou is None else protocol.threshold_index(iou)) is not None:
                found = at_best_mean_f1(matches.at_threshold(index))
                for measure, values in zip(_AT_BEST_F1, found, strict=True):
                    summary.at_best_f1[measure, iou] = values[None]
        return summary

    def _values(self, statistic: Statistic) -> Array | None:
        """Those that a statistic averages, with classes last; None if they were not evaluated."""
        if statistic.measure in _AT_BEST_F1:
            return self.at_best_f1.get((statistic.measure, statistic.iou))
        panel = panel_of(self.protocol, statistic)
        values = self.recall if statistic.measure == "recall" else self.precision
        if statistic.iou is not None:
            index = find_threshold(self.protocol.iou_thresholds, statistic.iou)
            if index is None:
                return None
            values = values[index : index + 1]
        return None if panel is None else values[..., self.panels.index(panel)]

    def by_class(self, statistic: Statistic) -> Array | None:
        """thresholds x classes, with NaN for a class without positives."""
        values = self._values(statistic)
        if values is None:
            return None
        found = np.full((len(values), len(self.held)), np.nan)
        if statistic.measure != "precision":
            found[:, self.held] = np.where(values > -1, values, np.nan)
        else:
            found[:, self.held] = average_precisions(values, self.protocol)
        return found

    def mean(self, statistic: Statistic, classes: Sequence[bool] | None = None) -> float | None:
        """Over all classes or those marked; None where it is undefined."""
        values = self._values(statistic)
        if values is None:
            return None
        is_flat = self.protocol.averaging == "flat" and self.protocol.interpolation == "steps"
        if not is_flat and statistic.measure == "precision":
            values = np.nan_to_num(average_precisions(values, self.protocol), nan=-1)
        # One flat mean of the defined values sums them in pycocotools' order.
        columns = (
            np.arange(values.shape[-1])
            if classes is None
            else np.flatnonzero(np.array(classes, bool)[self.held])
        )
        flat = values.reshape(-1, values.shape[-1] or 1)
        defined = _core.defined_values(flat, columns, self.threads)
        return float(np.add.reduce(defined)) / len(defined) if len(defined) else None


def average_precisions(precision: Array, protocol: Protocol) -> Array:
    """thresholds x recall points x classes to thresholds x classes; NaN with no positives."""
    if protocol.interpolation != "steps":
        widths = np.diff(protocol.recall_points)[:, None]
        means = (widths * (precision[:, 1:] + precision[:, :-1]) / 2).sum(axis=1)
    elif protocol.averaging == "by_class":
        # VOC's devkit divides each sample before adding it.
        means = np.cumsum(precision / precision.shape[1], axis=1)[:, -1]
    else:
        means = np.ascontiguousarray(precision.transpose(0, 2, 1)).mean(axis=2)
    defined: Array = np.where(precision[:, 0] > -1, means, np.nan)
    return defined
