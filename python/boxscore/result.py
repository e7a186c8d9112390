"""The outcome of an evaluation, and the way in to every analysis of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import fields
from typing import Any

from boxscore import analysis
from boxscore.analysis.scored import Scored
from boxscore.engine.matches import Curves, Matches, accumulate
from boxscore.engine.scene import Scene
from boxscore.runtime import PathLike, once


class Result(Scored):
    """The numbers of one evaluation. Analyses are computed when they are asked for.

    Classes go by their names, or by their ids if they have none. Analyses look at objects of all
    sizes, under the largest detection cap.
    """

    __module__ = "boxscore"

    def __str__(self) -> str:
        return "\n\n".join([super().__str__(), *self._pointers()])

    def _pointers(self) -> list[str]:
        return [
            f'The files also hold {name}. Score that with --iou-type {name} (iou_type="{name}").'
            for name in (self._scene.other_geometries if self._scene else ())
        ]

    def __getstate__(self) -> dict[str, Any]:
        from boxscore import stored

        values = {each.name: getattr(self, each.name) for each in fields(Result)}
        derived = {*values, *dir(Result), "_statistics", "_summary", "parts"}
        attributes = {name: value for name, value in vars(self).items() if name not in derived}
        return stored.pack(attributes=[attributes], **{k.lstrip("_"): values[k] for k in values})

    def __setstate__(self, state: dict[str, Any]) -> None:
        from boxscore import stored

        if stored.is_packed(state):
            values = stored.unpack(state)
        else:
            from boxscore.stored.version1.values import result

            values = result(state)
        Scored.__init__(self, *(values[each.name.lstrip("_")] for each in fields(Result)))
        (attributes,) = values["attributes"]
        vars(self).update(attributes, stats=self.stats | attributes["stats"])

    @classmethod
    def of_scene(cls, scene: Scene, matches: Matches, threads: int) -> Result:
        names, frequencies = scene.class_names, scene.frequencies
        return cls(
            scene.protocol, matches, threads, names, frequencies, scene.pixel_inclusive, scene
        )

    @once
    def curves(self) -> Curves:
        """Interpolated precision and recall, in the layout of pycocotools' arrays."""
        return accumulate(self._matches, self.protocol, self._threads)

    def __repr__(self) -> str:
        return f"<Result: {self.title()}, mAP {self.map:.4f}>"

    def matches(self, iou: float = 0.5) -> analysis.match_table.MatchTable:
        """One row a detection, by class and best first, and then one a missed object."""
        return analysis.match_table.build(self, iou)

    def errors(self, iou: float = 0.5) -> analysis.errors.Errors:
        """How many errors there are of each type, and how much AP each type costs."""
        return analysis.errors.find(self, iou)

    def subset(self, image_ids: Iterable[Any]) -> Result:
        """The result on these images alone, without matching again."""
        return analysis.slices.subset(self, image_ids)

    def slices(self, by: analysis.slices.By) -> analysis.slices.Slices[Result]:
        """A Result each, by {name: image ids}, a field of image records or a function of one."""
        return analysis.slices.slices(self, by)

    def suspect_labels(
        self, count: int = 100, score: float = 0.25, iou: float = 0.5
    ) -> analysis.suspects.Suspects:
        """Objects that are probably mislabelled, missing or duplicated, the most suspect first."""
        return analysis.suspects.find(self, count, score, iou)

    def calibration(
        self, score: float = 0.3, iou: float = 0.5, bins: int = 10
    ) -> analysis.calibration.Calibration:
        """How far the scores of `score` or more are from the precision that they claim."""
        return analysis.calibration.measure(self, score, iou, bins)

    def lrp(self, iou: float = 0.5) -> analysis.lrp.LRP:
        """Optimal LRP, and the score threshold at which each class reaches it."""
        return analysis.lrp.optimal(self, iou)

    def pr_curve(self, cls: Any, iou: float = 0.5) -> analysis.operating.PRCurve:
        """One class's precision against recall: raw, smoothed, and where AP samples it."""
        return analysis.operating.pr_curve(self, cls, iou)

    def at_score(self, threshold: float, iou: float = 0.5) -> analysis.operating.OperatingPoints:
        """Counts, precision, recall and F1 of the detections that score `threshold` or more."""
        return analysis.operating.at_score(self, threshold, iou)

    def best_f1(self, iou: float = 0.5) -> analysis.operating.OperatingPoints:
        """The score threshold with the best F1: one for all classes, and each class's own."""
        return analysis.operating.chosen(self, iou, analysis.operating.Sweep.best)

    def threshold_for(
        self, *, precision: float | None = None, recall: float | None = None, iou: float = 0.5
    ) -> analysis.operating.OperatingPoints:
        """The score threshold that reaches a precision with the most recall, or else a recall."""
        return analysis.operating.threshold_for(self, precision, recall, iou)

    def f1_curve(self, iou: float = 0.5) -> analysis.operating.Sweep:
        """Overall counts at every score that a detection has."""
        return analysis.operating.overall_sweep(self._at(iou), self._threads)

    def worst_images(
        self, count: int = 10, score: float = 0.25, iou: float = 0.5
    ) -> list[analysis.operating.ImageErrors]:
        """The images with the most false positives and missed objects, at a score threshold."""
        return analysis.operating.worst_images(self, count, score, iou)

    def confusion_matrix(
        self, score: float = 0.25, iou: float = 0.5
    ) -> analysis.confusion.ConfusionMatrix:
        """True class against detected class, with background last, at a score threshold."""
        return analysis.confusion.build(self, score, iou)

    def confidence_interval(
        self, level: float = 0.95, resamples: int = 1000, seed: int = 0
    ) -> analysis.bootstrap.Intervals:
        """A bootstrap interval of mAP and of each class's AP, from images drawn at random."""
        return analysis.bootstrap.confidence_interval(self, level, resamples, seed)

    @property
    def plot(self) -> analysis.plots.Plots:
        """Plots, which need matplotlib: result.plot.pr_curves() and so on."""
        return analysis.plots.Plots(self)

    def write_report(
        self,
        path: PathLike,
        images: analysis.report.Source | None = None,
        slices: analysis.slices.By | None = None,
    ) -> None:
        """One self-contained HTML page: what costs the most AP, and where, with examples.

        `images` is the folder of pictures, or {image id: path}. `slices` is as for slices().
        """
        analysis.report.write_report(self, path, images, slices)


def compare(
    a: Result, b: Result, *, level: float = 0.95, resamples: int = 1000, seed: int = 0
) -> analysis.comparison.Comparison:
    """The difference `a` minus `b` on the same ground truth, with its paired bootstrap interval."""
    return analysis.comparison.compare(a, b, level, resamples, seed)
