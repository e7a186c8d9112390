"""What matching leaves once geometry is dropped, and the curves that it accumulates to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.checks import Notice, merge_notices
from boxscore.protocol import NO_CAP, Protocol
from boxscore.tables import Array, Ids, in_order, look_up, positions_of


class Positions(NamedTuple):
    """Each row's code, and each code's position in the evaluation, or -1 if it takes no part."""

    codes: Array
    lookup: Array

    @classmethod
    def direct(cls, positions: Array, count: int) -> "Positions":
        return cls(positions, np.arange(count, dtype=np.int32))

    def resolve(self) -> Array:
        return self.lookup.take(self.codes)

    def moved(self, places: Array) -> "Positions":
        """With position p now at places[p]."""
        return Positions(self.codes, np.append(places, np.int32(-1))[self.lookup])


class Rows(NamedTuple):
    image: Positions
    category: Positions
    verdicts: Array
    """Each row's index into Matches.outcomes."""


@dataclass(frozen=True)
class Matches:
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

    @classmethod
    def empty(cls, protocol: Protocol) -> "Matches":
        none = np.empty(0, np.int32)
        rows = Rows(Positions(none, none), Positions(none, none), none)
        lanes = len(protocol.size_ranges), len(protocol.iou_thresholds)
        return cls([], [], rows, rows, np.empty(0), none, np.empty((0, *lanes), np.uint8))

    def with_images(self, image_ids: list[Any], places: Array) -> "Matches":
        truth = self.truth._replace(image=self.truth.image.moved(places))
        detections = self.detections._replace(image=self.detections.image.moved(places))
        return replace(self, image_ids=image_ids, truth=truth, detections=detections)

    def with_classes(self, class_ids: list[Any]) -> "Matches":
        """Only these classes, in this order."""
        places = look_up(self.class_ids, positions_of(class_ids))
        truth = self.truth._replace(category=self.truth.category.moved(places))
        detections = self.detections._replace(category=self.detections.category.moved(places))
        return replace(self, class_ids=class_ids, truth=truth, detections=detections)

    def at_threshold(self, index: int) -> "Matches":
        """For objects of all sizes, at one threshold."""
        return replace(self, outcomes=self.outcomes[:, :1, index : index + 1])

    def outcome_of(self, rows: Rows) -> Array:
        """In the first size range, at the first threshold."""
        return self.outcomes[:, 0, 0].take(rows.verdicts)


class Curves(NamedTuple):
    """pycocotools' arrays: -1 wherever a class has no positives."""

    precision: Array
    """thresholds x recall points x classes x size ranges x caps"""
    recall: Array
    """thresholds x classes x size ranges x caps"""
    scores: Array
    """As `precision`, if asked for."""


def accumulate(
    matches: Matches, protocol: Protocol, threads: int, *, with_scores: bool = False
) -> Curves:
    points, caps = protocol.recall_points, [min(cap, NO_CAP) for cap in protocol.caps]
    precision, recall, scores = _core.accumulate(
        matches, points, protocol.epsilon, caps, with_scores, threads
    )
    _, sizes, thresholds = matches.outcomes.shape
    panels = len(matches.class_ids), sizes, len(caps)
    shape = thresholds, len(points) or 1, *panels
    return Curves(
        precision.reshape(shape),
        recall.reshape(thresholds, *panels),
        scores.reshape(shape) if with_scores else scores,
    )


def concatenate(parts: Sequence[Matches]) -> Matches:
    """One compact Matches with the images of each part in turn, repeats and all."""
    class_ids = in_order({id_ for part in parts for id_ in part.class_ids})
    class_positions = positions_of(class_ids)
    class_places = [look_up(part.class_ids, class_positions) for part in parts]
    image_starts = np.cumsum([0, *(len(part.image_ids) for part in parts)]).tolist()
    verdict_starts = np.cumsum([0, *(len(part.outcomes) for part in parts)]).tolist()

    outcomes = np.concatenate([part.outcomes for part in parts])
    patterns = Ids.of(
        outcomes.reshape(len(outcomes), -1).view(f"V{outcomes[0].size}")[:, 0].tolist()
    )
    distinct = np.frombuffer(b"".join(patterns.values), np.uint8).reshape(-1, *outcomes.shape[1:])

    def join(sides: list[Rows], kept: Array | None = None) -> Rows:
        images, classes, verdicts = [], [], []
        for side, places, first_image, first_verdict in zip(
            sides, class_places, image_starts, verdict_starts, strict=False
        ):
            images.append((side.image.lookup + first_image).take(side.image.codes))
            classes.append(side.category.moved(places).resolve())
            verdicts.append(patterns.codes[first_verdict:].take(side.verdicts))
        columns = [np.concatenate(column) for column in (images, classes, verdicts)]
        if kept is None:  # a truth that is a positive in no size range changes no number
            kept = (distinct != _core.IGNORED).any(axis=(1, 2))[columns[2]]
        image, category, verdict = (_narrow(column, kept) for column in columns)
        return Rows(
            Positions.direct(image, image_starts[-1]),
            Positions.direct(category, len(class_ids)),
            verdict,
        )

    ranks = np.concatenate([part.ranks for part in parts])
    ranked = ranks != _core.UNRANKED
    scores = np.concatenate([part.scores for part in parts])
    return Matches(
        image_ids=[id_ for part in parts for id_ in part.image_ids],
        class_ids=class_ids,
        truth=join([part.truth for part in parts]),
        detections=join([part.detections for part in parts], ranked),
        scores=scores if ranked.all() else scores[ranked],
        ranks=_narrow(ranks, ranked),
        outcomes=distinct,
        notices=merge_notices(notice for part in parts for notice in part.notices),
    )


def _narrow(column: Array, kept: Array) -> Array:
    """The rows kept, in the smallest type that holds them."""
    column = column if kept.all() else column[kept]
    return column.astype(np.min_scalar_type(column.max(initial=0)))
