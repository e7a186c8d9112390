"""Another reading of detections: in the pixels of the model's square input, not the image's."""

from typing import NamedTuple

import numpy as np

from boxscore.engine.misread.boxes import best_fit_of_layouts
from boxscore.engine.misread.evidence import SURE, Finding, Meetings, lead_of, meeting
from boxscore.engine.misread.sample import Sample
from boxscore.engine.tables import Array

# Networks take multiples of 32, and SSD 300. Some tools count in percent or in thousandths.
_SIDES = np.array([100, 300, 1000, *range(128, 2049, 32)])
_TRIED_SIDES = 8


class _Resizing(NamedTuple):
    how: str
    remedy: str
    keeps_shape: bool = True
    is_centred: bool = False

    def square(self, sizes: Array) -> tuple[Array, Array]:
        """The extent and the margin of the model's input, in the pixels of each row's image."""
        extent = sizes.max(axis=1, keepdims=True) if self.keeps_shape else sizes
        return extent, (extent - sizes) / 2 * self.is_centred


_SCALE = "by the image's longer side / {0}"
_RESIZINGS = (
    _Resizing(
        "stretched to {0} x {0}",
        "Multiply x by the image's width / {0} and y by its height / {0}",
        keeps_shape=False,
    ),
    _Resizing("resized to a longer side of {0}", f"Multiply them {_SCALE}"),
    _Resizing(
        "letterboxed to {0} x {0}",
        f"Subtract the padding and multiply them {_SCALE}",
        is_centred=True,
    ),
)


def _usual(coordinates: Array) -> Array:
    return np.asarray(np.nan_to_num(coordinates, posinf=0, neginf=0).mean())


def misread_size(sample: Sample, given: Meetings) -> Finding | None:
    truth, found = sample.truth, sample.detections
    if 10 * given.hits()[-1] > len(found.boxes) or not (sample.sizes > 0).all():
        return None
    mine, theirs = (sample.sizes[:, [1, 0, 1, 0]].repeat(s.counts, axis=0) for s in (truth, found))
    readings = []
    for resizing in _RESIZINGS:
        # Detections lie where objects do, on average, which tells about how large the square is.
        extent, margin = resizing.square(mine)
        guess = _usual(found.boxes) / _usual((truth.boxes + margin) / extent)
        extent, margin = resizing.square(theirs)
        for side in _SIDES[np.argsort(abs(np.log(_SIDES / guess)))[:_TRIED_SIDES]].tolist():
            meet = meeting(sample, truth.boxes, found.boxes * extent / side - margin)
            readings.append((meet(0).ious.sum(), meet, resizing, side))
    fit, meet, resizing, side = max(readings, key=lambda each: round(each[0], 6))
    # The best of many readings has had as many chances.
    lead = lead_of(sample, meet, given, SURE + np.log(len(readings)))
    # Widths that are taken for corners swell boxes too.
    if not lead or fit <= best_fit_of_layouts(sample):
        return None
    return Finding(
        found.name,
        f"the coordinates look like those of the image {resizing.how.format(side)}",
        f"{lead.evidence} when scaled back.",
        resizing.remedy.format(side),
        {},
    )
