"""Semantic segmentation, pixel by pixel."""

import itertools
import numbers
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.formats.arrays import to_numpy
from boxscore.text_table import format_table

MOST_CLASSES = 10_000
_PIXELS_AT_ONCE = 1 << 17  # so that the temporaries stay in cache


@dataclass(frozen=True, eq=False)
class PixelMetrics:
    """Arrays are by class. A ratio with nothing to count is NaN, and is left out of its mean."""

    confusion_matrix: Array
    """A row for each true class and a column for each predicted class."""
    fn: Array
    """It includes pixels predicted as `ignore_index`, which the matrix has no column for."""

    @property
    def tp(self) -> Array:
        return self.confusion_matrix.diagonal()

    @property
    def fp(self) -> Array:
        return np.asarray(self.confusion_matrix.sum(axis=0) - self.tp)

    @property
    def precision(self) -> Array:
        return self._share_of(self.fp)

    @property
    def recall(self) -> Array:
        return self._share_of(self.fn)

    @property
    def iou(self) -> Array:
        return self._share_of(self.fp + self.fn)

    @property
    def mean_precision(self) -> float:
        return _mean(self.precision)

    @property
    def mean_recall(self) -> float:
        return _mean(self.recall)

    @property
    def mean_iou(self) -> float:
        return _mean(self.iou)

    def _share_of(self, errors: Array) -> Array:
        total = self.tp + errors
        return np.asarray(self.tp / np.where(total > 0, total, np.nan))

    def __str__(self) -> str:
        columns = self.tp, self.fp, self.fn, self.precision, self.recall, self.iou
        rows = zip(range(len(self.tp)), *(column.tolist() for column in columns), strict=True)
        means = "mean", "", "", "", self.mean_precision, self.mean_recall, self.mean_iou
        return format_table(
            ("Class", "TP", "FP", "FN", "Precision", "Recall", "IoU"), [*rows, means]
        )


def _mean(values: Array) -> float:
    defined = values[~np.isnan(values)]
    return float(defined.mean()) if len(defined) else np.nan


def pixel_metrics(
    truth: Any, predicted: Any, num_classes: int, ignore_index: int | None = None
) -> PixelMetrics:
    """Scores label maps: one array each, or sequences of maps that may differ in size.

    Pixels whose truth is `ignore_index` are left out.
    """
    if not isinstance(num_classes, numbers.Integral) or not 1 <= num_classes <= MOST_CLASSES:
        raise InputError(f"num_classes must be 1 to {MOST_CLASSES:,}, not {num_classes!r}")
    side = int(num_classes) + 1  # the last row and column are for ignore_index
    counts = np.zeros(side * side, np.int64)
    step = max(_PIXELS_AT_ONCE, len(counts))
    for position, pair in enumerate(itertools.zip_longest(_maps(truth), _maps(predicted))):
        if pair[0] is None or pair[1] is None:
            raise InputError(f"map {position}: truth and predicted differ in their number of maps.")
        if pair[0].shape != pair[1].shape:
            shapes = f"truth has shape {pair[0].shape} and predicted {pair[1].shape}"
            raise InputError(f"map {position}: {shapes}.")
        flat = {"truth": pair[0].ravel(), "predicted": pair[1].ravel()}
        for start in range(0, pair[0].size, step):
            rows, columns = (
                _classes(
                    labels[start : start + step], side - 1, ignore_index, f"{name} map {position}"
                )
                for name, labels in flat.items()
            )
            counts += np.bincount(rows * side + columns, minlength=len(counts))
    table = counts.reshape(side, side)[:-1]
    return PixelMetrics(table[:, :-1].copy(), table.sum(axis=1) - table.diagonal())


def _maps(source: Any) -> Iterator[Array]:
    several = isinstance(source, Iterable) and not hasattr(source, "shape")
    return map(to_numpy, source if several else [source])


def _classes(labels: Array, count: int, ignore_index: int | None, name: str) -> Array:
    if labels.dtype.kind not in "biuf":
        raise InputError(f"{name}: labels must be numbers, not {labels.dtype}.")
    with np.errstate(invalid="ignore"):
        classes = labels.astype(np.intp)
    wrong = classes.view(np.uintp) >= count
    if labels.dtype.kind == "f":
        wrong |= classes != labels
    if ignore_index is not None:
        ignored = classes == ignore_index
        wrong &= ~ignored
        # An ignore_index that is also a class can still be predicted, wrongly.
        if name.startswith("truth") or not 0 <= ignore_index < count:
            classes[ignored] = count
    if wrong.any():
        raise InputError(
            f"{name}: label {labels[wrong.argmax()]} is not a class from 0 to {count - 1}. "
            "If it marks unlabelled pixels, give it as ignore_index."
        )
    return classes
