"""The ranked table of every detection and missed object, with what became of each."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.analysis.counts import positives
from boxscore.analysis.examples import Item, items
from boxscore.analysis.scored import Scored
from boxscore.analysis.slices import subset
from boxscore.engine.scene import match_partners
from boxscore.engine.tables import Array
from boxscore.errors import import_extra
from boxscore.runtime import PathLike, replacing

_MISSED = _core.IGNORED + 1
_OUTCOMES = {
    _core.FALSE_POSITIVE: "false positive",
    _core.TRUE_POSITIVE: "true positive",
    _core.IGNORED: "ignored",
    _MISSED: "missed",
}
_REASONS = ("", "wrong class", "poorly placed", "both", "duplicate", "background")  # as in C++


class MatchTable(Mapping[str, Array]):
    """Columns of numpy arrays, by name.

    image, class, score
    detection, truth: Each one's position in its input, or -1.
    iou: Of that detection with that truth. A false positive shows the truth that explains it.
    outcome: "true positive", "false positive", "ignored" or "missed".
    reason: For a false positive, its type in errors(): "poorly placed" (location), "wrong class"
        (class), "duplicate", "background" or "both".
    tp, fp, precision, recall: Running, within the class.
    """

    def __init__(self, columns: dict[str, Array]) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<MatchTable: {len(self['score']):,} rows of {', '.join(self)}>"

    def to_pandas(self) -> Any:
        return import_extra("pandas", "pandas", "to_pandas()").DataFrame(self._columns)

    def to_csv(self, path: PathLike) -> None:
        import csv

        with replacing(path) as file:
            writer = csv.writer(file)
            writer.writerow(self)
            for start in range(0, len(self["score"]), 100_000):
                part = [_cells(column[start : start + 100_000]) for column in self.values()]
                writer.writerows(zip(*part, strict=True))


def _cells(column: Array) -> list[Any]:
    values: list[Any] = column.tolist()
    if column.dtype.kind == "f":
        return ["" if value != value else value for value in values]
    if column.dtype.kind != "O":
        return values
    # A spreadsheet would run such a name as a formula.
    risky = {
        each
        for each in set(values)
        if isinstance(each, str) and each.lstrip(" ")[:1] in tuple("=+-@\t\r\n")
    }
    return ["'" + value if value in risky else value for value in values] if risky else values


def _labelled(labels: Sequence[Any], positions: Array) -> Array:
    if set(map(type, labels)) <= {int} and max(map(abs, labels), default=0) < 2**63:
        return np.array(labels, np.int64).take(positions)
    return _core.take_objects(tuple(labels), positions)


def build(scored: Scored, iou: float) -> MatchTable:
    scene, partners = scored.scene("matches()"), scored._partners(iou, "matches()")
    matches, missed = partners.matches, partners.missed()
    missed = missed[np.argsort(matches.truth.cls.at(missed), kind="stable")]
    ranked = _core.ranked_rows(matches, scored._threads).astype(np.intp)

    def column(of_detections: Array, of_missed: Any) -> Array:
        joined = np.empty(len(ranked) + len(missed), of_detections.dtype)
        of_detections.take(ranked, out=joined[: len(ranked)], mode="clip")  # spares a buffer
        joined[len(ranked) :] = of_missed
        return joined

    images = column(matches.detections.image.resolve(), matches.truth.image.at(missed))
    classes = column(matches.detections.cls.resolve(), matches.truth.cls.at(missed))
    outcomes = column(matches.outcome_of(matches.detections), _MISSED)
    detections = np.append(scene.detections.table.source_row(ranked), np.full(len(missed), -1))
    truth_rows = np.append(
        scene.truth.table.source_row(np.arange(len(scene.truth.table))), np.intp(-1)
    )
    # Each class has one run of rows among the detections, and another among the missed objects.
    runs = np.arange(len(scored.classes) + 1, dtype=classes.dtype)
    starts = np.searchsorted(classes[: len(ranked)], runs)
    lengths = np.append(np.diff(starts), np.diff(np.searchsorted(classes[len(ranked) :], runs)))

    def of_class(values: Array) -> Array:
        return np.tile(values, 2).repeat(lengths)

    def running(outcome: int) -> Array:
        totals = np.zeros(len(outcomes) + 1, np.int32)
        np.cumsum(outcomes == outcome, out=totals[1:])
        totals[len(ranked) + 1 :] = totals[starts[classes[len(ranked) :] + 1]]
        totals[1:] -= of_class(totals[starts[:-1]])
        return totals[1:]

    tp, fp = running(_core.TRUE_POSITIVE), running(_core.FALSE_POSITIVE)
    with np.errstate(invalid="ignore"):
        precision, recall = tp / (tp + fp), tp / of_class(positives(matches).astype(np.int32))
    columns = {
        "image": _labelled(scene.image_ids, images),
        "class": _labelled(scored.classes, classes),
        "score": column(matches.scores, np.nan),
        "detection": detections,
        "truth": truth_rows.take(column(partners.rows, missed)),
        "iou": column(partners.overlaps, np.nan),
        "outcome": _labelled([_OUTCOMES[code] for code in sorted(_OUTCOMES)], outcomes),
        "reason": _labelled(_REASONS, column(partners.reasons, 0)),
    }
    return MatchTable(columns | {"tp": tp, "fp": fp, "precision": precision, "recall": recall})


def outcomes_in_image(scored: Scored, id_: Any, score: float, iou: float) -> list[tuple[str, Item]]:
    """The detections that reach a score, and the objects that they miss, less broken ones."""
    scene = subset(scored, [id_]).scene("Drawing an image")
    scene = scene.without(~(scene.detections.table.scores >= score))
    partners = match_partners(scene, iou, 1)
    matches, missed = partners.matches, partners.missed()
    ranked = np.flatnonzero(matches.ranks != _core.UNRANKED)
    codes = [*matches.outcome_of(matches.detections)[ranked], *[_MISSED] * len(missed)]
    found = items(scored, scene, scene.detections, ranked) + items(
        scored, scene, scene.truth, missed
    )
    pairs = zip(codes, found, strict=True)
    return [(_OUTCOMES[code], item) for code, item in pairs if item and item.box]
