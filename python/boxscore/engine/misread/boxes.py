"""Other readings of boxes: their layout, their units and their angles."""

import itertools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from boxscore.engine.misread.evidence import (
    FEWEST_HITS,
    NO_MEETINGS,
    SURE,
    Finding,
    Lead,
    Meet,
    Meetings,
    as_given,
    lead_of,
    leaves_room,
    meeting,
)
from boxscore.engine.misread.sample import OUTLINES, Drawn, Sample, impossible
from boxscore.engine.tables import Array, to_corners

RELATIVE = "relative-"
# Each layout is possible for fewer sets of numbers than the next, so it is likelier where both are.
_LAYOUTS = {
    "xyxy": "corners (x1, y1, x2, y2)",
    "yxyx": "corners with y first (y1, x1, y2, x2)",
    "cxcywh": "centre x, centre y, width, height",
    "xywh": "x, y, width, height",
}
_CORNERS = ("xyxy", "yxyx")
_OPTIONS = ("truth_box_format", "detection_box_format")


def _layout(side: Drawn) -> str:
    return side.layout.removeprefix(RELATIVE)


def _reread(sample: Sample, side: Drawn, layout: str) -> Array:
    """The corners, had the side's numbers been read in this layout."""
    given = _layout(side)
    if layout == given:
        return side.boxes
    scale = np.nan_to_num(sample.scales(side), nan=1) if given != side.layout else 1.0
    numbers = side.boxes / scale
    if given == "yxyx":
        numbers = numbers[:, [1, 0, 3, 2]]
    elif given != "xyxy":
        numbers[:, 2:] -= numbers[:, :2]
        numbers[:, :2] += numbers[:, 2:] / 2 * (given == "cxcywh")
    return np.asarray(to_corners(numbers, layout) * scale)


class _Reading(NamedTuple):
    layouts: tuple[str, str]
    lead: Lead


def in_each_layout(sample: Sample) -> Iterator[tuple[Array, str]]:
    """The detections as given, and then in each other possible layout, with what that asks for."""
    found = sample.detections
    yield found.boxes, ""
    for layout in _LAYOUTS if found.layout in _LAYOUTS else ():
        boxes = _reread(sample, found, layout)
        if layout != found.layout and (boxes[:, 2:] < boxes[:, :2]).any(axis=1).mean() < 0.1:
            yield boxes, f"Convert the boxes from {_LAYOUTS[layout]} to {_LAYOUTS[found.layout]}. "


def closeness_of_layouts(sample: Sample) -> float:
    """The most that any layout of one side gives."""
    truth, found = sample.truth, sample.detections
    if OUTLINES in (truth.layout, found.layout):
        return 0.0
    pairs = [(_reread(sample, truth, each), found.boxes) for each in _LAYOUTS]
    pairs += [(truth.boxes, _reread(sample, found, each)) for each in _LAYOUTS]
    return max(meeting(sample, *pair)(0).closeness() for pair in pairs)


def closeness_in_place(sample: Sample) -> float:
    """The most that the detections give if they grow or shrink about their centres.

    A weak model's boxes are often all too tight or too loose, and no reading is to blame for that.
    """
    boxes = sample.detections.boxes
    outward = (boxes - boxes[:, [2, 3, 0, 1]]) / 2
    growths = [*itertools.product((0.65, 1, 1.5), repeat=2)]
    growths += [(each, each) for each in (0.4, 0.5, 0.8, 1.25, 2, 2.5)]
    grown = (boxes + outward * (np.tile(each, 2) - 1) for each in growths)
    return max(meeting(sample, sample.truth.boxes, each)(0).closeness() for each in grown)


