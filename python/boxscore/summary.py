"""The headline numbers: which there are, and how each is averaged."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from boxscore import _core
from boxscore.matches import Matches, Panel, accumulate_panels
from boxscore.protocol import NO_CAP, Protocol, find_threshold
from boxscore.tables import Array

FREQUENCIES = {"r": "rare", "c": "common", "f": "frequent"}


class Statistic(NamedTuple):
    name: str
    cap: int
    iou: float | None = None
    size: str = "all"
    frequency: str | None = None

    @property
    def is_recall(self) -> bool:
        return self.name.startswith("AR")


def statistics(protocol: Protocol, caps: Sequence[int] | None = None) -> list[Statistic]:
    """In the order that each protocol's reference prints them."""
    caps = protocol.caps if caps is None else caps
    cap = caps[-1]

    def by_iou(name: str) -> list[Statistic]:
        return [Statistic(f"{name}50", cap, iou=0.5), Statistic(f"{name}75", cap, iou=0.75)]

    def by_size(name: str) -> list[Statistic]:
        return [Statistic(name + size[0], cap, size=size) for size in protocol.size_names[1:]]

    precisions = [Statistic("AP", cap), *by_iou("AP"), *by_size("AP")]
    if protocol.devkit_matching:
        recalls = [Statistic("AR", cap)]
    elif protocol.federated:
        precisions += [Statistic(f"AP{letter}", cap, frequency=letter) for letter in FREQUENCIES]
        recalls = [Statistic(f"AR{protocol.image_cap}", cap)]
    elif protocol.iou_type == "keypoints":
        recalls = [Statistic("AR", cap), *by_iou("AR")]
    else:
        recalls = [Statistic("AR" if each == NO_CAP else f"AR{each}", each) for each in caps]
    return [*precisions, *recalls, *by_size("AR")]


def pycocotools_statistics(protocol: Protocol, max_dets: Sequence[int]) -> list[Statistic]:
    """pycocotools' own choice of caps, and the largest wherever that one is not evaluated."""
    usual = 20 if protocol.iou_type == "keypoints" else 100
    headline = usual if usual in max_dets else max(max_dets)
    if protocol.iou_type == "keypoints":
        return statistics(protocol, [headline])
    first, *rest = statistics(protocol, [*max_dets, max_dets[-1], max_dets[-1]][:3])
    return [first._replace(cap=headline), *rest]


def panel_of(protocol: Protocol, statistic: Statistic) -> Panel | None:
    known = statistic.size in protocol.size_names
    return (protocol.size_names.index(statistic.size), statistic.cap) if known else None


class Summary:
    """Averages of a protocol's curves."""

    def __init__(
        self, protocol: Protocol, panels: Sequence[Panel], precision: Array, recall: Array
    ) -> None:
        self._protocol, self._panels = protocol, list(panels)
        self._precision, self._recall = precision, recall

    @classmethod
    def of_arrays(cls, protocol: Protocol, precision: Array, recall: Array) -> "Summary":
        """From pycocotools' arrays, which have every size range under every cap."""
        panels = [(size, cap) for size in range(recall.shape[-2]) for cap in protocol.caps]
        flat = (each.reshape(*each.shape[:-2], len(panels)) for each in (precision, recall))
        return cls(protocol, panels, *flat)

    @classmethod
    def of_matches(
        cls, protocol: Protocol, matches: Matches, wanted: Sequence[Statistic], threads: int
    ) -> "Summary":
        """With just the curves that these statistics need."""
        panels = sorted({panel for each in wanted if (panel := panel_of(protocol, each))})
        return cls(protocol, panels, *accumulate_panels(matches, protocol, panels, threads)[:2])

    def values(self, statistic: Statistic) -> Array | None:
        """Those that a statistic averages, with classes last; None if they were not evaluated."""
        panel = panel_of(self._protocol, statistic)
        values = self._recall if statistic.is_recall else self._precision
        if statistic.iou is not None:
            index = find_threshold(self._protocol.iou_thresholds, statistic.iou)
            if index is None:
                return None
            values = values[index : index + 1]
        return None if panel is None else values[..., self._panels.index(panel)]

    def mean(self, statistic: Statistic, classes: Sequence[bool] | None = None) -> float | None:
        """Over all classes or those marked; None where it is undefined."""
        values, protocol = self.values(statistic), self._protocol
        if values is None:
            return None
        if protocol.devkit_matching and not statistic.is_recall:
            values = np.nan_to_num(average_precisions(values, protocol), nan=-1)
        # One flat mean of the defined values sums them in pycocotools' order.
        columns = np.arange(values.shape[-1]) if classes is None else np.flatnonzero(classes)
        defined = _core.defined_values(values.reshape(-1, values.shape[-1] or 1), columns)
        return float(np.add.reduce(defined)) / len(defined) if len(defined) else None


def average_precisions(precision: Array, protocol: Protocol) -> Array:
    """thresholds x recall points x classes to thresholds x classes; NaN with no positives."""
    if protocol.devkit_matching:
        # The devkit divides each sample before adding it.
        means = np.cumsum(precision / precision.shape[1], axis=1)[:, -1]
    else:
        means = np.ascontiguousarray(precision.transpose(0, 2, 1)).mean(axis=2)
    return np.where(precision[:, 0] > -1, means, np.nan)
