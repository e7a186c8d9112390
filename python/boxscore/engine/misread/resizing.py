"""Other readings of detections: in the pixels of a resized image, such as the model's input."""

from collections.abc import Callable, Iterator
from fractions import Fraction
from functools import partial
from typing import NamedTuple

import numpy as np

from boxscore.engine.misread.boxes import best_fit_of_layouts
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
_TRIED_SIDES, _REFINEMENTS = 8, 8
_STEPS = 1.04 ** np.arange(-5, 6)[:, None]


class _Reading(NamedTuple):
    meet: Meet
    claim: str
    remedy: str


class _Resizing(NamedTuple):
    how: str
    remedy: str
    extent: Callable[[Array], Array]
    """The length, in the pixels of each row's image, that the model's side stands for."""
    is_centred: bool = False

    def square(self, sizes: Array) -> tuple[Array, Array]:
        """The extent and the margin of the model's input."""
        extent = self.extent(sizes)
        return extent, (extent - sizes) / 2 * self.is_centred


_LONGER, _SHORTER = (partial(each, axis=1, keepdims=True) for each in (np.max, np.min))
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
        is_centred=True,
    ),
)


def _usual(coordinates: Array, axis: int | None = None) -> Array:
    return np.asarray(np.nan_to_num(coordinates, posinf=0, neginf=0).mean(axis))


def _fit(meet: Meet) -> float:
    return round(float(meet(0).ious.sum()), 6)


def _resized(sample: Sample) -> Iterator[_Reading]:
    truth, found = sample.truth, sample.detections
    mine, theirs = sample.scales(truth), sample.scales(found)
    for resizing in _RESIZINGS:
        # Detections lie where objects do, on average, which tells about how large the square is.
        extent, margin = resizing.square(mine)
        guess = _usual(found.boxes) / _usual((truth.boxes + margin) / extent)
        extent, margin = resizing.square(theirs)
        for side in _SIDES[np.argsort(abs(np.log(_SIDES / guess)))[:_TRIED_SIDES]].tolist():
            yield _Reading(
                meeting(sample, truth.boxes, found.boxes * extent / side - margin),
                f"like those of the image {resizing.how.format(side)}",
                resizing.remedy.format(side),
            )


def _scaled(sample: Sample) -> Iterator[_Reading]:
    """By the factors of x and y that fit best, if any do. They need no image sizes."""
    objects, boxes = sample.truth.boxes, sample.detections.boxes

    def meet(factors: Array) -> Meet:
        return meeting(sample, objects, boxes * np.tile(factors, 2))

    guess = _usual(objects[:, 2:], 0) / _usual(boxes[:, 2:], 0)
    starts = *(guess * _STEPS), *(guess.mean() * _STEPS).repeat(2, axis=1)
    factors = max(starts, key=lambda each: _fit(meet(each)))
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
        )


def _spelt(factor: float, error: float) -> str:
    """As a simple fraction, if one lies within the error."""
    power = 1 if factor >= 1 else -1
    fractions = (Fraction(factor**power).limit_denominator(most) ** power for most in range(1, 5))
    return next((str(each) for each in fractions if abs(each - factor) <= error), f"{factor:.4g}")


def misread_size(sample: Sample, given: Meet) -> Finding | None:
    if 5 * given(0).hits()[-1] > len(sample.detections.boxes):
        return None
    # A known resizing is exact, so it wins where a factor made to measure fits about as well.
    fits = [(0.99 * _fit(each.meet), each) for each in _scaled(sample)]
    if (sample.sizes > 0).all():
        fits += [(_fit(each.meet), each) for each in _resized(sample)]
    if not fits:
        return None
    meet, claim, remedy = max(fits, key=lambda each: each[0])[1]
    # The best of many readings has had as many chances.
    lead = lead_of(sample, meet, given, SURE + 3)
    # Widths that are taken for corners swell boxes too.
    if not lead or lead.fit <= best_fit_of_layouts(sample):
        return None
    evidence = f"{lead.evidence} when scaled back."
    return Finding(sample.detections.name, f"the coordinates look {claim}", evidence, remedy, {})
