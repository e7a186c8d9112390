"""Counts of objects and detections by class or by image. Matches here are at one IoU threshold."""

import numpy as np

from boxscore import _core
from boxscore.engine.matches import Matches, Positions, Rows
from boxscore.engine.tables import Array


def _taking_part(side: Rows, rows: Array) -> Array:
    """Less those whose image or class has been left out since they were matched."""
    for positions in (side.image, side.cls):
        if positions.lookup.min(initial=0) < 0:
            rows = rows[positions.at(rows) >= 0]
    return rows


def count_rows(positions: Positions, rows: Array, size: int) -> Array:
    """How many of these rows are at each position."""
    return np.bincount(positions.at(rows), minlength=size)


def positive_rows(matches: Matches) -> Array:
    rows = np.flatnonzero(matches.outcome_of(matches.truth) != _core.IGNORED)
    return _taking_part(matches.truth, rows)


def positives(matches: Matches) -> Array:
    """By class."""
    return count_rows(matches.truth.cls, positive_rows(matches), len(matches.class_ids))


def hits_and_false_positives(matches: Matches, threshold: float) -> tuple[Array, Array]:
    """The rows of the true and of the false positives at a score threshold."""
    rows = _taking_part(matches.detections, np.flatnonzero(matches.scores >= threshold))
    outcomes = matches.outcomes[:, 0, 0].take(matches.detections.verdicts.take(rows))
    hits, wrong = outcomes == _core.TRUE_POSITIVE, outcomes == _core.FALSE_POSITIVE
    return rows.compress(hits), rows.compress(wrong)
