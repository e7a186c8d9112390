"""The outcome of an evaluation, and the way in to every analysis of it."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from boxscore import analysis
from boxscore._version import __version__
from boxscore.arguments import score_threshold
from boxscore.engine import summary
from boxscore.engine.matches import Curves, Matches, accumulate
from boxscore.engine.rules import AP, COCO_RECALL_POINTS, NO_CAP, Part, Protocol, Statistic
from boxscore.engine.scene import Scene, match
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.runtime import PathLike
from boxscore.text_table import format_table


@dataclass(eq=False, repr=False)
class Result:
    """The numbers of one evaluation. Analyses are computed when they are asked for.

    Classes go by their names, or by their ids if they have none. Analyses look at objects of all
    sizes, under the largest detection cap.
    """

    protocol: Protocol
    _matches: Matches
    _threads: int
    _class_names: Mapping[Any, str] = field(default_factory=dict)
    _frequencies: Mapping[Any, str] = field(default_factory=dict)
    _pixel_inclusive: bool = False
    _scene: Scene | None = None

    @classmethod
    def of_scene(cls, scene: Scene, matches: Matches, threads: int) -> Result:
        names, frequencies = scene.class_names, scene.frequencies
        return cls(
            scene.protocol, matches, threads, names, frequencies, scene.pixel_inclusive, scene
        )

    def __post_init__(self) -> None:
        self._statistics = summary.statistics(self.protocol)
        self._summary = summary.Summary.of_matches(
            self.protocol, self._matches, self._statistics, self._threads
        )
        self.parts = {part.name: self._of_part(part) for part in self.protocol.parts}
        """A Result for each part of the protocol, such as WholeBody's "foot"."""
        self.stats = {each.name: self._statistic(each) for each in self._statistics}
        """The protocol's summary numbers; None where one is undefined."""

    @cached_property
    def curves(self) -> Curves:
        """Interpolated precision and recall, in the layout of pycocotools' arrays."""
        return accumulate(self._matches, self.protocol, self._threads)

    @property
    def map(self) -> float:
        """Mean average precision; NaN if the ground truth has no positives at all."""
        return math.nan if self.stats["AP"] is None else self.stats["AP"]

    @property
    def usual_iou(self) -> float:
        """0.5 if that was evaluated, and else the first threshold. Reports and plots use it."""
        return self.protocol.iou_thresholds[self.protocol.threshold_index(0.5) or 0]

    @cached_property
    def classes(self) -> list[Any]:
        """Every class evaluated, in the order of the arrays' class axis."""
        ids = self._matches.class_ids
        names = [self._class_names.get(id_, id_) for id_ in ids]
        uses = Counter(names)
        return [
            name if uses[name] == 1 else f"{name} ({id_})"
            for name, id_ in zip(names, ids, strict=True)
        ]

    @cached_property
    def per_class(self) -> dict[Any, float]:
        """AP of each class that has positives."""
        return self._by_class(self._average_precisions.mean(axis=0))

    def per_class_at(self, iou: float) -> dict[Any, float]:
        """AP of each class at one threshold."""
        index = self.protocol.threshold_index(iou)
        if index is not None:
            return self._by_class(self._average_precisions[index])
        protocol = self.protocol.at(iou)
        precision = accumulate(self._at(iou), protocol, self._threads).precision
        return self._by_class(summary.average_precisions(precision[..., 0, -1], protocol)[0])

    def to_dict(self) -> dict[str, Any]:
        """The numbers, with the settings and version that produced them, in plain JSON types."""
        protocol = self.protocol
        caps = [
            cap for cap in (*protocol.caps, protocol.image_cap, protocol.class_cap) if cap < NO_CAP
        ]
        return {
            "version": __version__,
            "protocol": protocol.name,
            "settings": {
                "iou_type": protocol.iou_type,
                "iou_thresholds": list(protocol.iou_thresholds),
                "max_detections": caps or None,
                "sigmas": None,
                **(
                    {protocol.geometry.parameter_name: list(protocol.parameters)}
                    if protocol.parameters
                    else {}
                ),
                "pixel_inclusive": self._pixel_inclusive,
                "min_score": protocol.min_score,
                "nms_iou": protocol.nms_iou,
            },
            "images": len(self._matches.image_ids),
            "map": self.stats["AP"],
            "stats": dict(self.stats),
            "per_class": {str(name): value for name, value in self.per_class.items()},
        }

    def __str__(self) -> str:
        return f"{self.title()}\n\n{format_table(('Metric', 'Value'), self.stats.items())}"

    def __repr__(self) -> str:
        return f"<Result: {self.title()}, mAP {self.map:.4f}>"

    def title(self) -> str:
        thresholds = self.protocol.iou_thresholds
        span = f"{min(thresholds):.2f}" + f":{max(thresholds):.2f}" * (len(thresholds) > 1)
        return (
            f"{self.protocol.name.upper()} {self.protocol.iou_type}, IoU {span}, "
            f"{len(self._matches.image_ids):,} images, {len(self.per_class):,} classes"
        )

    def class_table(self) -> tuple[list[str], list[list[Any]]]:
        """The header and rows of a table with each class's objects and AP."""
        columns = {"AP": self.per_class}
        for iou in (0.5, 0.75) if len(self.protocol.iou_thresholds) > 1 else ():
            if self.protocol.threshold_index(iou) is not None:
                columns[f"AP{iou * 100:.0f}"] = self.per_class_at(iou)
        objects = dict(
            zip(self.classes, analysis.operating.positives(self._matches).tolist(), strict=True)
        )
        rows = [
            [name, objects[name], *(each[name] for each in columns.values())]
            for name in self.per_class
        ]
        return ["Class", "Objects", *columns], rows

    def matches(self, iou: float = 0.5) -> analysis.match_table.MatchTable:
        """One row a detection, by class and best first, and then one a missed object."""
        scene = self.scene("matches()")
        return analysis.match_table.build(scene, iou, self.classes, self._threads)

    def pr_curve(self, cls: Any, iou: float = 0.5) -> analysis.operating.PRCurve:
        """One class's precision against recall: raw, smoothed, and where AP samples it."""
        matches = self._at(iou).with_classes([self._class_id(cls)])
        return analysis.operating.pr_curve(matches, self.protocol, self._threads)

    def smoothed_curves(self, iou: float = 0.5) -> tuple[Array, dict[Any, Array]]:
        """101 recall points, and each class's smoothed precision at them."""
        protocol = replace(self.protocol, recall_points=COCO_RECALL_POINTS)
        precision = accumulate(self._at(iou), protocol, self._threads).precision[0, :, :, 0, -1]
        curves = zip(self.classes, np.maximum(precision.T, 0), strict=True)
        return np.array(COCO_RECALL_POINTS), dict(curves)

    def at_score(self, threshold: float, iou: float = 0.5) -> analysis.operating.OperatingPoints:
        """Counts, precision, recall and F1 of the detections that score `threshold` or more."""
        threshold = score_threshold("threshold", threshold)
        return analysis.operating.at_score(self._at(iou), threshold, self.classes)

    def best_f1(self, iou: float = 0.5) -> analysis.operating.OperatingPoints:
        """The score threshold with the best F1: one for all classes, and each class's own."""
        return analysis.operating.best_f1(self._at(iou), self.classes, self._threads)

    def f1_curve(self, iou: float = 0.5) -> analysis.operating.Sweep:
        """Overall counts at every score that a detection has."""
        return analysis.operating.overall_sweep(self._at(iou), self._threads)

    def worst_images(
        self, count: int = 10, score: float = 0.25, iou: float = 0.5
    ) -> list[analysis.operating.ImageErrors]:
        """The images with the most false positives and missed objects, at a score threshold."""
        return analysis.operating.worst_images(
            self._at(iou), score_threshold("score", score), count
        )

    def confusion_matrix(
        self, score: float = 0.25, iou: float = 0.5
    ) -> analysis.confusion.ConfusionMatrix:
        """True class against detected class, with background last, at a score threshold."""
        scene, score = self.scene("confusion_matrix()"), score_threshold("score", score)
        return analysis.confusion.build(
            scene, self._at(iou), score, iou, self.classes, self._threads
        )

    def confidence_interval(
        self, level: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> analysis.bootstrap.Intervals:
        """A bootstrap interval of mAP and of each class's AP, from images drawn at random."""
        draws = analysis.bootstrap.resample(
            self._matches, self.protocol, resamples, seed, self._threads
        )
        return analysis.bootstrap.intervals(self.map, self.per_class, draws, self.classes, level)

    @property
    def plot(self) -> analysis.plots.Plots:
        """Plots, which need matplotlib: result.plot.pr_curves() and so on."""
        return analysis.plots.Plots(self)

    def write_report(self, path: PathLike) -> None:
        """One self-contained HTML page with the summary, interval, classes and plots."""
        analysis.report.write_report(self, path)

    def _of_part(self, part: Part) -> Result:
        scene = self._scene and self._scene.parts[part.name]
        protocol = scene.protocol if scene else self.protocol.of_part(part)
        return replace(
            self, protocol=protocol, _matches=self._matches.parts[part.name], _scene=scene
        )

    def _statistic(self, statistic: Statistic) -> float | None:
        if statistic.part:
            return self.parts[statistic.part]._statistic(statistic._replace(part=None))
        if statistic.size != "all" and self._scene and not self._scene.sized:
            return None
        group = statistic.frequency
        ids = self._matches.class_ids
        classes = [self._frequencies.get(id_) == group for id_ in ids] if group else None
        return self._summary.mean(statistic, classes)

    @cached_property
    def _average_precisions(self) -> Array:
        found = self._summary.by_class(AP)
        if found is None:
            raise InputError("AP by class needs a size range labelled 'all'.")
        return found

    def _by_class(self, values: Array) -> dict[Any, float]:
        pairs = zip(self.classes, values.tolist(), strict=True)
        return {name: value for name, value in pairs if not math.isnan(value)}

    def _class_id(self, cls: Any) -> Any:
        ids = self._matches.class_ids
        if cls not in self.classes and cls not in ids:
            raise InputError(f"there is no class {cls!r}; the classes start {self.classes[:5]}")
        return ids[self.classes.index(cls)] if cls in self.classes else cls

    @property
    def has_geometry(self) -> bool:
        """False for a streaming Evaluator's result, which some analyses cannot use."""
        return self._scene is not None

    def scene(self, purpose: str) -> Scene:
        """The tables that were matched; for boxscore's own analyses."""
        if self._scene is None:
            raise InputError(
                f"{purpose} needs the geometry, which a streaming Evaluator and stitched evalImgs "
                "do not keep. Use boxscore.evaluate() on the whole data for this."
            )
        return self._scene

    def _at(self, iou: float) -> Matches:
        index = self.protocol.threshold_index(iou)
        if index is not None:
            return self._matches.at_threshold(index)
        scene = self.scene(f"IoU {iou}, which is not one of the evaluated thresholds,")
        return match(replace(scene, protocol=scene.protocol.at(iou)), self._threads)


def compare(
    a: Result, b: Result, *, level: float = 0.95, resamples: int = 1000, seed: int = 0
) -> analysis.bootstrap.Intervals:
    """The difference `a` minus `b` on the same ground truth, with its paired bootstrap interval."""
    if a.protocol.name != b.protocol.name or a.protocol.iou_thresholds != b.protocol.iou_thresholds:
        raise InputError(f"cannot compare {a.title()} with {b.title()}: the protocols differ.")
    names = list(a.per_class)
    if names != list(b.per_class):
        raise InputError("cannot compare results on different ground truth: the classes differ.")
    first, second = (
        each._matches.with_classes([each._class_id(n) for n in names]) for each in (a, b)
    )
    first, second = analysis.bootstrap.on_same_images(first, second)
    draws = [
        analysis.bootstrap.resample(matches, each.protocol, resamples, seed, each._threads)
        for each, matches in ((a, first), (b, second))
    ]
    per_class = {name: a.per_class[name] - b.per_class[name] for name in names}
    return analysis.bootstrap.intervals(
        a.map - b.map, per_class, draws[0] - draws[1], names, level, least=-1
    )
