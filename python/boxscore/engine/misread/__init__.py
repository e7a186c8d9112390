"""Refuses input that another plain reading fits overwhelmingly better; see docs/errors.md."""

import os
from collections.abc import Collection, Mapping
from shlex import quote
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine.misread import boxes
from boxscore.engine.misread.classes import best_numbering, misread_classes
from boxscore.engine.misread.evidence import (
    FEWEST_HITS,
    LONGEST_MAP,
    Finding,
    as_given,
    leaves_room,
    spelt,
)
from boxscore.engine.misread.images import misread_image_ids
from boxscore.engine.misread.resizing import misread_size
from boxscore.engine.misread.sample import NO_SAMPLE, OUTLINES, ROTATED, Sample, draw, merge
from boxscore.engine.scene import Scene
from boxscore.errors import InputError, warn

__all__ = [
    "NO_SAMPLE",
    "Interface",
    "MisreadError",
    "Sample",
    "best_numbering",
    "check",
    "draw",
    "merge",
]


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
    sample: Sample,
    interface: Interface,
    scene: Scene | None = None,
    classes: Collection[Any] | None = None,
    listed: Collection[Any] | None = None,
) -> None:
    """Raises MisreadError, unless BOXSCORE_AS_GIVEN is set.

    `scene` is the one that the whole sample came from, `classes` those that are evaluated if not
    all are, and `listed` those that the ground truth declares.
    """
    if np.minimum(sample.truth.counts, sample.detections.counts).sum() < _FEWEST_DETECTIONS:
        return
    if os.environ.get("BOXSCORE_AS_GIVEN", "").lower() not in ("", "0", "false", "no"):
        return
    with np.errstate(all="ignore"):  # a broken box meets nothing, and is reported elsewhere
        if _plainly_fits(sample.first(_GLANCE).confident()):
            return
        sample = sample.by_size()
        finding = _find(sample, scene, classes, listed)
        at = None if finding else boxes.relative_side(sample.confident())
    if at is not None:
        warn(
            f"{(sample.truth, sample.detections)[at].name}: the boxes lie within 0..1, but the "
            "other side's are in pixels. Multiply relative boxes by the image's size."
        )
    if finding:
        error = MisreadError(
            f"{finding.source}: {finding.claim}.\n{finding.evidence}\n{_advice(finding, interface)}"
        )
        error.fix = finding.fix
        raise error


def _plainly_fits(sample: Sample) -> bool:
    """The usual case, told from a few images: close boxes of the right class."""
    if sample.truth.layout == ROTATED:
        return False
    classes, labels = sample.truth.classes, sample.detections.classes
    met, close, right = set(), set(), set()
    for at, row, iou in zip(*(each.tolist() for each in as_given(sample)(0)), strict=True):
        met.add(row)
        if iou >= 0.75:
            close.add(at)
        if classes[at] == labels[row]:
            right.add(row)
    fits = len(close) > 0.45 * len(labels) and len(right) > 0.85 * len(met)
    return fits and boxes.absurd_share(sample) < 0.1


def _find(
    whole: Sample,
    scene: Scene | None,
    classes: Collection[Any] | None,
    listed: Collection[Any] | None,
) -> Finding | None:
    sample = whole.confident()
    given = as_given(sample)
    hits, tries = given(0).hits()[0], len(sample.detections.boxes)
    layouts = {sample.truth.layout, sample.detections.layout}
    if hits < FEWEST_HITS and (at := boxes.relative_side(sample)) is not None:
        return None if ROTATED in layouts else boxes.misread_units(sample, at, given)
    finding = boxes.misread_angles(sample) if ROTATED in layouts else misread_size(sample, given)
    if not finding and layouts.isdisjoint((ROTATED, OUTLINES)):
        finding = boxes.misread_layout(sample, given)
    # File names are slow to read, so they wait until the objects of other images fit as well.
    is_doubtful = leaves_room(given(0), tries) and hits <= tries / 5 + 1.5 * given(1).hits()[0]
    if not finding and scene and is_doubtful:
        finding = misread_image_ids(scene, given)
    return finding or misread_classes(whole, scene, listed, classes)


def _advice(finding: Finding, interface: Interface) -> str:
    fix, options = dict(finding.fix), interface.options
    layouts = {fix.get("truth_box_format"), fix.get("detection_box_format")}
    if "truth_box_format" not in options and len(layouts) == 1 and None not in layouts:
        fix = {"box_format": layouts.pop()}
    remedy = finding.remedy
    if fix and fix.keys() <= set(options):
        remedy = "Pass " + " and ".join(_keyword(*each, interface) for each in fix.items())
    escape = "set BOXSCORE_AS_GIVEN=1"
    if "as_given" in options:
        escape = "pass as_given=True" + " (--as-given)" * interface.has_flags
    return f"{remedy}, or {escape} to score the input as it is. {finding.caveat}".rstrip()


def _keyword(name: str, value: Any, interface: Interface) -> str:
    flag = "--" + name.replace("_", "-")
    if isinstance(value, str):
        flag += f"={value}" if value[0] in "+-" else f" {value}"
    elif len(value) > LONGEST_MAP or not all(isinstance(id_, int) for id_ in value):
        flag += " takes it as JSON"
    else:
        pairs = (f"{label}={'' if cls is None else cls}" for label, cls in value.items())
        flag += "=" + quote(",".join(pairs))
    return f"{name}={spelt(value)}" + f" ({flag})" * interface.has_flags
