"""The named protocols, and the user's settings applied to one."""

import numbers
import re
from collections.abc import Iterable, Mapping, Sized
from dataclasses import replace
from importlib import import_module
from typing import Any

import numpy as np

from boxscore.arguments import choice, fraction, fractions, positive_numbers, score_threshold
from boxscore.engine.rules import AP, CHOICES, NO_CAP, Protocol
from boxscore.engine.tables import MARKERS
from boxscore.errors import InputError
from boxscore.geometries import geometry_named

# Each name, and where its rules are: one Protocol, or a tuple of them. A module is imported when it
# is first needed. In a tuple, the first entry serves every geometry that has none of its own, and
# a name that ends in "@version" has the rules from that version on.
PROTOCOLS = {
    "coco": "coco.VARIANTS",
    "voc07": "voc.VOC07",
    "voc12": "voc.VOC12",
    "dota": "dota.DOTA",
    "lvis": "lvis.LVIS",
    "lvis-fixed": "lvis_fixed.LVIS_FIXED",
    "crowdpose": "crowdpose.CROWDPOSE",
    "wholebody": "wholebody.WHOLEBODY",
    "ultralytics": "ultralytics.VARIANTS",
}
MOST_SIZE_RANGES = 100
_SWITCHES = ("strictly_above", "float32", "only_listed_classes", "skips_empty", "class_agnostic")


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
    class_agnostic: bool | None = None,
    size_ranges: Mapping[str, tuple[float, float]] | None = None,
) -> Protocol:
    """A protocol, checked, with these keywords of `evaluate` applied."""
    if not isinstance(protocol, Protocol):
        protocol = _named(protocol, iou_type)
    if iou_type not in (None, protocol.iou_type):
        protocol = replace(
            protocol, iou_type=geometry_named(iou_type).name, parameters=(), similarity=""
        )
    if sigmas is not None and protocol.geometry.parameter_name != "sigmas":
        raise InputError(f"sigmas are for iou_type='keypoints', not for {protocol.iou_type!r}.")
    if pixel_inclusive and protocol.iou_type != "bbox":
        raise InputError(f"pixel_inclusive is for iou_type='bbox', not for {protocol.iou_type!r}.")
    given: dict[str, Any] = {
        "parameters": None if sigmas is None else positive_numbers("sigmas", sigmas),
        "iou_thresholds": iou_thresholds,
        "pixel_inclusive": pixel_inclusive,
        "min_score": min_score,
        "nms_iou": nms_iou,
        "class_agnostic": class_agnostic,
    }
    changes = {name: value for name, value in given.items() if value is not None}
    if max_detections is not None:
        changes |= _new_caps(protocol, max_detections)
    if size_ranges is not None:
        if not isinstance(size_ranges, Mapping):
            raise InputError(f"size_ranges must be {{name: (low, high)}}, not {size_ranges!r}")
        sizes = {"all": protocol.size_ranges[0]} | {str(k): v for k, v in size_ranges.items()}
        changes |= {"size_names": tuple(sizes), "size_ranges": tuple(sizes.values())}
    return _checked(replace(protocol, **changes))


def variants_of(*families: str) -> list[Protocol]:
    """All the rules that go by these names."""
    variants: list[Protocol] = []
    for family in families:
        module, attribute = PROTOCOLS[choice("protocol", family, PROTOCOLS)].split(".")
        found = getattr(import_module(f"{__name__}.{module}"), attribute)
        variants += found if isinstance(found, tuple) else [found]
    return variants


def _named(name: str, iou_type: str | None) -> Protocol:
    family, _, version = str(name).partition("@")
    found = variants_of(family)
    if version and not ("@" in found[0].name and re.fullmatch(r"v?\d+(\.\d+)*\S*", version)):
        raise InputError(
            f"protocol {name!r} has no such version. Write one as 'ultralytics@8.3.100'."
        )
    given, eras = _version(name), {_version(each.name) for each in found}
    if version and any(era != given == era[: len(given)] for era in eras):
        raise InputError(
            f"protocol {name!r}: the rules differ among those versions. Write one in full, as in "
            "'ultralytics@8.3.100'."
        )
    latest = max(era for era in eras if not version or era <= given)
    variants = [each for each in found if _version(each.name) == latest]
    return replace(
        next((each for each in variants if each.iou_type == iou_type), variants[0]), name=name
    )


def _version(name: str) -> tuple[int, ...]:
    version = name.partition("@")[2]
    return tuple(map(int, re.findall(r"\d+", version)[:3])) if version else ()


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


def _bounds(given: Any) -> tuple[float, float]:
    try:
        low, high = (each if isinstance(each, int) else float(each) for each in given)
        if low <= high:
            return low, high
    except (TypeError, ValueError):
        pass
    raise InputError(f"each of size_ranges must be two areas, (low, high), not {given!r}")


def _checked(protocol: Protocol) -> Protocol:
    """With every field in its plain form, since a user may have made the protocol."""
    for name, allowed in CHOICES.items():
        choice(name, getattr(protocol, name), allowed)
    for marker in (*protocol.ignored, *protocol.crowds):
        choice("each of ignored and crowds", marker, MARKERS)
    names = tuple(protocol.size_names)
    ranges = tuple(map(_bounds, protocol.size_ranges))
    if names[:1] != ("all",) or not len(set(names)) == len(names) == len(ranges):
        raise InputError("size_names must start with 'all', and name each of size_ranges once.")
    if len(names) > MOST_SIZE_RANGES:
        raise InputError(f"size_ranges may hold at most {MOST_SIZE_RANGES} ranges, with 'all'.")
    if AP not in protocol.statistics:
        raise InputError("statistics must hold AP, which is the mAP of a result.")
    if protocol.similarity:
        alike = [each for each in variants_of(*PROTOCOLS) if each.iou_type == protocol.iou_type]
        known = dict.fromkeys(each.similarity or each.iou_type for each in alike)
        choice("similarity", protocol.similarity, known | {protocol.iou_type: None})
    for name in _SWITCHES:
        if getattr(protocol, name) not in (True, False):
            raise InputError(f"{name} must be True or False, not {getattr(protocol, name)!r}")
    if not isinstance(protocol.recall_points, Sized):
        raise InputError(f"recall_points must be a list, not {protocol.recall_points!r}")
    if protocol.interpolation != "steps" and len(protocol.recall_points) < 2:
        raise InputError(f"interpolation={protocol.interpolation!r} needs recall_points to join.")
    if protocol.class_agnostic and protocol.only_listed_classes:
        raise InputError(
            f"class_agnostic cannot apply to {protocol.name}, which judges each class in images of "
            "its own. Use protocol='coco' with it."
        )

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
        recall_points=tuple(sorted(fractions("recall_points", points))) if len(points) else (),
        epsilon=fraction("epsilon", protocol.epsilon),
        min_score=if_given(score_threshold, "min_score"),
        nms_iou=if_given(fraction, "nms_iou"),
    )
