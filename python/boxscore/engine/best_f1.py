"""Precision and recall at the one score that gives the best mean F1, as Ultralytics finds it."""

import numpy as np

from boxscore import _core
from boxscore.engine.matches import Matches
from boxscore.engine.tables import Array

_SCORES = np.linspace(0, 1, 1000)
_SMOOTHING = 101


def at_best_mean_f1(matches: Matches) -> tuple[Array, Array]:
    """By class, with -1 where a class has no positives. `matches` are at one threshold."""
    counted = (matches.outcome_of(matches.truth) != _core.IGNORED) & (
        matches.truth.image.resolve() >= 0
    )
    classes = len(matches.class_ids)
    positives = np.bincount(matches.truth.cls.resolve()[counted] + 1, minlength=classes + 1)[1:]
    if not positives.any():
        return np.full(classes, -1.0), np.full(classes, -1.0)

    precision, hits = (each.reshape(classes, -1) for each in _core.by_score(matches, _SCORES))
    recall = hits / np.maximum(positives, 1)[:, None]
    f1 = (2 * precision * recall / (precision + recall + 1e-16))[positives > 0].mean(axis=0)
    padded = np.pad(f1, _SMOOTHING // 2, mode="edge")
    best = np.convolve(padded, np.ones(_SMOOTHING) / _SMOOTHING, "valid").argmax()
    return np.where(positives, precision[:, best], -1), np.where(positives, recall[:, best], -1)
