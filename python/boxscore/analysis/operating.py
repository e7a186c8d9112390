"""Precision, recall and F1 as the score threshold moves."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.counts import count_rows, hits_and_false_positives, positive_rows, positives
from boxscore.analysis.scored import Scored
from boxscore.arguments import fraction, score_threshold, whole_number
from boxscore.engine.matches import Matches, accumulate
from boxscore.engine.summary import average_precisions
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.text_table import format_table


class OperatingPoint(NamedTuple):
    """A ratio with nothing to count is 0."""

    threshold: float
    tp: int
    fp: int
    fn: int
    precision: float
    recall: float
    f1: float

    @classmethod
    def of(cls, threshold: float, tp: int, fp: int, objects: int) -> "OperatingPoint":
        tp, fp, objects = int(tp), int(fp), int(objects)
        ratios = tp / max(tp + fp, 1), tp / max(objects, 1), 2 * tp / max(tp + fp + objects, 1)
        return cls(float(threshold), tp, fp, objects - tp, *ratios)


class Averages(NamedTuple):
    precision: float
    recall: float
    f1: float


class OperatingPoints(NamedTuple):
    overall: OperatingPoint
    """From the counts of all classes together."""
    per_class: dict[Any, OperatingPoint]

    @property
    def macro(self) -> Averages:
        """The means of `per_class`, over the classes that have objects."""
        ratios = [point[-3:] for point in self.per_class.values() if point.tp + point.fn]
        return Averages(*np.mean(ratios or [(0, 0, 0)], axis=0).tolist())

    def __str__(self) -> str:
        header = "Class", "Score", "TP", "FP", "FN", "Precision", "Recall", "F1"
        rows = [("overall", *self.overall), ("macro", "", "", "", "", *self.macro)]
        return format_table(header, rows + [(name, *each) for name, each in self.per_class.items()])


class Sweep(NamedTuple):
    """Running counts down a ranking."""

    scores: Array
    tp: Array
    fp: Array
    objects: int

    @property
    def precision(self) -> Array:
        return np.asarray(self.tp / np.maximum(self.tp + self.fp, 1))

    @property
    def recall(self) -> Array:
        return self.tp / max(self.objects, 1)

    @property
    def f1(self) -> Array:
        return np.asarray(2 * self.tp / np.maximum(self.tp + self.fp + self.objects, 1))

    def at_distinct_scores(self) -> "Sweep":
        """Only where a threshold can cut: after the last of a tie, and never at NaN."""
        last = self.scores != np.append(self.scores[1:], np.nan)
        cuts = np.flatnonzero(last & ~np.isnan(self.scores))
        return Sweep(self.scores[cuts], self.tp[cuts], self.fp[cuts], self.objects)

    def best(self) -> OperatingPoint:
        """The highest threshold with the best F1; infinite if nothing is ever right."""
        sweep = self.at_distinct_scores()
        if not sweep.tp.any():
            return OperatingPoint.of(np.inf, 0, 0, self.objects)
        return sweep.point(sweep.f1.argmax())

    def reaching(self, ratio: str, least: float) -> OperatingPoint:
        """The highest threshold with the recall, or with the most recall that has the precision.

        It is NaN if none does.
        """
        sweep = self.at_distinct_scores()
        good = (getattr(sweep, ratio) >= least) & (sweep.tp > 0)
        if not good.any():
            return OperatingPoint.of(np.nan, 0, 0, self.objects)
        return sweep.point((good if ratio == "recall" else sweep.tp * good).argmax())

    def point(self, at: Any) -> OperatingPoint:
        return OperatingPoint.of(self.scores[at], self.tp[at], self.fp[at], self.objects)


class PRCurve(NamedTuple):
    """The first four have one entry for each detection that is not ignored, best first."""

    scores: Array
    recall: Array
    precision: Array
    smoothed: Array
    """The best precision at this recall or any higher."""
    sampled_recall: Array
    """Where the protocol reads the smoothed curve; empty if it takes the whole area."""
    sampled_precision: Array
    ap: float


class ImageErrors(NamedTuple):
    image: Any
    fp: int
    fn: int
    tp: int


def sweeps_at(matches: Matches, stops: Array) -> tuple[Sweep, list[Sweep]]:
    """The counts at each of these rising thresholds: of all classes together, and of each."""
    shape = len(matches.class_ids), len(stops)

    def reaching(rows: Array) -> Array:
        last_stop = np.searchsorted(stops[1:], matches.scores.take(rows), side="right")
        cells = matches.detections.cls.at(rows).astype(np.int64) * len(stops) + last_stop
        counts = np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
        return counts[:, ::-1].cumsum(axis=1)[:, ::-1]

    tp, fp = map(reaching, hits_and_false_positives(matches, stops[0]))
    objects = positives(matches).tolist()
    by_class = [Sweep(stops, *each) for each in zip(tp, fp, objects, strict=True)]
    return Sweep(stops, tp.sum(axis=0), fp.sum(axis=0), sum(objects)), by_class


def at_score(scored: Scored, threshold: float, iou: float) -> OperatingPoints:
    stop = np.array([score_threshold("threshold", threshold)])
    overall, by_class = sweeps_at(scored._at(iou), stop)
    sweeps = zip(scored.classes, by_class, strict=True)
    per_class = {name: each.point(0) for name, each in sweeps if each.objects or each.fp[0]}
    return OperatingPoints(overall.point(0), per_class)


def counts_by_image(matches: Matches, threshold: float) -> tuple[Array, Array, Array]:
    """False positives, missed objects and true positives."""
    size = len(matches.image_ids)
    tp, fp = (
        count_rows(matches.detections.image, rows, size)
        for rows in hits_and_false_positives(matches, threshold)
    )
    fn = count_rows(matches.truth.image, positive_rows(matches), size) - tp
    return fp, fn, tp


def worst_images(scored: Scored, count: int, score: float, iou: float) -> list[ImageErrors]:
    matches = scored._at(iou)
    fp, fn, tp = counts_by_image(matches, score_threshold("score", score))
    order = np.argsort(-(fp + fn), kind="stable")[: whole_number("count", count)].tolist()
    worst = [
        ImageErrors(matches.image_ids[at], int(fp[at]), int(fn[at]), int(tp[at])) for at in order
    ]
    return [image for image in worst if image.fp or image.fn]


def class_sweeps(matches: Matches, threads: int) -> Iterator[tuple[Sweep, Array]]:
    """Each class's sweep, and the rows of its true positives in the same order."""
    rows = _core.ranked_rows(matches, threads)
    outcomes = matches.outcome_of(matches.detections).take(rows)
    counted = outcomes != _core.IGNORED
    rows, hits = rows[counted], outcomes[counted] == _core.TRUE_POSITIVE
    classes, scores = matches.detections.cls.at(rows), matches.scores.take(rows)
    bounds = np.searchsorted(classes, np.arange(len(matches.class_ids) + 1)).tolist()
    for own, objects in zip(map(slice, bounds, bounds[1:]), positives(matches), strict=True):
        tp = np.cumsum(hits[own])
        fp = np.arange(1, len(tp) + 1) - tp
        yield Sweep(scores[own], tp, fp, int(objects)), rows[own][hits[own]]


