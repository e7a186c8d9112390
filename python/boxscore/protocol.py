"""A protocol is a value: the engine has no code path for any one of them."""

import numbers
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.errors import InputError

IOU_TYPES = ("bbox", "segm", "keypoints")
NO_CAP = 2**31
MOST_THRESHOLDS = 1001

# From linspace, not i / 100: they differ in the last bit, which decides borderline cases.
COCO_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())
COCO_RECALL_POINTS = tuple(np.linspace(0.0, 1.0, 101).tolist())
COCO_SIZES = {
    "all": (0, 1e10),
    "small": (0, 32**2),
    "medium": (32**2, 96**2),
    "large": (96**2, 1e10),
}
POSE_SIZES = {name: bounds for name, bounds in COCO_SIZES.items() if name != "small"}
# The nose, then pairs: eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
PERSON_SIGMAS = tuple(
    (np.repeat([0.26, 0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)[1:] / 10).tolist()
)


@dataclass(frozen=True)
class Protocol:
    """The rules of an evaluation. The defaults are COCO's."""

    name: str
    iou_type: str = "bbox"
    iou_thresholds: tuple[float, ...] = COCO_THRESHOLDS
    sigmas: tuple[float, ...] = ()
    size_names: tuple[str, ...] = tuple(COCO_SIZES)
    size_ranges: tuple[tuple[float, float], ...] = tuple(COCO_SIZES.values())
    caps: tuple[int, ...] = (1, 10, 100)
    """Detections per image and class, rising. Each has its own curves."""
    image_cap: int = NO_CAP
    devkit_matching: bool = False
    """VOC's rule: boxes are corners, and a detection looks only at its best ground truth."""
    federated: bool = False
    ignored_flags: int = _core.CROWD
    crowd_flags: int = _core.CROWD
    recall_points: tuple[float, ...] = COCO_RECALL_POINTS
    """Where precision is sampled. With none, AP is the area under the envelope."""
    epsilon: float = float(np.spacing(1))
    """Added to precision's denominator."""
    pixel_inclusive: bool | None = None
    """None leaves it to the ground truth."""
    min_score: float | None = None
    nms_iou: float | None = None

    @property
    def cell_cap(self) -> int:
        return self.caps[-1]

    def threshold_index(self, iou: float) -> int | None:
        return find_threshold(self.iou_thresholds, iou)

    def at(self, iou: float) -> "Protocol":
        """The same matching at one threshold, for objects of all sizes."""
        index = self.threshold_index(iou)
        threshold = fraction("iou", iou) if index is None else self.iou_thresholds[index]
        return replace(
            self,
            iou_thresholds=(threshold,),
            size_names=self.size_names[:1],
            size_ranges=self.size_ranges[:1],
        )


_VOC = Protocol(
    "voc12",
    iou_thresholds=(0.5,),
    size_names=("all",),
    size_ranges=((-np.inf, np.inf),),
    caps=(NO_CAP,),
    devkit_matching=True,
    ignored_flags=_core.CROWD | _core.DIFFICULT,
    crowd_flags=0,
    recall_points=(),
    epsilon=0.0,
)
PROTOCOLS = {
    "coco": Protocol("coco"),
    "voc07": replace(_VOC, name="voc07", recall_points=tuple(k * 0.1 for k in range(11))),
    "voc12": _VOC,
    "lvis": Protocol(
        "lvis",
        caps=(NO_CAP,),
        image_cap=300,
        federated=True,
        ignored_flags=_core.IGNORE,
        crowd_flags=0,
    ),
}


def make_protocol(
    name: str = "coco",
    *,
    iou_type: str = "bbox",
    iou_thresholds: float | Iterable[float] | None = None,
    max_detections: int | Iterable[int] | None = None,
    sigmas: Iterable[float] | None = None,
    pixel_inclusive: bool | None = None,
    min_score: float | None = None,
    nms_iou: float | None = None,
) -> Protocol:
    """A named protocol with the user's settings checked and applied."""
    protocol = PROTOCOLS[choice("protocol", name, PROTOCOLS)]
    changes: dict[str, Any] = {"iou_type": choice("iou_type", iou_type, IOU_TYPES)}
    if iou_type == "keypoints":
        changes["sigmas"] = PERSON_SIGMAS if sigmas is None else positive_sigmas(sigmas)
        if name == "coco":
            changes |= {"size_names": tuple(POSE_SIZES), "size_ranges": tuple(POSE_SIZES.values())}
            changes["caps"] = (20,)
    if iou_thresholds is not None:
        changes["iou_thresholds"] = fractions("iou_thresholds", iou_thresholds)
    if max_detections is not None:
        caps = _caps(max_detections, changes.get("caps", protocol.caps))
        changes |= {"image_cap": caps[-1]} if protocol.federated else {"caps": caps}
    if pixel_inclusive is not None:
        changes["pixel_inclusive"] = bool(pixel_inclusive)
    if min_score is not None:
        changes["min_score"] = score_threshold("min_score", min_score)
    if nms_iou is not None:
        changes["nms_iou"] = fraction("nms_iou", nms_iou)
    return replace(protocol, **changes)


def find_threshold(thresholds: Iterable[float], iou: float) -> int | None:
    """The position of `iou`, which np.arange or float32 may have left slightly off."""
    return next((at for at, value in enumerate(thresholds) if abs(value - iou) < 1e-7), None)


def choice(name: str, value: str, allowed: Iterable[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} must be one of {', '.join(allowed)}, not {value!r}")
    return value


def fractions(name: str, values: object) -> tuple[float, ...]:
    found = _floats(name, values)
    if not 1 <= len(found) <= MOST_THRESHOLDS:
        raise InputError(f"{name} must hold 1 to {MOST_THRESHOLDS} numbers, not {len(found)}")
    for value in found:
        if not 0 <= value <= 1 + 1e-9:
            raise InputError(f"{name} must be between 0 and 1, not {value}")
    return found


def fraction(name: str, value: float) -> float:
    return fractions(name, [value])[0]


def score_threshold(name: str, value: float) -> float:
    found = _floats(name, value)
    if len(found) != 1 or np.isnan(found[0]):
        raise InputError(f"{name} must be a number, not {value!r}")
    return found[0]


def positive_sigmas(values: object) -> tuple[float, ...]:
    found = _floats("sigmas", values)
    if not found or not all(0 < value < np.inf for value in found):
        raise InputError("sigmas must be positive numbers, one for each keypoint")
    return found


def _floats(name: str, values: object) -> tuple[float, ...]:
    try:
        return tuple(np.asarray(values, float).ravel().tolist())
    except (TypeError, ValueError):
        raise InputError(f"{name} must be numeric, not {values!r}") from None


def _caps(requested: int | Iterable[int], defaults: tuple[int, ...]) -> tuple[int, ...]:
    caps = list(requested) if isinstance(requested, Iterable) else [requested]
    if not caps or not all(isinstance(cap, numbers.Integral) and cap > 0 for cap in caps):
        raise InputError(f"max_detections must be whole numbers, 1 or more, not {requested!r}")
    if not isinstance(requested, Iterable):
        caps += [cap for cap in defaults[:-1] if cap < requested]
    return tuple(sorted({min(int(cap), NO_CAP) for cap in caps}))
