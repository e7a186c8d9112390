"""How well a reading fits, and when that is beyond doubt."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.misread.sample import ROTATED, Sample
from boxscore.engine.tables import Array

FEWEST_HITS = 8
SURE = 10.0
"""A surprise that luck reaches less than once in e^10, or 22,000, tries."""
_LEVELS = (0.5, 0.75)
_RATIO = 2.5
_CONTROLS = 8
_REAL_SHARES = 0.95, 0.05
"""Of the detections above some score, and of those below it, that are no junk."""
_SHARPNESS = np.array([4, 10, 30])[:, None, None]
LONGEST_MAP = 100


class Finding(NamedTuple):
    """A reading that fits overwhelmingly better than the input as given."""

    source: str
    claim: str
    evidence: str
    remedy: str
    """The change to the input that mends it, as the first half of a sentence."""
    fix: Mapping[str, Any]
    """The keywords that do the same, if there are any."""
    caveat: str = ""


def spelt(value: Any) -> str:
    if isinstance(value, str):
        return f'"{value}"'
    if len(value) <= LONGEST_MAP:
        return repr(value)
    start = repr(dict(list(value.items())[:8]))[:-1]
    return f"{start}, ...}} (the error's `fix` attribute holds all {len(value):,})"


class Meetings(NamedTuple):
    """The pairs of an object and a detection that overlap by half or more."""

    objects: Array
    detections: Array
    ious: Array

    def met(self, level: float = 0.5) -> Array:
        """The objects. Each counts once, however many detections crowd on it."""
        return np.flatnonzero(np.bincount(self.objects[self.ious >= level]))

    def hits(self) -> list[int]:
        return [min(len(self.met(level)), self._found(level)) for level in _LEVELS]

    def closeness(self) -> float:
        """A measure of fit to which loose meetings, as junk has, add little."""
        return round(float(((self.ious - 0.5) ** 2).sum()), 6)

    def closest(self, rows: Array) -> Array:
        """The best overlap of each of these detections, or 0."""
        ious = np.zeros(self.detections.max(initial=rows.max()) + 1)
        np.maximum.at(ious, self.detections, self.ious)
        return np.asarray(ious[rows])

    def _found(self, level: float) -> int:
        return int(np.count_nonzero(np.bincount(self.detections[self.ious >= level])))


NO_MEETINGS = Meetings(np.empty(0, np.int64), np.empty(0, np.int64), np.empty(0))
Meet = Callable[[int], Meetings]
"""A reading, applied with each image's detections moved this many images on."""


def meeting(sample: Sample, objects: Array, detections: Array) -> Meet:
    truth, found = sample.truth.counts, sample.detections.counts
    return cache(
        lambda offset: Meetings(*_core.meetings(objects, truth, detections, found, offset))
    )


def as_given(sample: Sample) -> Meet:
    return meeting(sample, sample.truth.places(), sample.detections.places())


def surprise(hits: float, tries: float, rate: float) -> float:
    """-log of a bound on the chance of so many hits, if each try hits at this rate (Chernoff)."""
    if hits <= tries * rate:
        return 0.0
    shares = (hits, rate), (tries - hits, 1 - rate)
    return sum(count * math.log(count / (tries * share)) for count, share in shares if count > 0)


