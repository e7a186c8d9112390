"""Plots of a result. Each returns a matplotlib Figure, drawn on `ax` if one is given."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.analysis import calibration, confusion, operating
from boxscore.analysis.match_table import outcomes_in_image
from boxscore.analysis.scored import Scored
from boxscore.engine.matches import accumulate
from boxscore.engine.rules import COCO_RECALL_POINTS
from boxscore.engine.tables import Array
from boxscore.errors import import_extra
from boxscore.formats.arrays import to_numpy
from boxscore.text_table import printable

MOST_NAMED_CURVES, MOST_BARS, MOST_CONFUSED, MOST_POINTS = 20, 40, 25, 2000
# From Okabe and Ito's palette, which colour-blind readers can tell apart.
BLUE, GREEN, RED, ORANGE, GREY = "#0072B2", "#009E73", "#D55E00", "#E69F00", "#999999"
_OUTCOME_STYLES = {
    "true positive": (GREEN, "-"),
    "false positive": (RED, "-"),
    "missed": (BLUE, "--"),
    "ignored": (GREY, ":"),
}
BESIDE = {"loc": "upper left", "bbox_to_anchor": (1, 1), "frameon": False, "fontsize": 8}
"""For a legend to the right of the plot."""


def given_or_new(ax: Any, width: float, height: float) -> Any:
    if ax is not None:
        return ax
    # Not through pyplot, which would keep every figure alive and may want a screen.
    figure_type = import_extra("matplotlib.figure", "matplotlib", "Plotting").Figure
    return figure_type(figsize=(width, height), layout="constrained").add_subplot()


def plain(name: object, most: int = 28) -> str:
    """A name as plain text: matplotlib would read one with two dollar signs as mathematics."""
    text = printable(str(name))
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def finish(ax: Any, title: str, x: str, y: str) -> Any:
    ax.set(xlabel=x, ylabel=y)
    ax.set_title(title, loc="left")
    ax.spines[["top", "right"]].set_visible(False)
    return ax.figure


def class_curves(result: Scored, classes: Iterable[Any], iou: float) -> Array:
    """Smoothed precision, as classes x COCO's recall points."""
    matches = result._with_classes(result._at(iou), classes)
    sampled = replace(result.protocol, recall_points=COCO_RECALL_POINTS)
    return accumulate(matches, sampled, result._threads).precision[0, :, :, 0, -1].T.clip(0)


