"""A protocol is a value: the engine has no code path for any one of them."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, ClassVar, NamedTuple

import numpy as np

from boxscore.arguments import fraction
from boxscore.engine.tables import MARKERS
from boxscore.errors import InputError
from boxscore.geometries import Geometry, geometry_named
from boxscore.runtime import once

if TYPE_CHECKING:
    from boxscore.engine.scene import Scene

NO_CAP = 2**31

# From linspace, not i / 100: they differ in the last bit, which decides borderline cases.
COCO_THRESHOLDS = tuple(np.linspace(0.5, 0.95, 10).tolist())
COCO_RECALL_POINTS = tuple(np.linspace(0.0, 1.0, 101).tolist())
FREQUENCIES = {"r": "rare", "c": "common", "f": "frequent"}

# The values that each of a protocol's named rules may have.
CHOICES = {
    "match_rule": ("best_free", "best_only"),
    "overlap_ties": ("last", "first"),
    "interpolation": ("steps", "ramp", "drop"),
    "box_arithmetic": ("widths", "corners"),
    "tie_order": ("image", "input"),
    "averaging": ("flat", "by_class"),
}


class Statistic(NamedTuple):
    """One summary number. A name with {size} or {cap} stands for one number per size or cap."""

    name: str
    measure: str = "precision"
    """What is averaged: "precision" or "recall"; or "best precision" or "best recall", which are
    those at the score with the best mean F1."""
    iou: float | None = None
    """One threshold, or all."""
    size: str = "all"
    cap: int | None = None
    """The largest by default."""
    frequency: str | None = None
    """Only the classes that are this rare or common."""
    part: str | None = None


AP, AR = Statistic("AP"), Statistic("AR", "recall")
PRECISIONS = AP, Statistic("AP50", iou=0.5), Statistic("AP75", iou=0.75), Statistic("AP{size}")
RECALLS = AR, AR._replace(name="AR50", iou=0.5), AR._replace(name="AR75", iou=0.75)
RECALL_BY_SIZE = AR._replace(name="AR{size}")


@dataclass(frozen=True)
class Step:
    """A change that a protocol makes to its input before matching. Its fields are plain data."""

    rule: ClassVar[str] = "similarity"
    """The rule that `explain` changes it with."""
    says: ClassVar[str] = ""
    """A few words for `explain`, if the step changes the similarity."""
    may_refuse: ClassVar[bool] = True
    """False if it reads only a table's own columns and raises nothing, so that batches can wait."""

    def apply(self, scene: "Scene", threads: int) -> "Scene":
        raise NotImplementedError


class Part(NamedTuple):
    """A further evaluation of the same input, with steps of its own in place of the protocol's."""

    name: str
    steps: tuple[Step, ...]


@dataclass(frozen=True)
class Protocol:
    """The rules of an evaluation. Each field is independent, and the defaults are COCO's.

    Vary one with `dataclasses.replace(boxscore.get_protocol("voc12"), match_rule="best_free")`.
    """

    name: str = "custom"
    """Only a label."""
    iou_type: str = "bbox"
    parameters: tuple[float, ...] = ()
    """The geometry's, such as the sigmas of poses. Empty means the geometry's defaults."""
    similarity: str = ""
    """Another way in which the core can compare this geometry, such as "probiou"."""
    iou_thresholds: tuple[float, ...] = COCO_THRESHOLDS
    strictly_above: bool = False
    """Whether an overlap must exceed the threshold, and not just reach it."""
    match_rule: str = "best_free"
    """A detection takes the "best_free" object, or looks at its "best_only", taken or not."""
    overlap_ties: str = "last"
    """Of objects that overlap a detection equally, it takes the "last" or the "first"."""
    float32: bool = False
    """Whether overlaps and thresholds are in single precision."""
    box_arithmetic: str = "widths"
    """Whether IoU is worked out from "widths" or "corners". It decides the last bit."""
    pixel_inclusive: bool | None = False
    """Whether a width is x2 - x1 + 1. With None, it is if the truth gives corners in pixels."""
    tie_order: str = "image"
    """Tied scores rank by "image" id, or in "input" order."""
    ignored: tuple[str, ...] = ("iscrowd",)
    """The markers that make an object no positive."""
    crowds: tuple[str, ...] = ("iscrowd",)
    """The markers that let an object absorb any detection inside it."""
    only_listed_classes: bool = False
    """Whether a class counts only in the images that are known to have it or to lack it."""
    skips_empty: bool = False
    """Whether objects and detections of area 0 are left out."""
    size_names: tuple[str, ...] = ("all", "small", "medium", "large")
    size_ranges: tuple[tuple[float, float], ...] = (
        (0, 1e10),
        (0, 32**2),
        (32**2, 96**2),
        (96**2, 1e10),
    )
    caps: tuple[int, ...] = (1, 10, 100)
    """Detections per image and class, rising. Each has its own curves."""
    image_cap: int = NO_CAP
    """Detections per image, over all classes."""
    class_cap: int = NO_CAP
    """Detections per class, over all images."""
    recall_points: tuple[float, ...] = COCO_RECALL_POINTS
    """Where precision is sampled. With none, AP is the area under the envelope."""
    interpolation: str = "steps"
    """The envelope is read in "steps", or as lines that end in a "ramp" or in a "drop" to 0."""
    epsilon: float = float(np.spacing(1))
    """Added to precision's denominator."""
    averaging: str = "flat"
    """Whether samples are summed in one "flat" mean, or "by_class" first."""
    statistics: tuple[Statistic, ...] = (*PRECISIONS, AR._replace(name="AR{cap}"), RECALL_BY_SIZE)
    steps: tuple[Step, ...] = ()
    parts: tuple[Part, ...] = ()
    class_agnostic: bool = False
    min_score: float | None = None
    nms_iou: float | None = None
    caveat: str = ""
    """Why the protocol's own tool may print another number, if it can."""

    @property
    def geometry(self) -> Geometry:
        return geometry_named(self.iou_type)

    @once
    def ignored_flags(self) -> int:
        return sum(MARKERS[name] for name in set(self.ignored))

    @once
    def crowd_flags(self) -> int:
        return sum(MARKERS[name] for name in set(self.crowds))

    @property
    def cell_cap(self) -> int:
        return self.caps[-1]

    def threshold_index(self, iou: float) -> int | None:
        try:
            return find_threshold(self.iou_thresholds, iou)
        except (TypeError, ValueError):
            raise InputError(f"iou must be a number, not {iou!r}") from None

    def at(self, iou: float) -> "Protocol":
        """The same matching at one threshold, for objects of all sizes."""
        index = self.threshold_index(iou)
        threshold = fraction("iou", iou) if index is None else self.iou_thresholds[index]
        return replace(
            self.without_parts(),
            iou_thresholds=(threshold,),
            size_names=self.size_names[:1],
            size_ranges=self.size_ranges[:1],
        )

    def without_parts(self) -> "Protocol":
        own = tuple(each for each in self.statistics if each.part is None)
        return replace(self, parts=(), statistics=own)

    def of_part(self, part: Part) -> "Protocol":
        return replace(self.without_parts(), name=f"{self.name} {part.name}", steps=part.steps)


def find_threshold(thresholds: Iterable[float], iou: float) -> int | None:
    """The position of `iou`, which np.arange or float32 may have left slightly off."""
    return next((at for at, value in enumerate(thresholds) if abs(value - iou) < 1e-7), None)