def misread_layout(sample: Sample, given: Meet) -> Finding | None:
    truth, detections = sample.truth, sample.detections
    tries, limits = len(detections.boxes), sample.scales(truth)
    absurd = sample.absurd_share()
    if absurd < 0.2 and not leaves_room(given(0), tries):
        return None
    objects = {layout: _reread(sample, truth, layout) for layout in _LAYOUTS}
    boxes = {layout: _reread(sample, detections, layout) for layout in _LAYOUTS}
    possible = [each for each in _LAYOUTS if impossible(objects[each], limits, 0.05) <= 0.02]
    own = _layout(truth), _layout(detections)

    readings = []
    sound = [each for each in _LAYOUTS if impossible(objects[each], limits, 0.25) <= absurd + 0.2]
    for mine, theirs in itertools.product(sound, _LAYOUTS):
        # Taking corners for widths on both sides swells all boxes, so that even poor ones meet.
        # Fit is then no guide, and only ground truth that cannot be as given tells.
        cures = absurd >= 0.2 and mine in possible and (mine in _CORNERS) != (own[0] in _CORNERS)
        if cures or (mine != own[0]) + (theirs != own[1]) == 1:
            meet = meeting(sample, objects[mine], boxes[theirs])
            sure = SURE / 3 if absurd >= 0.2 and mine in possible else SURE
            lead = lead_of(sample, meet, (lambda _: NO_MEETINGS) if cures else given, sure)
            if lead and (cures or meet(0).closeness() > closeness_in_place(sample)):
                readings.append(_Reading((mine, theirs), lead))
    if not readings:
        return None

    # Numbers that all make sense as corners are corners.
    likely = [each for each in possible if each in _CORNERS] or possible
    readings = [each for each in readings if each.layouts[0] in likely] or readings
    best = max(each.lead.fit for each in readings)
    close = [each for each in readings if each.lead.fit >= 0.75 * best]
    kept = [each for each in close if each.layouts[0] == own[0]]
    layouts, lead = max(kept, key=lambda each: each.lead.fit) if kept else close[0]

    changed = [at for at in (0, 1) if layouts[at] != own[at]]
    sides = [(truth, detections)[at] for at in changed]
    evidence = f"{lead.evidence} when read that way."
    if 0 in changed and absurd >= 0.2:
        hits = meeting(sample, objects[layouts[0]], boxes[layouts[1]])(0).hits()[0]
        evidence = (
            f"As given, {absurd:.0%} of the objects have a negative size or leave their image. "
            f"Read that way they do not, and {hits:,} of {tries:,} confident detections meet one."
        )
    claims = [
        f"look like {_LAYOUTS[layouts[at]]}, but were read as {_LAYOUTS[own[at]]}" for at in changed
    ]
    return Finding(
        " and ".join(side.name for side in sides),
        "the boxes " + ", and the second's ".join(dict.fromkeys(claims)),
        evidence,
        "Convert the boxes to "
        + " and to ".join(dict.fromkeys(_LAYOUTS[own[at]] for at in changed)),
        {
            _OPTIONS[at]: side.layout.removesuffix(own[at]) + layouts[at]
            for at, side in zip(changed, sides, strict=True)
        },
    )


def relative_side(sample: Sample) -> int | None:
    """0 or 1, if only the truth or only the detections have boxes within about one pixel."""
    sides = sample.truth.boxes, sample.detections.boxes
    if all(abs(each[:, 0]).mean() > 3 for each in sides):
        return None
    reaches = [abs(each[:, :4]).max(axis=1) for each in sides]
    for at in (0, 1):
        tiny = np.count_nonzero((reaches[at] > 0) & (reaches[at] < 2.5))
        if tiny >= max(FEWEST_HITS, 0.9 * len(reaches[at])) and (reaches[1 - at] > 10).mean() > 0.5:
            return at
    return None


def _without_scale(corners: Array) -> Array:
    """Squares that meet where two boxes could be one, but for the scale of each axis."""
    shape = np.log((corners[:, 2:] - corners[:, :2]) / (corners[:, 2:] + corners[:, :2]))
    return np.hstack([shape - 0.5, shape + 0.5])