class Plots:
    """`iou` defaults to 0.5, or to the first threshold if that was not evaluated."""

    def __init__(self, result: Scored) -> None:
        self._result = result

    def _iou(self, iou: float | None) -> float:
        return self._result.usual_iou if iou is None else iou

    def pr_curve(self, cls: Any, iou: float | None = None, ax: Any = None) -> Any:
        """One class: the raw curve, the smoothed one, and the points that AP averages."""
        iou, ax = self._iou(iou), given_or_new(ax, 6.4, 4.6)
        curve = operating.pr_curve(self._result, cls, iou)
        marker = "." if len(curve.recall) < 50 else ""
        ax.plot(curve.recall, curve.precision, color=GREY, linewidth=1, label="raw", marker=marker)
        steps = np.append(0, curve.recall), np.append(curve.smoothed.max(initial=0), curve.smoothed)
        ax.step(*steps, where="pre", color=BLUE, label="smoothed")
        ax.fill_between(*steps, step="pre", color=BLUE, alpha=0.1, linewidth=0)
        if len(points := curve.sampled_recall):
            size = 6 if len(points) < 20 else 2.5
            ax.plot(
                points, curve.sampled_precision, "o", color=RED, markersize=size, label="sampled"
            )
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        ax.legend(loc="lower left", frameon=False)
        return finish(
            ax, f"{plain(cls)}: AP {curve.ap:.3f} at IoU {iou:.2f}", "Recall", "Precision"
        )

    def pr_curves(
        self, classes: Sequence[Any] | None = None, iou: float | None = None, ax: Any = None
    ) -> Any:
        """Smoothed curves and their mean. Past 20 classes, bands show their spread instead."""
        result, iou = self._result, self._iou(iou)
        names = list(result.per_class if classes is None else classes)
        if len(names) == 1:
            return self.pr_curve(names[0], iou, ax)
        ax = given_or_new(ax, 8, 4.8)
        recall, curves = COCO_RECALL_POINTS, class_curves(result, names, iou)
        handles = []
        labels: list[str] = []
        if len(names) <= MOST_NAMED_CURVES:
            for at, curve in enumerate(curves):
                style = "-" if at < 10 else "--"
                handles += ax.plot(recall, curve, style, color=f"C{at % 10}", linewidth=1.1)
            labels += map(plain, names)
        else:
            for share, opacity in ((80, 0.15), (50, 0.3)):
                band = np.percentile(curves, [50 - share / 2, 50 + share / 2], axis=0)
                handles.append(
                    ax.fill_between(recall, *band, color=BLUE, alpha=opacity, linewidth=0)
                )
                labels.append(f"middle {share}% of classes")
        if names:
            handles += ax.plot(recall, curves.mean(axis=0), color="black", linewidth=2.5)
            labels.append(f"mean of {len(names):,}")
            legend = ax.legend(handles, ["-"] * len(labels), **BESIDE)
            # Set afterwards, since a legend drops a label that starts with an underscore.
            for entry, label in zip(legend.get_texts(), labels, strict=True):
                entry.set_text(label)
        ax.set(xlim=(0, 1), ylim=(0, 1.02))
        return finish(ax, f"Smoothed precision at IoU {iou:.2f}", "Recall", "Precision")

    def per_class_ap(self, ax: Any = None) -> Any:
        """A bar for each class. Past 40, the whole ranking with its ends named."""
        result = self._result
        ranked = sorted(result.per_class.items(), key=lambda item: -item[1])
        names, values = [plain(name) for name, _ in ranked], [value for _, value in ranked]
        title = f"AP by class (mean {result.map:.3f})"
        if len(ranked) <= MOST_BARS:
            ax = given_or_new(ax, 8, 1.2 + 0.22 * len(ranked))
            ax.bar_label(
                ax.barh(range(len(ranked)), values, color=BLUE), fmt="%.3f", padding=3, fontsize=8
            )
            ax.set_yticks(range(len(ranked)), names)
            ax.set(xlim=(0, 1.08), ylim=(max(len(ranked), 1) - 0.4, -0.6))
            return finish(ax, title, "AP", "")
        ax = given_or_new(ax, 8, 4.4)
        ax.stairs(values, fill=True, color=BLUE)
        ax.axhline(result.map, color="black", linewidth=1, linestyle="--")
        ax.set(xlim=(0, len(ranked)), ylim=(0, 1.02))
        rows = [f"{value:.3f}  {name}" for name, value in zip(names, values, strict=True)]
        ends = "\n".join(["Best", *rows[:8], "", "Worst", *rows[-8:]])
        ax.text(1.02, 1, ends, transform=ax.transAxes, va="top", fontsize=8)
        return finish(ax, title, "Classes, best first", "AP")

    def f1(self, iou: float | None = None, ax: Any = None) -> Any:
        """Overall F1, precision and recall against the score threshold."""
        iou, ax = self._iou(iou), given_or_new(ax, 8, 4.4)
        sweep = operating.overall_sweep(self._result._at(iou), self._result._threads)
        shown = np.linspace(0, len(sweep.tp) - 1, min(len(sweep.tp), MOST_POINTS)).astype(int)
        scores = sweep.scores[shown]
        ax.plot(scores, sweep.precision[shown], color=GREEN, linewidth=1, label="precision")
        ax.plot(scores, sweep.recall[shown], color=ORANGE, linewidth=1, label="recall")
        ax.plot(scores, sweep.f1[shown], color=BLUE, linewidth=2.5, label="F1")
        if (best := sweep.best()).tp:
            label = f"best: {best.f1:.3f} at {best.threshold:.3f}"
            ax.plot(best.threshold, best.f1, "o", color=RED, label=label)
        ax.set(ylim=(0, 1.02))
        ax.legend(**BESIDE)
        return finish(ax, f"F1 against score threshold at IoU {iou:.2f}", "Score threshold", "")

    def calibration(
        self, score: float = 0.3, iou: float | None = None, bins: int = 10, ax: Any = None
    ) -> Any:
        """Precision against score in each bin. Honest scores lie on the diagonal."""
        found = calibration.measure(self._result, score, self._iou(iou), bins)
        filled, ax = [each for each in found.bins if each.detections], given_or_new(ax, 6.4, 5.4)
        low, high, counts, scores, precision = np.reshape(filled, (-1, 5)).T
        shares = counts / max(counts.sum(), 1)
        label = "share of the detections"
        ax.bar(low, shares, 0.96 * (high - low), align="edge", color=GREY, alpha=0.4, label=label)
        ax.plot([0, 1], [0, 1], "--", color="black", linewidth=1, label="perfect calibration")
        ax.plot(scores, precision, "o-", color=BLUE, label="precision")
        ax.set(xlim=(0, 1), ylim=(0, 1.02))
        ax.legend(loc="upper left", frameon=False, fontsize=8)
        return finish(ax, found.title().replace(", for", "\nfor"), "Score", "")

    def confusion_matrix(
        self, score: float = 0.25, iou: float | None = None, ax: Any = None
    ) -> Any:
        """Coloured by each row's shares. Past 25 classes, those most often confused."""
        iou = self._iou(iou)
        matrix, labels = confusion.build(self._result, score, iou)
        shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
        between = matrix[:-1, :-1]
        confusions = between.sum(axis=0) + between.sum(axis=1) - 2 * between.diagonal()
        seen = np.flatnonzero((matrix.sum(axis=0) + matrix.sum(axis=1))[:-1])
        worst = seen[np.argsort(-confusions[seen], kind="stable")[:MOST_CONFUSED]]
        shown = [*np.sort(worst), len(labels) - 1]

        side = 3.2 + 0.24 * len(shown)
        ax = given_or_new(ax, side + 0.6, side)
        ax.imshow(shares[np.ix_(shown, shown)], cmap="Blues", vmin=0, vmax=1)
        for row, column in zip(*np.nonzero(matrix[np.ix_(shown, shown)]), strict=True):
            cell = shown[row], shown[column]
            count, colour = matrix[cell], "white" if shares[cell] > 0.55 else "black"
            text = str(count) if count < 10_000 else f"{count // 1000}k"
            size = 6 if len(shown) > 10 else 10
            ax.text(column, row, text, ha="center", va="center", fontsize=size, color=colour)
        names = [plain(labels[at], 20) for at in shown]
        ax.set_xticks(
            range(len(shown)), names, rotation=60, ha="right", rotation_mode="anchor", fontsize=8
        )
        ax.set_yticks(range(len(shown)), names, fontsize=8)
        part = f"\nthe {len(worst)} most confused of {len(seen):,} classes" * (
            len(worst) < len(seen)
        )
        return finish(ax, f"Score ≥ {score:.3g}, IoU {iou:.2f}{part}", "Detected", "True")

    def image(
        self,
        image_id: Any,
        photo: Any = None,
        score: float = 0.25,
        iou: float | None = None,
        ax: Any = None,
    ) -> Any:
        """One image's boxes by outcome, over `photo` if given: a path, or height x width x 3."""
        result, iou, ax = self._result, self._iou(iou), given_or_new(ax, 8, 6)
        from matplotlib.image import imread
        from matplotlib.patches import Polygon

        if photo is not None:
            is_path = isinstance(photo, str | os.PathLike)
            pixels = imread(photo) if is_path else to_numpy(photo)
            ax.imshow(pixels, extent=(0, pixels.shape[1], pixels.shape[0], 0), cmap="gray")
        found, handles = outcomes_in_image(result, image_id, score, iou), {}
        for outcome, item in found:
            (colour, line), corners = _OUTCOME_STYLES[outcome], item.outline
            patch = Polygon(corners, fill=False, color=colour, linestyle=line, linewidth=2)
            handles[outcome] = ax.add_patch(patch)
            if len(found) <= 40:
                label = plain(item.cls) + ("" if item.score is None else f" {item.score:.2f}")
                backing = {"color": colour, "pad": 1}
                # A missed object is labelled at its foot, and any other at its top.
                upwards = -1 if item.score is None else 1
                x, y = corners[np.lexsort((corners[:, 0], upwards * corners[:, 1]))[0]]
                ax.text(
                    x, y, label, color="white", fontsize=7, va="bottom", bbox=backing, clip_on=True
                )
        if photo is None:
            ax.autoscale_view()
            ax.set(aspect="equal", ylim=sorted(ax.get_ylim(), reverse=True))
        if handles:
            ax.legend(handles.values(), handles, **BESIDE)
        return finish(ax, f"Image {plain(image_id)}, score ≥ {score:.3g}, IoU {iou:.2f}", "", "")


