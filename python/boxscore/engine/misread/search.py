"""Tries the other readings in turn, and words the refusal."""

from collections.abc import Collection
from shlex import quote
from typing import Any

from boxscore.engine.misread import Interface, MisreadError, boxes
from boxscore.engine.misread.classes import misread_classes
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
from boxscore.engine.misread.sample import OUTLINES, ROTATED, Sample
from boxscore.engine.scene import Scene
from boxscore.errors import warn


def search(
    whole: Sample,
    interface: Interface,
    scene: Scene | None,
    classes: Collection[Any] | None,
    listed: Collection[Any] | None,
) -> None:
    sample = whole.confident()
    given, relative = as_given(sample), boxes.relative_side(sample)
    hits, tries = given(0).hits()[0], len(sample.detections.boxes)
    layouts = {sample.truth.layout, sample.detections.layout}
    if hits < FEWEST_HITS and relative is not None:
        finding = None if ROTATED in layouts else boxes.misread_units(sample, relative, given)
    else:
        finding = (
            boxes.misread_angles(sample) if ROTATED in layouts else misread_size(sample, given)
        )
        if not finding and layouts.isdisjoint((ROTATED, OUTLINES)):
            finding = boxes.misread_layout(sample, given)
        # File names are slow to read, so they wait until the objects of other images fit as well.
        is_doubtful = leaves_room(given(0), tries) and hits <= tries / 5 + 1.5 * given(1).hits()[0]
        if not finding and scene and is_doubtful:
            finding = misread_image_ids(scene, given)
        finding = finding or misread_classes(whole, scene, listed, classes)
    if finding:
        error = MisreadError(
            f"{finding.source}: {finding.claim}.\n{finding.evidence}\n{_advice(finding, interface)}"
        )
        error.fix = finding.fix
        raise error
    if relative is not None:
        warn(
            f"{(sample.truth, sample.detections)[relative].name}: the boxes lie within 0..1, but "
            "the other side's are in pixels. Multiply relative boxes by the image's size."
        )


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