def misread_units(sample: Sample, at: int, given: Meet) -> Finding | None:
    side, other = (sample.truth, sample.detections)[at], (sample.detections, sample.truth)[at]
    scales, leads = sample.scales(side), {}
    sized = bool(np.isfinite(scales).mean() > 0.5)
    for layout in _LAYOUTS if side.layout in _LAYOUTS else [side.layout]:
        boxes = _reread(sample, side, layout)
        pair = (boxes * scales, other.boxes) if sized else map(_without_scale, (boxes, other.boxes))
        meet = meeting(sample, *list(pair)[:: -1 if at else 1])
        # Proper boxes that all lie in the unit square are half of the proof already.
        proper = impossible(boxes, np.ones_like(boxes), 0.25) <= 0.1
        if lead := lead_of(sample, meet, given, SURE / 3 if proper else SURE):
            leads[layout] = lead
    if not leads:
        return None
    layout = max(leads, key=lambda each: leads[each].fit)
    named = f", as {_LAYOUTS[layout]}" if layout != side.layout else ""
    convert = f", and convert them to {_LAYOUTS[side.layout]}" if named else ""
    return Finding(
        side.name,
        f"the coordinates look relative (0 to 1){named}, but those of {other.name} are in pixels",
        f"{leads[layout].evidence} when scaled.",
        f"Multiply them by the image's width and height{convert}",
        {_OPTIONS[at]: RELATIVE + layout} if sized and layout in _LAYOUTS else {},
    )


_ANGLES = {
    np.pi / 180: ("look like degrees, but were read as radians", "Multiply them by pi / 180"),
    -np.pi / 180: (
        "look like degrees that turn the other way, but were read as radians",
        "Multiply them by -pi / 180",
    ),
    180 / np.pi: ("look like radians, but were read as degrees", "Multiply them by 180 / pi"),
    -180 / np.pi: (
        "look like radians that turn the other way, but were read as degrees",
        "Multiply them by -180 / pi",
    ),
    -1.0: ("seem to turn the other way", "Change their sign"),
}


def _aligned(sample: Sample, factors: tuple[float, float]) -> Meet:
    """Meetings whose overlap also falls with the angle between the two long sides."""
    mine, theirs = sample.truth.bearings(factors[0]), sample.detections.bearings(factors[1])
    by_place = as_given(sample)

    def meet(offset: int) -> Meetings:
        # Places are known to fit, so luck is the angle of another detection in the same place.
        objects, detections, _ = by_place(0)
        turn = mine[objects] - theirs[np.roll(detections, offset * len(detections) // 9)]
        agreement = 1 - 1.5 * abs(np.sin(turn))
        kept = agreement >= 0.5
        return Meetings(objects[kept], detections[kept], agreement[kept])

    return meet


def _angle_readings() -> Iterator[tuple[float, float]]:
    for factor in _ANGLES:
        yield from ((1.0, factor), (factor, 1.0))
    yield np.pi / 180, np.pi / 180


def misread_angles(sample: Sample) -> Finding | None:
    given, tries = _aligned(sample, (1.0, 1.0)), len(sample.detections.boxes)
    if not leaves_room(given(0), tries):
        return None
    leads = {each: lead_of(sample, _aligned(sample, each), given) for each in _angle_readings()}
    found = {factors: lead for factors, lead in leads.items() if lead}
    if not found:
        return None
    sides = sample.truth, sample.detections

    def within_a_turn(factors: tuple[float, float]) -> bool:
        angles = (side.boxes[:, 4] * each for side, each in zip(sides, factors, strict=True))
        return not any((abs(each) > 7).any() for each in angles)

    factors = max(found, key=lambda each: (within_a_turn(each), round(found[each].fit, 6)))
    claim, remedy = _ANGLES[factors[1] if factors[0] == 1 else factors[0]]
    return Finding(
        " and ".join(side.name for side, each in zip(sides, factors, strict=True) if each != 1),
        f"the angles {claim}",
        f"{found[factors].evidence} when read that way.",
        remedy,
        {},
    )
