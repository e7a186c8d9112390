"""Precision and recall at the one score that gives the best mean F1, as Ultralytics finds it."""

import numpy as np

from boxscore import _core
from boxscore.engine.matches import Matches
from boxscore.engine.tables import Array

_SCORES = np.linspace(0, 1, 1000)
_SMOOTHING = 101


def at_best_mean_f1(matches: Matches, threads: int) -> tuple[Array, Array]:
    """By class, with -1 where a class has no positives. `matches` are at one threshold."""
    counted = (matches.outcome_of(matches.truth) != _core.IGNORED) & (
        matches.truth.image.resolve() >= 0
    )
    classes = len(matches.class_ids)
    positives = np.bincount(matches.truth.cls.resolve()[counted] + 1, minlength=classes + 1)[1:]
    if not positives.any():
        return np.full(classes, -1.0), np.full(classes, -1.0)

    ranked = _core.ranked_rows(matches, threads)
    ends = np.searchsorted(matches.detections.cls.at(ranked), np.arange(classes + 1))
    outcomes = matches.outcome_of(matches.detections)
    precision, recall = np.zeros((2, classes, len(_SCORES)))
    for cls in np.flatnonzero(positives):
        rows = ranked[ends[cls] : ends[cls + 1]]
        outcome, scores = outcomes.take(rows), matches.scores.take(rows)
        kept = (outcome != _core.IGNORED) & ~np.isnan(scores)
        if not kept.all():
            outcome, scores = outcome[kept], scores[kept]
        if len(scores):
            hits, falling = np.cumsum(outcome == _core.TRUE_POSITIVE, dtype=float), -scores
            recall[cls] = np.interp(-_SCORES, falling, hits / positives[cls], left=0)
            precision[cls] = np.interp(
                -_SCORES, falling, hits / np.arange(1, len(hits) + 1), left=1
            )

    f1 = (2 * precision * recall / (precision + recall + 1e-16))[positives > 0].mean(axis=0)
    padded = np.pad(f1, _SMOOTHING // 2, mode="edge")
    best = np.convolve(padded, np.ones(_SMOOTHING) / _SMOOTHING, "valid").argmax()
    return np.where(positives, precision[:, best], -1), np.where(positives, recall[:, best], -1)
