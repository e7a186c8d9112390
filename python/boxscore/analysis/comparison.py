"""Two results on the same ground truth: their difference, and where it comes from."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from boxscore import analysis
from boxscore.analysis.bootstrap import Interval, Intervals, intervals, resample
from boxscore.analysis.counts import positive_rows
from boxscore.analysis.operating import counts_by_image, overall_sweep
from boxscore.analysis.scored import Scored
from boxscore.engine.matches import Matches
from boxscore.engine.tables import Array, Places, in_order
from boxscore.errors import InputError
from boxscore.runtime import PathLike
from boxscore.text_table import format_table

MOST_NAMED = 10


class ImageChange(NamedTuple):
    """Errors are false positives and missed objects."""

    image: Any
    errors_a: int
    errors_b: int


class Comparison(Intervals):
    """The intervals of `a` minus `b`, and what changed most."""

    changed_images: list[ImageChange]
    """The ten whose count of errors differs most."""
    thresholds: tuple[float, ...]
    """The scores at which those errors are counted: the one with the best F1, for `a` and `b`."""
    results: tuple[Scored, Scored]

    @property
    def changed_classes(self) -> dict[Any, Interval]:
        """The ten whose AP differs most."""
        ranked = sorted(self.per_class.items(), key=lambda item: -abs(item[1].value))
        return {name: interval for name, interval in ranked[:MOST_NAMED] if interval.value}

    def changes(self) -> str:
        """Tables of the classes and images that changed most; empty if none did."""
        classes = [(name, *interval) for name, interval in self.changed_classes.items()]
        tables = (
            (("Class changed most", "A - B", *self.ends), classes),
            (("Image changed most", "Errors of A", "Errors of B"), self.changed_images),
        )
        return "".join(f"\n\n{format_table(header, rows)}" for header, rows in tables if rows)

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "changed_classes": list(map(str, self.changed_classes)),
            "changed_images": [each._asdict() for each in self.changed_images],
        }

    def write_report(
        self,
        path: PathLike,
        images: analysis.report.Source | None = None,
        slices: analysis.slices.By | None = None,
        names: tuple[str, str] = ("A", "B"),
    ) -> None:
        """One self-contained HTML page with the two side by side. See Result.write_report()."""
        analysis.report.write_comparison(self, path, names, images, slices)

    def __str__(self) -> str:
        return self.table("A - B", per_class=False) + self.changes()


def compare(a: Scored, b: Scored, level: float, resamples: int, seed: int) -> Comparison:
    if a.protocol.name != b.protocol.name or a.protocol.iou_thresholds != b.protocol.iou_thresholds:
        raise InputError(f"cannot compare {a.title()} with {b.title()}: the protocols differ.")
    if list(a.per_class) != list(b.per_class):
        raise InputError("cannot compare results on different ground truth: the classes differ.")
    # A background image may be known to only one of them.
    ids = in_order({*a._matches.image_ids, *b._matches.image_ids})
    whole = [
        each._matches.with_images(ids, Places(ids).of(each._matches.image_ids)) for each in (a, b)
    ]
    first, second = a._with_classes(whole[0], a.per_class), b._with_classes(whole[1], a.per_class)
    if not np.array_equal(_objects(first), _objects(second)):
        raise InputError("cannot compare results on different ground truth: the objects differ.")

    draws = resample(first, a.protocol, resamples, seed, a._threads)
    draws -= resample(second, b.protocol, resamples, seed, b._threads)
    per_class = {name: ap - b.per_class[name] for name, ap in a.per_class.items()}
    found = Comparison(*intervals(a.map - b.map, per_class, draws, first, level, paired=True))
    found.results = a, b

    at_iou = [each.at_threshold(a.protocol.threshold_index(a.usual_iou) or 0) for each in whole]
    found.thresholds = tuple(overall_sweep(each, a._threads).best().threshold for each in at_iou)
    of_a, of_b = (fp + fn for fp, fn, _ in map(counts_by_image, at_iou, found.thresholds))
    found.changed_images = [
        ImageChange(ids[at], int(of_a[at]), int(of_b[at]))
        for at in np.argsort(-abs(of_a - of_b), kind="stable")[:MOST_NAMED]
        if of_a[at] != of_b[at]
    ]
    return found


def _objects(matches: Matches) -> Array:
    """The image and class of each positive, as one sorted number."""
    rows = positive_rows(matches)
    images = matches.truth.image.at(rows).astype(np.int64)
    numbers: Array = images * len(matches.class_ids) + matches.truth.cls.at(rows)
    return np.sort(numbers)
