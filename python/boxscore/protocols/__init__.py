"""The named protocols, and the user's settings applied to one."""

import numbers
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.arguments import choice, fraction, fractions, positive_numbers, score_threshold
from boxscore.engine.rules import CHOICES, NO_CAP, Protocol
from boxscore.engine.tables import MARKERS
from boxscore.errors import InputError
from boxscore.geometries import geometry_named
from boxscore.protocols import coco, crowdpose, lvis, lvis_fixed, voc, wholebody

# A name may come again for a geometry whose rules differ. Its first entry serves all others.
PROTOCOLS = (
    coco.COCO,
    coco.COCO_POSES,
    voc.VOC07,
    voc.VOC12,
    lvis.LVIS,
    lvis_fixed.LVIS_FIXED,
    crowdpose.CROWDPOSE,
    wholebody.WHOLEBODY,
)
NAMES = tuple(dict.fromkeys(each.name for each in PROTOCOLS))


def get_protocol(
    protocol: str | Protocol = "coco",
    *,
    iou_type: str | None = None,
    iou_thresholds: float | Iterable[float] | None = None,
    max_detections: int | Iterable[int] | None = None,
    sigmas: Iterable[float] | None = None,
    pixel_inclusive: bool | None = None,
    min_score: float | None = None,
    nms_iou: float | None = None,
) -> Protocol:
    """A protocol, checked, with these keywords of `evaluate` applied."""
    if not isinstance(protocol, Protocol):
        protocol = _named(protocol, iou_type)
    if iou_type not in (None, protocol.iou_type):
        protocol = replace(protocol, iou_type=geometry_named(iou_type).name, parameters=())
    if sigmas is not None and protocol.geometry.parameter_name != "sigmas":
        raise InputError(f"sigmas are for iou_type='keypoints', not for {protocol.iou_type!r}.")
    given: dict[str, Any] = {
        "parameters": None if sigmas is None else positive_numbers("sigmas", sigmas),
        "iou_thresholds": iou_thresholds,
        "pixel_inclusive": pixel_inclusive,
        "min_score": min_score,
        "nms_iou": nms_iou,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    if max_detections is not None:
        changes |= _new_caps(protocol, max_detections)
    return _checked(replace(protocol, **changes))


def _named(name: str, iou_type: str | None) -> Protocol:
    choice("protocol", name, NAMES)
    variants = [each for each in PROTOCOLS if each.name == name]
    return next((each for each in variants if each.iou_type == iou_type), variants[0])


def _new_caps(protocol: Protocol, requested: int | Iterable[int]) -> dict[str, Any]:
    """`max_detections` moves whichever cap the protocol has."""
    caps = _caps("max_detections", requested)
    for name in ("image_cap", "class_cap"):
        if getattr(protocol, name) < NO_CAP:
            return {name: caps[-1]}
    if not isinstance(requested, Iterable):
        caps = (*(cap for cap in protocol.caps[:-1] if cap < caps[0]), *caps)
    return {"caps": caps}


def _caps(name: str, given: int | Iterable[int]) -> tuple[int, ...]:
    caps = list(given) if isinstance(given, Iterable) else [given]
    if not caps or not all(isinstance(cap, numbers.Integral) and cap > 0 for cap in caps):
        raise InputError(f"{name} must be whole numbers, 1 or more, not {given!r}")
    return tuple(sorted({min(int(cap), NO_CAP) for cap in caps}))


def _checked(protocol: Protocol) -> Protocol:
    """With every field in its plain form, since a user may have made the protocol."""
    for name, allowed in CHOICES.items():
        choice(name, getattr(protocol, name), allowed)
    for marker in (*protocol.ignored, *protocol.crowds):
        choice("each of ignored and crowds", marker, MARKERS)
    names = tuple(protocol.size_names)
    ranges: Any = tuple(map(tuple, protocol.size_ranges))
    if names[:1] != ("all",) or not len(set(names)) == len(names) == len(ranges):
        raise InputError("size_names must start with 'all', and name each of size_ranges once.")
    if not all(len(bounds) == 2 and bounds[0] <= bounds[1] for bounds in ranges):
        raise InputError(f"each of size_ranges must be (low, high), not {ranges!r}")

    def if_given(check: Any, name: str) -> Any:
        return None if getattr(protocol, name) is None else check(name, getattr(protocol, name))

    geometry, points = protocol.geometry, protocol.recall_points
    parameters = geometry.parameters
    if np.size(protocol.parameters):
        parameters = positive_numbers(geometry.parameter_name, protocol.parameters)
    return replace(
        protocol,
        parameters=parameters,
        iou_thresholds=fractions("iou_thresholds", protocol.iou_thresholds),
        pixel_inclusive=if_given(lambda _, value: bool(value), "pixel_inclusive"),
        size_names=names,
        size_ranges=ranges,
        caps=_caps("caps", protocol.caps),
        image_cap=_caps("image_cap", protocol.image_cap)[-1],
        class_cap=_caps("class_cap", protocol.class_cap)[-1],
        recall_points=fractions("recall_points", points) if len(points) else (),
        min_score=if_given(score_threshold, "min_score"),
        nms_iou=if_given(fraction, "nms_iou"),
    )
