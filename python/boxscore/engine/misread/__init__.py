"""Refuses input that another plain reading fits overwhelmingly better; see docs/errors.md."""

import os
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.misread.sample import NO_SAMPLE, ROTATED, Sample, draw, merge
from boxscore.engine.scene import Scene
from boxscore.errors import InputError

__all__ = ["COCO_IDS", "NO_SAMPLE", "Interface", "MisreadError", "Sample", "check", "draw", "merge"]

# COCO numbers its 80 classes up to 90, with these gaps.
_GAPS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
COCO_IDS = tuple(id_ for id_ in range(1, 91) if id_ not in _GAPS)
_FEWEST_DETECTIONS = 3
_GLANCE = 32


class MisreadError(InputError):
    """Another reading of the input fits overwhelmingly better."""

    fix: Mapping[str, Any] = {}
    """The keywords of `evaluate` that give that reading, if there are any."""


class Interface(NamedTuple):
    """What a user can do about a refusal."""

    options: Collection[str] = ()
    """The keywords that the interface takes."""
    has_flags: bool = False
    """Whether the command line has them too."""


def check(
    given: Scene | Sample,
    interface: Interface,
    classes: Collection[Any] | None = None,
    listed: Collection[Any] | None = None,
    threads: int = 1,
) -> None:
    """Raises MisreadError, unless BOXSCORE_AS_GIVEN is set.

    `classes` are those that are evaluated if not all are, and `listed` those that the ground truth
    declares.
    """
    if os.environ.get("BOXSCORE_AS_GIVEN", "").lower() not in ("", "0", "false", "no"):
        return
    few = given.first(_GLANCE) if isinstance(given, Sample) else draw(given, 1.0, _GLANCE, threads)
    with np.errstate(all="ignore"):  # a broken box meets nothing, and is reported elsewhere
        if not _plainly_fits(few):
            from boxscore.engine.misread.search import search

            sample, scene = (given, None) if isinstance(given, Sample) else (draw(given), given)
            search(sample.by_size(), interface, scene, classes, listed)


def _plainly_fits(sample: Sample) -> bool:
    """The usual case, told from a few images: close boxes of the right class."""
    is_confident = sample.is_confident().tolist()
    if sum(is_confident) < _FEWEST_DETECTIONS:
        return True
    truth, found = sample.truth, sample.detections
    met, close, right = set(), set(), set()
    pairs = _core.meetings(truth.places(), truth.counts, found.places(), found.counts, 0)
    for at, row, iou in zip(*(each.tolist() for each in pairs), strict=True):
        if is_confident[row]:
            met.add(at)
            if iou >= 0.75:
                close.add(at)
            if truth.classes[at] == found.classes[row]:
                right.add(at)
    if len(close) <= 0.45 * sum(is_confident) or len(right) <= 0.85 * len(met):
        return False
    if truth.layout == ROTATED:
        turns = truth.bearings()[pairs[0]] - found.bearings()[pairs[1]]
        return bool(np.mean(abs(np.sin(turns)) < 1 / 6) > 0.6)
    # A thin padding leaves most boxes close, but moves them all right or down by some pixels.
    shifts = (found.boxes[pairs[1]] - truth.boxes[pairs[0]]).sum(axis=1)
    is_padded = np.count_nonzero(shifts > 8) > 2 * np.count_nonzero(shifts < -8) + len(shifts) / 10
    return not is_padded and sample.absurd_share() < 0.1
