"""What matching leaves once geometry is dropped, and the curves that it accumulates to."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.checks import Notice, merge_notices
from boxscore.engine.rules import NO_CAP, Protocol
from boxscore.engine.tables import Array, Places, in_order


class Positions(NamedTuple):
    """Each row's code, and each code's position in the evaluation, or -1 if it takes no part."""

    codes: Array
    lookup: Array

    @classmethod
    def direct(cls, positions: Array, count: int) -> "Positions":
        return cls(positions, np.arange(count, dtype=np.int32))

    def resolve(self) -> Array:
        return self.lookup.take(self.codes)

    def at(self, rows: Array) -> Array:
        return self.lookup.take(self.codes.take(rows))

    def reached(self, count: int, stride: int = 1) -> Array:
        """For each of `count` positions, whether a row has it. Only every `stride`th is seen."""
        used, marked = np.zeros(len(self.lookup), bool), np.zeros(count + 1, bool)
        used[self.codes[::stride]] = True
        marked[self.lookup[used]] = True
        return marked[:-1]

    def moved(self, places: Array) -> "Positions":
        """With position p now at places[p]."""
        return Positions(self.codes, np.append(places, np.int32(-1))[self.lookup])


class Rows(NamedTuple):
    image: Positions
    cls: Positions
    verdicts: Array
    """Each row's index into Matches.outcomes."""


@dataclass(eq=False, repr=False)
class Matches:
    """The outcome of each object and detection, in every size range and at every threshold."""

    image_ids: list[Any]
    class_ids: list[Any]
    truth: Rows
    """A truth is a positive wherever its outcome is not IGNORED."""
    detections: Rows
    scores: Array
    ranks: Array
    """Within the detection's image and class; UNRANKED if it took no part."""
    outcomes: Array
    """verdicts x size ranges x thresholds. Few patterns occur, so rows share them."""
    ties_by_image: bool = True
    """Whether tied scores rank by image before row order."""
    notices: tuple[Notice, ...] = ()
    parts: dict[str, "Matches"] = field(default_factory=dict)
    """Those of each part of the protocol, over the same images and classes."""

    @classmethod
    def empty(cls, protocol: Protocol) -> "Matches":
        none = np.empty(0, np.int32)
        rows = Rows(Positions(none, none), Positions(none, none), none)
        lanes = len(protocol.size_ranges), len(protocol.iou_thresholds)
        whole = cls([], [], rows, rows, np.empty(0), none, np.empty((0, *lanes), np.uint8))
        return replace(whole, parts={part.name: whole for part in protocol.parts})

    @classmethod
    def of_columns(
        cls, image_ids: list[Any], class_ids: list[Any], lanes: tuple[int, ...], **columns: Any
    ) -> "Matches":
        """From the core's columns, in which images and classes are positions already."""

        def rows(images: Array, classes: Array, verdicts: Array) -> Rows:
            return Rows(
                Positions.direct(images, len(image_ids)),
                Positions.direct(classes, len(class_ids)),
                verdicts,
            )

        truth, detections = rows(*columns["truth"]), rows(*columns["detections"])
        outcomes = columns["outcomes"].reshape(-1, *lanes)
        return cls(
            image_ids, class_ids, truth, detections, columns["scores"], columns["ranks"], outcomes
        )

    def with_images(self, image_ids: list[Any], places: Array) -> "Matches":
        truth = self.truth._replace(image=self.truth.image.moved(places))
        detections = self.detections._replace(image=self.detections.image.moved(places))
        parts = {name: part.with_images(image_ids, places) for name, part in self.parts.items()}
        return replace(self, image_ids=image_ids, truth=truth, detections=detections, parts=parts)

    def with_classes(self, class_ids: list[Any]) -> "Matches":
        """Only these classes, in this order."""
        if class_ids == self.class_ids:
            return self
        places = Places(class_ids).of(self.class_ids)
        truth = self.truth._replace(cls=self.truth.cls.moved(places))
        detections = self.detections._replace(cls=self.detections.cls.moved(places))
        parts = {name: part.with_classes(class_ids) for name, part in self.parts.items()}
        return replace(self, class_ids=class_ids, truth=truth, detections=detections, parts=parts)

    def at_threshold(self, index: int) -> "Matches":
        """For objects of all sizes, at one threshold."""
        return replace(self, outcomes=self.outcomes[:, :1, index : index + 1])

    def outcome_of(self, rows: Rows) -> Array:
        """In the first size range, at the first threshold."""
        return self.outcomes[:, 0, 0].take(rows.verdicts)