def draw_waterfall(names: Sequence[str], values: Sequence[float], title: str, ax: Any) -> Any:
    """`names` are those of the start, of each step and of the end. `values` lacks the last."""
    ax = given_or_new(ax, 8, 1.4 + 0.36 * len(names))
    levels = np.nan_to_num(values)
    changes = np.diff(levels)
    bars = ax.barh(
        range(len(names)),
        [levels[0], *np.abs(changes), levels[-1]],
        left=[0, *np.minimum(levels[:-1], levels[1:]), 0],
        color=[BLUE, *(GREEN if change > 0 else RED for change in changes), BLUE],
        height=0.7,
    )
    steps = (f"{change:+.4f}" for change in changes.round(4) + 0)
    ax.bar_label(bars, [f"{values[0]:.4f}", *steps, f"{values[-1]:.4f}"], padding=4, fontsize=9)
    rows = np.arange(len(levels))
    ax.vlines(levels, rows - 0.35, rows + 1.35, color=GREY, linewidth=0.8)
    ax.set_yticks(range(len(names)), list(map(plain, names)))
    # The steps are often small beside the number itself.
    margin = max(np.ptp(levels), 0.002)
    ax.set(
        xlim=(max(levels.min() - margin / 2, 0), levels.max() + margin / 4),
        ylim=(len(names) - 0.4, -0.6),
    )
    return finish(ax, plain(title, 90), "mAP", "")
