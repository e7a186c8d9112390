"""The ranked table of every detection and missed object, with what became of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.operating import positives
from boxscore.errors import InputError, import_extra
from boxscore.runtime import PathLike, replacing
from boxscore.scene import Partners, Scene, match_partners, with_outlines
from boxscore.tables import Array, to_corners

# A false positive that overlaps an object of its class this much was aimed at it.
NEAR_MISS = 0.1

_MISSED = 3
_OUTCOMES = {
    _core.FALSE_POSITIVE: "false positive",
    _core.TRUE_POSITIVE: "true positive",
    _core.IGNORED: "ignored",
    _MISSED: "missed",
}
_REASONS = ("", "duplicate", "wrong class", "poorly placed", "background")


class MatchTable(Mapping[str, Array]):
    """Columns of numpy arrays, by name.

    image, class, score
    detection, truth: Each one's position in its input, or -1.
    iou: Of that detection with that truth. A false positive shows the truth that explains it.
    outcome: "true positive", "false positive", "ignored" or "missed".
    reason: For a false positive: "duplicate", "wrong class", "poorly placed" or "background".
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
    plain = all(type(label) is int and abs(label) < 2**63 for label in labels)
    return np.array(labels, np.int64 if plain else object).take(positions)


def missed_rows(partners: Partners) -> Array:
    """Which truth rows are positives that no detection met."""
    missed: Array = partners.matches.outcome_of(partners.matches.truth) != _core.IGNORED
    missed[partners.rows[partners.rows >= 0]] = False
    return missed


def _explain(
    scene: Scene, partners: Partners, outcomes: Array, iou: float, threads: int
) -> tuple[Array, Array, Array]:
    """For each detection: the truth row to show, the overlap with it, and the reason's index."""
    wrong = outcomes == _core.FALSE_POSITIVE
    near, overlaps = (
        each.reshape(-1, 2) for each in _core.neighbours(scene, min(iou, NEAR_MISS), threads)
    )
    rows = np.flatnonzero(wrong & (np.maximum(near[:, 0], near[:, 1]) >= 0))
    near, overlaps = near.take(rows, axis=0), overlaps.take(rows, axis=0)
    own, other = overlaps[:, 0], overlaps[:, 1]
    found = np.select([own >= iou, other >= iou, own >= NEAR_MISS], [1, 2, 3], 4)

    reasons = wrong * np.uint8(4)
    reasons[rows] = found
    truth, shown = partners.rows, partners.overlaps
    truth[rows] = np.select([found == 2, found < 4], [near[:, 1], near[:, 0]], -1)
    shown[rows] = np.select([found == 2, found < 4], [other, own], 0)
    return truth, shown, reasons


def build(scene: Scene, iou: float, classes: Sequence[Any], threads: int) -> MatchTable:
    partners = match_partners(scene, iou, threads)
    matches = partners.matches
    missed = np.flatnonzero(missed_rows(partners))
    outcomes = matches.outcome_of(matches.detections)
    truth, overlaps, reasons = _explain(scene, partners, outcomes, iou, threads)
    ranked = _core.ranked_rows(matches, threads).astype(np.intp)
    missed_classes = matches.truth.category.resolve()[missed]
    missed = missed[np.argsort(missed_classes, kind="stable")]

    def column(of_detections: Array, of_missed: Any) -> Array:
        out = np.empty(len(ranked) + len(missed), of_detections.dtype)
        of_detections.take(ranked, out=out[: len(ranked)], mode="clip")
        out[len(ranked) :] = of_missed
        return out

    outcome = column(outcomes, _MISSED)
    category = column(matches.detections.category.resolve(), np.sort(missed_classes))
    image = column(matches.detections.image.resolve(), matches.truth.image.resolve()[missed])
    truth = column(truth, missed)
    if scene.truth.table.source_rows is not None:
        truth = np.append(scene.truth.table.source_rows, -1)[truth]
    tp, fp, recall = _running_counts(outcome, category, len(ranked), positives(matches))
    with np.errstate(invalid="ignore"):
        precision = tp / (tp + fp)
    return MatchTable(
        {
            "image": _labelled(scene.image_ids, image),
            "class": _labelled(classes, category),
            "score": column(matches.scores, np.nan),
            "detection": np.append(
                scene.detections.table.source_row(ranked), np.full(len(missed), -1)
            ),
            "truth": truth,
            "iou": column(overlaps, np.nan),
            "outcome": _labelled([_OUTCOMES[code] for code in sorted(_OUTCOMES)], outcome),
            "reason": _labelled(_REASONS, column(reasons, 0)),
            "tp": tp,
            "fp": fp,
            "precision": precision,
            "recall": recall,
        }
    )


def _running_counts(
    outcome: Array, category: Array, ranked: int, objects: Array
) -> tuple[Array, Array, Array]:
    """TP, FP and recall. A missed object's row repeats the totals of its class."""
    bounds = np.searchsorted(category[:ranked], np.arange(len(objects) + 1))
    sizes = np.diff(bounds)
    counts = []
    for wanted in (_core.TRUE_POSITIVE, _core.FALSE_POSITIVE):
        running = np.zeros(len(outcome) + 1, np.int32)
        np.cumsum(outcome == wanted, out=running[1:])
        before = running[bounds]
        running[1 : ranked + 1] -= before[:-1].repeat(sizes)
        running[ranked + 1 :] = np.diff(before)[category[ranked:]]
        counts.append(running[1:])
    recall = counts[0] / np.where(objects > 0, objects, np.nan).take(category)
    return counts[0], counts[1], recall


class DrawnBox(NamedTuple):
    outcome: str
    name: Any
    score: float | None
    corners: Array


def boxes_of_image(
    scene: Scene, image_id: Any, score: float, iou: float, classes: Sequence[Any]
) -> list[DrawnBox]:
    """The detections that reach a score, and the objects that they miss."""
    if image_id not in scene.image_ids:
        raise InputError(f"there is no image {image_id!r}; the ids start {scene.image_ids[:3]}")
    position = scene.image_ids.index(image_id)
    here = scene.detections.image.resolve() == position
    scene = replace(
        scene,
        truth=scene.truth.take(np.flatnonzero(scene.truth.image.resolve() == position)),
        detections=scene.detections.take(
            np.flatnonzero(here & (scene.detections.table.scores >= score))
        ),
    )
    partners = match_partners(scene, iou, 1)
    matches = partners.matches
    boxes = []
    for side, shown, outcomes in (
        (scene.detections, matches.ranks != _core.UNRANKED, matches.outcome_of(matches.detections)),
        (scene.truth, missed_rows(partners), np.full(len(scene.truth.table), _MISSED)),
    ):
        table = with_outlines(side.table, partial(scene.sizes_of, side), 1)
        rows = np.flatnonzero(shown & (table.flags & _core.HAS_BOX > 0))
        for row, corners in zip(
            rows, to_corners(table.boxes.reshape(-1, 4)[rows], table.box_format), strict=True
        ):
            name = classes[side.category.lookup[side.category.codes[row]]]
            its_score = table.scores[row] if side is scene.detections else None
            boxes.append(DrawnBox(_OUTCOMES[outcomes[row]], name, its_score, corners))
    return [box for box in boxes if np.isfinite(box.corners).all()]