def novelty(sample: Sample, objects: Array) -> float:
    """What each object counts for, if those in one place count once, as in a still video."""
    boxes = np.nan_to_num(sample.truth.boxes[objects[:256], :4])
    # Not np.median, whose first call imports numpy.ma and takes longer than a small evaluation.
    reach = 0.015 * np.sort(abs(boxes).max(axis=1))[len(boxes) // 2]
    near = np.logical_and.reduce([abs(side[:, None] - side) <= reach for side in boxes.T])
    return float((1 / near.sum(axis=1).clip(1)).mean())


def leaves_room(given: Meetings, tries: int) -> bool:
    """Whether any reading could be overwhelmingly better than one with these meetings."""
    loose, close = given.hits()
    return _RATIO * close <= tries and loose < 0.9 * tries


def _pays(sample: Sample, meet: Meet, rows: Array) -> Array:
    """Each detection bets that it fits its own image better than the nearest ones, once for each
    closeness of fit. By luck a bet pays 1 on average."""
    offsets = sorted({step % len(sample.keys) for step in range(-_CONTROLS, _CONTROLS + 1)})
    fits = (np.array([meet(each).closest(rows) for each in offsets]) + 0.3) ** _SHARPNESS
    return np.asarray(fits[:, 0] / fits.mean(axis=1))


def _winnings(pays: Array) -> float:
    """The logarithm of their peak, bet after bet. By luck it passes n once in e^n tries (Ville)."""
    runs = np.vstack([np.log1p(stake * (pays - 1)) for stake in (0.9, 0.4)]).cumsum(axis=1)
    return float(np.logaddexp.reduce(runs).max() - np.log(len(runs)))


def _trust(pays: Array) -> Array:
    """The chance that each detection found its object, and is not junk that happens to lie on it.

    Down to some score most are real, and after it few are. This weighs every such score.
    """
    high, low = (1 + share * (pays - 1) for share in _REAL_SHARES)
    fits = np.log(high / low).cumsum(axis=1) + np.log(low).sum(axis=1, keepdims=True)
    is_high = np.exp(fits - np.logaddexp.reduce(fits, axis=None))[:, ::-1].cumsum(axis=1)[:, ::-1]
    is_low = is_high[:, :1] - is_high
    real = is_high * _REAL_SHARES[0] / high + is_low * _REAL_SHARES[1] / low
    return np.asarray((pays * real).sum(axis=0))


def trust_in(sample: Sample, meet: Meet) -> Array:
    rows = np.argsort(-sample.detections.scores, kind="stable")
    return np.asarray(_trust(_pays(sample, meet, rows))[np.argsort(rows)])


class Lead(NamedTuple):
    evidence: str
    """A sentence that lacks its end, which says how the input was read."""
    fit: float
    """The sum of the overlaps, for choosing between two readings that both lead."""


def lead_of(sample: Sample, meet: Meet, given: Meet, sure: float = SURE) -> Lead | None:
    """The evidence for a reading, if it is overwhelming.

    It must beat the input as given, and also its own fit to the objects of the next images, which
    are of about the same size. A model that knows only where objects usually lie fits those too.
    """
    found, tries = meet(0), len(sample.detections.boxes)
    if len(found.ious) < max(FEWEST_HITS, tries / 10) or len(sample.keys) < 2:
        return None
    counts = _meets_more(sample, meet, given(0), sure)
    # Angles that all shrink to nearly 0 would fit closer too.
    if not counts and sample.truth.layout != ROTATED:
        counts = _fits_closer(sample, meet, given, sure)
    if not counts:
        return None
    return Lead(f"Of {tries:,} confident detections, {counts}", float(found.ious.sum()))


def _meets_more(sample: Sample, meet: Meet, given: Meetings, sure: float) -> str | None:
    found, tries = meet(0), len(sample.detections.boxes)
    hits, before = found.hits(), given.hits()
    least = max(FEWEST_HITS, tries / 10)
    ahead = [at for at, count in enumerate(hits) if count >= max(least, _RATIO * before[at])]
    if not ahead or hits[0] < before[0]:
        return None
    offsets = range(1, min(len(sample.keys), _CONTROLS + 1))
    luck = np.mean([meet(offset).hits() for offset in offsets], axis=0)
    for at in ahead:
        usual = max(luck[at], before[at]) + 0.5
        weight = novelty(sample, found.met(_LEVELS[at]))
        surprising = weight * surprise(hits[at], tries, usual / tries) >= sure
        if surprising and weight * hits[at] >= FEWEST_HITS - 1 and hits[at] >= 1.5 * luck[at]:
            return f"{before[at]:,} {'closely ' * at}meet an object as given and {hits[at]:,} do"
    return None


def _fits_closer(sample: Sample, meet: Meet, given: Meet, sure: float) -> str | None:
    """Almost any box meets a large, central object, so this asks how closely each one fits."""
    # An image's detections may be near copies, so its best one stands for them all.
    rows = np.cumsum(sample.detections.counts) - sample.detections.counts
    rows = rows[np.argsort(-sample.detections.scores[rows], kind="stable")]
    change = meet(0).closest(rows) - given(0).closest(rows)
    gains, losses = change > 0.05, change < -0.05
    if gains.sum() < max(FEWEST_HITS, 0.7 * losses.sum()):
        return None
    weight, pays = novelty(sample, meet(0).met()), _pays(sample, meet, rows)
    if weight * (fit := _winnings(pays)) < sure:
        return None
    # Junk fits better or worse at random, so it hardly counts.
    before = _pays(sample, given, rows)
    better, worse = _trust(pays)[gains].sum(), _trust(before)[losses].sum()
    lead = max(2 * surprise(better, better + worse, 0.5), fit - max(_winnings(before), 0))
    if better < max(5, _RATIO * worse) or weight * lead < sure:
        return None
    counts = f"{worse:.0f} plainly fit an object better as given and {better:.0f} do"
    return f"taking each image's best, {counts}"