def overall_sweep(matches: Matches, threads: int) -> Sweep:
    together = np.zeros(len(matches.class_ids), np.int32)
    truth, detections = (
        rows._replace(cls=rows.cls.moved(together)) for rows in (matches.truth, matches.detections)
    )
    one_class = replace(matches, class_ids=[0], truth=truth, detections=detections)
    return next(class_sweeps(one_class, threads))[0].at_distinct_scores()


def chosen(scored: Scored, iou: float, pick: Callable[[Sweep], OperatingPoint]) -> OperatingPoints:
    matches, threads = scored._at(iou), scored._threads
    sweeps = class_sweeps(scored._with_classes(matches, scored.per_class), threads)
    points = zip(scored.per_class, (pick(sweep) for sweep, _ in sweeps), strict=True)
    return OperatingPoints(pick(overall_sweep(matches, threads)), dict(points))


def threshold_for(
    scored: Scored, precision: float | None, recall: float | None, iou: float
) -> OperatingPoints:
    if (precision is None) == (recall is None):
        raise InputError("give either precision or recall, as in threshold_for(precision=0.9).")
    ratio = "precision" if recall is None else "recall"
    least = fraction(ratio, precision or recall or 0)
    return chosen(scored, iou, lambda sweep: sweep.reaching(ratio, least))


def pr_curve(scored: Scored, cls: Any, iou: float) -> PRCurve:
    protocol, threads = scored.protocol, scored._threads
    matches = scored._with_classes(scored._at(iou), [cls])
    sweep, _ = next(class_sweeps(matches, threads))
    samples = accumulate(matches, protocol, threads).precision[..., 0, -1]
    points = np.array(protocol.recall_points if sweep.objects else ())
    return PRCurve(
        sweep.scores,
        sweep.recall,
        sweep.precision,
        np.maximum.accumulate(sweep.precision[::-1])[::-1],
        points,
        samples[0, : len(points), 0],
        float(average_precisions(samples, protocol)[0, 0]),
    )