def over_class_cap(classes: Array, scores: Array, ties: Array | None, cap: int) -> Array:
    """Which rows are not among the `cap` best of their class. Ties go by `ties`, then by row."""
    over = np.zeros(len(classes), bool)
    counts = np.bincount(classes + 1)
    crowded = np.flatnonzero(counts[1:] > cap) + 1
    by_class = np.argsort(_narrow(classes + 1), kind="stable") if len(crowded) else crowded
    for end, count in zip(np.cumsum(counts)[crowded], counts[crowded], strict=True):
        rows = by_class[end - count : end]
        if ties is not None:
            rows = rows[np.argsort(ties[rows], kind="stable")]
        over[rows[np.argsort(-scores[rows], kind="stable")[cap:]]] = True
    return over


class Curves(NamedTuple):
    """pycocotools' arrays: -1 wherever a class has no positives."""

    precision: Array
    """thresholds x recall points x classes x size ranges x caps"""
    recall: Array
    """thresholds x classes x size ranges x caps"""
    scores: Array
    """As `precision`, if asked for."""


Panel = tuple[int, int]
"""The index of a size range, and a cap on detections."""


def accumulate_panels(
    matches: Matches,
    protocol: Protocol,
    panels: Sequence[Panel],
    threads: int,
    *,
    with_scores: bool = False,
) -> Curves:
    """With one last axis for the panels, in place of those for size ranges and caps."""
    points, panels = protocol.recall_points, [(size, min(cap, NO_CAP)) for size, cap in panels]
    precision, recall, scores = _core.accumulate(matches, protocol, panels, with_scores, threads)
    thresholds, last_axes = matches.outcomes.shape[2], (len(matches.class_ids), len(panels))
    shape = thresholds, len(points) or 1, *last_axes
    return Curves(
        precision.reshape(shape),
        recall.reshape(thresholds, *last_axes),
        scores.reshape(shape if with_scores else (0, len(panels))),
    )


def accumulate(
    matches: Matches, protocol: Protocol, threads: int, *, with_scores: bool = False
) -> Curves:
    sizes = matches.outcomes.shape[1]
    panels = [(size, cap) for size in range(sizes) for cap in protocol.caps]
    curves = accumulate_panels(matches, protocol, panels, threads, with_scores=with_scores)
    return Curves(*(each.reshape(*each.shape[:-1], sizes, len(protocol.caps)) for each in curves))


def concatenate(batches: Sequence[Matches], threads: int, *, compact: bool = False) -> Matches:
    """The images of each batch in turn, repeats and all. `compact` is for matches to be kept."""
    class_ids = in_order(set().union(*(batch.class_ids for batch in batches)))
    positions = Places(class_ids)
    columns = _core.join_matches(
        list(batches), [positions.of(batch.class_ids) for batch in batches], threads
    )
    if compact:
        for side in ("truth", "detections"):
            columns[side] = tuple(map(_narrow, columns[side]))
        columns["ranks"] = _narrow(columns["ranks"])
    image_ids = [id_ for batch in batches for id_ in batch.image_ids]
    joined = Matches.of_columns(image_ids, class_ids, batches[0].outcomes.shape[1:], **columns)
    parts = {
        name: concatenate([batch.parts[name] for batch in batches], threads, compact=compact)
        for name in batches[0].parts
    }
    notices = merge_notices(each for batch in batches for each in batch.notices)
    return replace(joined, notices=notices, parts=parts)


def _narrow(column: Array) -> Array:
    return column.astype(np.min_scalar_type(column.max(initial=0)))
