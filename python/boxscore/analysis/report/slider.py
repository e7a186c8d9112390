"""The score slider, and the counts that it moves."""

import json
import math
from collections.abc import Sequence

import numpy as np

from boxscore.analysis.operating import OperatingPoint, Sweep
from boxscore.analysis.report.markup import Html, cell, tag
from boxscore.analysis.scored import Scored
from boxscore.engine.tables import Array

COUNTS = {
    "tp": "Found",
    "fp": "False",
    "fn": "Missed",
    "precision": "Precision",
    "recall": "Recall",
    "f1": "F1",
}
"""The fields of an OperatingPoint, with their headings."""


def stops_for(results: Sequence[Scored]) -> Array:
    """About 100 round thresholds that span the scores, which need not lie between 0 and 1."""
    scores = np.concatenate([each._matches.scores for each in results])
    scores = scores[np.abs(scores) < 1e300]
    low, high = float(scores.min(initial=0)), float(scores.max(initial=0))
    if low == 0 and (0.2 < high <= 1 or high < 1e-300):
        return np.arange(101) / 100
    least = (high - low) / 100
    power = math.floor(math.log10(least))
    step = next(each for each in (1, 2, 5, 10) if each * 10.0**power >= least)
    first, last = math.floor(low / step / 10.0**power), math.ceil(high / step / 10.0**power)
    return np.array([float(f"{at * step}e{power}") for at in range(first, last + 1)])


class Slider:
    """Collects the counts behind every cell that follows it. It starts at a sweep's best F1."""

    def __init__(self, overall: Sweep) -> None:
        self.stops, self.start = overall.scores, int(overall.f1.argmax())
        self._series: list[tuple[int, list[int], list[int]]] = []

    def cells(self, sweep: Sweep, fields: Sequence[str] = tuple(COUNTS)) -> list[Html]:
        # Counts only fall as the score rises, so the zeros are all at the end.
        tp, fp = (counts[counts > 0].tolist() for counts in (sweep.tp, sweep.fp))
        self._series.append((sweep.objects, tp, fp))
        point: OperatingPoint = sweep.point(self.start)
        series = len(self._series) - 1
        return [cell(getattr(point, name), data_series=series, data_count=name) for name in fields]

    def control(self) -> Html:
        """Call it after the last `cells`."""
        counts = {"stops": self.stops.tolist(), "series": self._series}
        data = json.dumps(counts, separators=(",", ":"))
        shown = tag("output", f"{self.stops[self.start]:g}", id="threshold")
        state = {"max": len(self.stops) - 1, "value": self.start, "data_counts": data}
        control = tag("input", type="range", id="score", autocomplete="off", **state)
        return tag("label.slider", tag("span", "Score ≥ ", shown), control)
