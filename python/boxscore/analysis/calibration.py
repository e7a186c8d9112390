"""Whether a score means what it says: of detections that score 0.8, 80% should be right."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from boxscore.analysis.counts import hits_and_false_positives, positives
from boxscore.analysis.scored import Scored
from boxscore.analysis.tabular import Grid, Tabular
from boxscore.arguments import score_threshold, whole_number
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.text_table import format_value

MOST_BINS = 1000


class Bin(NamedTuple):
    """The detections that score from `low` up to `high`. With none, the means are NaN."""

    low: float
    high: float
    detections: int
    score: float
    """Their mean."""
    precision: float


@dataclass(eq=False, repr=False)
class Calibration(Tabular):
    score: float
    """The cut: only detections that score this or more are counted."""
    iou: float
    bins: list[Bin]
    d_ece: float
    """The mean gap between score and precision (Küppers et al., 2020). NaN with no detections."""
    la_ece: float | None
    """The same gap to precision times IoU, class by class (Oksuz et al., 2023). None for an
    Evaluator's result, which keeps no IoUs."""

    def title(self) -> str:
        return (
            f"D-ECE {format_value(self.d_ece)}, LaECE {format_value(self.la_ece)}, "
            f"for scores of {self.score:g} or more at IoU {self.iou:.2f}"
        )

    def _grid(self) -> Grid:
        rows = [(f"{low:.3g} to {high:.3g}", *rest) for low, high, *rest in self.bins]
        return ("Scores", "Detections", "Mean score", "Precision"), rows


def measure(scored: Scored, score: float, iou: float, bins: int) -> Calibration:
    score = score_threshold("score", score)
    bins = whole_number("bins", bins, 1, MOST_BINS)
    matches = scored._at(iou)
    hits, wrong = hits_and_false_positives(matches, score)
    rows = np.concatenate([hits, wrong])
    scores = matches.scores[rows]
    if len(outside := scores[(scores < 0) | (scores > 1)]):
        raise InputError(
            f"calibration needs scores from 0 to 1, but one is {outside[0]:g}. "
            "Turn logits or percentages into probabilities first."
        )
    edges = np.linspace(0, 1, bins + 1)
    places = np.searchsorted(edges[1:-1], scores, side="right")
    counts = np.bincount(places, minlength=bins)
    claimed = np.bincount(places, scores, bins)
    right = np.bincount(places[: len(hits)], minlength=bins)
    with np.errstate(invalid="ignore"):
        columns: Any = edges[:-1], edges[1:], counts, claimed / counts, right / counts
        d_ece = float(np.abs(claimed - right).sum() / counts.sum())

    la_ece = None
    if scored.has_geometry:
        gaps = scores - np.append(scored._overlaps(hits, iou, "LaECE"), np.zeros(len(wrong)))
        classes = matches.detections.cls.at(rows)
        counted = positives(matches)[classes] > 0
        la_ece = _mean_over_classes(gaps[counted], classes[counted], places[counted], bins)
    found = [Bin(*each) for each in zip(*(column.tolist() for column in columns), strict=True)]
    return Calibration(score, iou, found, d_ece, la_ece)


def _mean_over_classes(gaps: Array, classes: Array, places: Array, bins: int) -> float:
    """Of each class's calibration error. Gaps cancel within a bin, but not between bins."""
    if not len(gaps):
        return np.nan
    counts = np.bincount(classes)
    classes, counts = np.cumsum(counts > 0)[classes] - 1, counts[counts > 0]
    totals = np.bincount(classes * bins + places, gaps, len(counts) * bins).reshape(-1, bins)
    return float(np.mean(np.abs(totals).sum(axis=1) / counts))
