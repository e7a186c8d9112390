"""Other readings of detections: in the pixels of a resized image, such as the model's input."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine.misread.boxes import closeness_in_place, closeness_of_layouts, in_each_layout
from boxscore.engine.misread.evidence import (
    FEWEST_HITS,
    SURE,
    Finding,
    Meet,
    lead_of,
    meeting,
)
from boxscore.engine.misread.sample import Sample
from boxscore.engine.tables import Array

# Networks take multiples of 32, and some 300 or 600. Some tools count in percent or in thousandths.
_SIDES = np.array([100, 300, 600, 1000, *range(128, 2049, 32)])
_USUAL_SIDES = {100, 300, 320, 416, 512, 640, 800, 1000, 1024, 1280}
_TRIED_SIDES, _REFINEMENTS = 8, 8
_STEPS = 1.04 ** np.arange(-5, 6)[:, None]


class _Reading(NamedTuple):
    meet: Meet
    claim: str
    remedy: str
    favour: float
    """Settles a near tie: for the usual sides, and against factors made to measure."""


class _Resizing(NamedTuple):
    how: str
    remedy: str
    extent: Callable[[Array], Array]
    """The length, in the pixels of each row's image, that the model's side stands for."""
    stride: float = 0
    """Both ends are padded up to a multiple of this, or to the whole side."""

    def margin(self, sizes: Array, side: float) -> Array:
        """In the pixels of each row's image."""
        extent = self.extent(sizes)
        spare = np.round(side - sizes * side / extent)
        return np.asarray(spare % self.stride * extent / side / 2 if self.stride else 0 * sizes)


_LONGER: Callable[[Array], Any] = partial(np.max, axis=1, keepdims=True)
_SHORTER: Callable[[Array], Any] = partial(np.min, axis=1, keepdims=True)
_RESIZINGS = (
    _Resizing(
        "stretched to {0} x {0}",
        "Multiply x by the image's width / {0} and y by its height / {0}",
        np.asarray,
    ),
    _Resizing(
        "resized to a longer side of {0}", "Multiply them by the image's longer side / {0}", _LONGER
    ),
    _Resizing(
        "resized to a shorter side of {0}",
        "Multiply them by the image's shorter side / {0}",
        _SHORTER,
    ),
    _Resizing(
        "letterboxed to {0} x {0}",
        "Subtract the padding and multiply them by the image's longer side / {0}",
        _LONGER,
        stride=np.inf,
    ),
    _Resizing(
        "resized to a longer side of {0} and padded at both ends to a multiple of 32",
        "Subtract the padding and multiply them by the image's longer side / {0}",
        _LONGER,
        stride=32,
    ),
)


def _usual(coordinates: Array, axis: int | None = None) -> Array:
    return np.asarray(np.nan_to_num(coordinates, posinf=0, neginf=0).mean(axis))


def _resized(sample: Sample, boxes: Array, resizings: Sequence[_Resizing]) -> Iterator[_Reading]:
    objects = sample.truth.boxes
    mine, theirs = sample.scales(sample.truth), sample.scales(sample.detections)
    for resizing in resizings if (sample.sizes > 0).all() else ():
        # Detections lie where objects do, on average, which tells about how large the side is.
        guess = _usual(boxes) / _usual(
            (objects + resizing.margin(mine, 640)) / resizing.extent(mine)
        )
        stretched = boxes * resizing.extent(theirs)
        for side in _SIDES[np.argsort(abs(np.log(_SIDES / guess)))[:_TRIED_SIDES]].tolist():
            yield _Reading(
                meeting(sample, objects, stretched / side - resizing.margin(theirs, side)),
                f"like those of the image {resizing.how.format(side)}",
                resizing.remedy.format(side),
                1.05 if side in _USUAL_SIDES else 1,
            )


def _scaled(sample: Sample, boxes: Array) -> Iterator[_Reading]:
    """By the factors of x and y that fit best, if any do. They need no image sizes."""
    objects = sample.truth.boxes

    def meet(factors: Array) -> Meet:
        return meeting(sample, objects, boxes * np.tile(factors, 2))

    guess = _usual(objects[:, 2:], 0) / _usual(boxes[:, 2:], 0)
    starts = *(guess * _STEPS), *(guess.mean() * _STEPS).repeat(2, axis=1)
    factors = max(starts, key=lambda each: meet(each)(0).ious.sum())
    for _ in range(_REFINEMENTS):
        met = meet(factors)(0)
        if len(met.ious) < FEWEST_HITS:
            return
        mine, theirs = objects[met.objects], boxes[met.detections]
        centres = mine[:, :2] + mine[:, 2:]
        ratios = centres / (theirs[:, :2] + theirs[:, 2:])
        # Close pairs are seldom junk, and small boxes far from the origin tell the most.
        weights = met.ious[:, None] ** 6 * (centres / (mine[:, 2:] - mine[:, :2])) ** 2
        weights /= weights.sum(axis=0)
        factors = (weights * ratios).sum(axis=0)
    errors = np.minimum(3 * np.linalg.norm(weights * (ratios - factors), axis=0), 0.03 * factors)
    if abs(factors[0] - factors[1]) <= np.hypot(*errors):
        factors, errors = np.full(2, factors.mean()), np.full(2, np.hypot(*errors) / 2)
    if np.isfinite(errors).all() and (factors > 0).all():
        x, y = map(_spelt, factors.tolist(), errors.tolist())
        yield _Reading(
            meet(factors),
            "like those of a resized image",
            "Undo the resizing and any padding: the best fit multiplies "
            + (f"them by {x}" if x == y else f"x by {x} and y by {y}"),
            0.97,
        )


def _spelt(factor: float, error: float) -> str:
    """As a simple fraction, if one lies within the error."""
    power = 1 if factor >= 1 else -1
    fractions = (Fraction(factor**power).limit_denominator(most) ** power for most in range(1, 5))
    return next((str(each) for each in fractions if abs(each - factor) <= error), f"{factor:.4g}")


def _readings(sample: Sample, given: Meet) -> Iterator[_Reading]:
    if 5 * given(0).hits()[-1] > len(sample.detections.boxes):
        # Only a thin padding leaves so many boxes close.
        yield from _resized(sample, sample.detections.boxes, _RESIZINGS[-1:])
        return
    for boxes, conversion in in_each_layout(sample):
        for each in (*_resized(sample, boxes, _RESIZINGS), *_scaled(sample, boxes)):
            yield each._replace(remedy=conversion + each.remedy)


def misread_size(sample: Sample, given: Meet) -> Finding | None:
    readings = _readings(sample, given)
    best = max(readings, key=lambda each: each.favour * each.meet(0).closeness(), default=None)
    # The best of many readings has had as many chances.
    if not best or not (lead := lead_of(sample, best.meet, given, SURE + 3)):
        return None
    met, claim, remedy = best.meet(0), best.claim, best.remedy
    if met.closeness() <= 1.2 * max(closeness_of_layouts(sample), closeness_in_place(sample)):
        return None
    loose, close = met.hits()
    if 5 * close < loose:  # a loose fit may show that something is amiss, but not what
        if loose < 3 * given(0).hits()[0]:
            return None
        claim = "like those of a resized image, though no usual resizing fits closely"
        remedy = "Undo the model's own resizing, padding and cropping"
    evidence = f"{lead.evidence} when scaled back."
    return Finding(sample.detections.name, f"the coordinates look {claim}", evidence, remedy, {})
