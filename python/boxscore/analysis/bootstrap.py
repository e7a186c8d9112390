"""Error bars, from images drawn with replacement."""

from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.counts import positives
from boxscore.analysis.scored import Scored
from boxscore.analysis.tabular import for_json
from boxscore.arguments import whole_number
from boxscore.engine.matches import Matches
from boxscore.engine.rules import Protocol
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.text_table import format_table

MOST_RESAMPLES = 1_000_000
_MOST_WEIGHTS_AT_ONCE = 1 << 25

# With less than this, a 95% interval can hold under 85% of the time (benchmarks/intervals.py).
LEAST_OBJECTS, LEAST_IMAGES, LEAST_IMAGES_FOR_CLASSES = 5, 10, 20
# About the most by which the AP of a class with one object runs high, on average.
_BIAS_OF_ONE_OBJECT = 0.2


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Intervals(NamedTuple):
    """`value`, `low` and `high` are for mAP. Ends that could not be trusted are NaN."""

    value: float
    low: float
    high: float
    level: float
    per_class: dict[Any, Interval]

    @property
    def ends(self) -> tuple[str, str]:
        """The headings of `low` and `high`."""
        return f"{self.level * 100:g}% low", f"{self.level * 100:g}% high"

    def table(self, heading: str = "AP", per_class: bool = True) -> str:
        header = "Class", heading, *self.ends
        rows = [(name, *interval) for name, interval in self.per_class.items()] * per_class
        return format_table(header, [("overall", self.value, self.low, self.high), *rows])

    def to_dict(self) -> dict[str, Any]:
        """In plain JSON types, with None for NaN."""
        return dict(for_json(self))

    def __str__(self) -> str:
        return self.table("Value")


def weighted_average_precisions(
    matches: Matches, protocol: Protocol, weights: Array, threads: int
) -> Array:
    """resamples x classes, with each image counted as often as `weights` says."""
    found = _core.resample(matches, protocol, weights, threads)
    return found.reshape(len(weights), len(matches.class_ids))


def resample(
    matches: Matches, protocol: Protocol, resamples: int, seed: int, threads: int
) -> Array:
    """AP as resamples x classes. The same seed and number of images give the same draws."""
    resamples = whole_number("resamples", resamples, 1, MOST_RESAMPLES)
    # numpy also takes None or a generator, which would give a pair of results different draws.
    random, images = np.random.default_rng(whole_number("seed", seed)), len(matches.image_ids)
    step = max(_MOST_WEIGHTS_AT_ONCE // max(images, 1), 1)
    parts = []
    for done in range(0, resamples, step):
        weights = np.empty((min(step, resamples - done), images), np.uint16)
        for row in weights if images else ():
            row[:] = np.bincount(random.integers(images, size=images), minlength=images)
        parts.append(weighted_average_precisions(matches, protocol, weights, threads))
    return np.concatenate(parts)


def intervals(
    value: float,
    per_class: dict[Any, float],
    draws: Array,
    matches: Matches,
    level: float,
    paired: bool = False,
) -> Intervals:
    """A draw that leaves a class without positives says nothing of it."""
    if not 0 < level < 1:
        raise InputError(f"level must be between 0 and 1, such as 0.95, not {level!r}")

    objects, images = positives(matches), len(matches.image_ids)

    def around(estimate: float, values: Array, trusted: bool, rarity: float = 0) -> Interval:
        # Of too few draws, none is expected outside the interval, so they cannot show its ends.
        if not trusted or round(len(values) * (1 - level), 9) < 1:
            return Interval(estimate, np.nan, np.nan)
        # AP runs high on few objects, and resampling adds about half of that bias again. A plain
        # percentile interval would be off by both. So the draws' spread is put around the estimate,
        # and one end is moved out by the bias that the estimate may have.
        bias = 2 * (values.mean() - estimate)
        spread = np.quantile(values, [(1 - level) / 2, (1 + level) / 2]) - values.mean()
        # Copies of a lone object show neither its variance nor its bias. In a pair, biases cancel.
        unseen = 0 if paired else _BIAS_OF_ONE_OBJECT * rarity
        ends = estimate + spread * (1 + rarity) - [max(bias, 0) + unseen, min(bias, 0)]
        return Interval(estimate, *np.clip(ends, -1 if paired else 0, 1).tolist())

    defined = ~np.isnan(draws)
    counts = defined.sum(axis=1)
    means = np.nansum(draws, axis=1)[counts > 0] / counts[counts > 0]
    trusted = (objects >= LEAST_OBJECTS) & (images >= LEAST_IMAGES_FOR_CLASSES)
    if not paired:  # if all of a class's objects are missed, or all perfect, the draws are the same
        trusted &= np.fmax.reduce(draws) > np.fmin.reduce(draws) + 1e-9
    by_class = {
        name: around(estimate, draws[defined[:, at], at], trusted[at])
        for at, (name, estimate) in enumerate(per_class.items())
    }
    rarity = np.sum(1 / objects) / max(len(objects), 1)
    overall = around(
        value, means, objects.sum() >= LEAST_OBJECTS and images >= LEAST_IMAGES, rarity
    )
    return Intervals(*overall, level, by_class)


def confidence_interval(
    scored: Scored, level: float = 0.95, resamples: int = 1000, seed: int = 0
) -> Intervals:
    matches = scored._with_classes(scored._matches, scored.per_class)
    draws = resample(matches, scored.protocol, resamples, seed, scored._threads)
    return intervals(scored.map, scored.per_class, draws, matches, level)
