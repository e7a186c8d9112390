"""Labels that the model gives reason to doubt."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.counts import hits_and_false_positives, positive_rows
from boxscore.analysis.examples import Item, items
from boxscore.analysis.scored import Scored
from boxscore.analysis.tabular import Grid, Tabular, counted
from boxscore.arguments import score_threshold, whole_number
from boxscore.engine.rules import NO_CAP
from boxscore.engine.scene import Scene, find_suppressed
from boxscore.engine.tables import Array

SAME_BOX = 0.9
"""Two objects of one class that overlap this much are probably one."""
UNCONFIRMED = 0.8
"""A missing label is the weaker case, since only the model says that anything is there."""


class Suspect(NamedTuple):
    kind: str
    """One of "mislabelled", "missing" and "duplicated"."""
    strength: float
    """What the suspects are ranked by. It is no probability."""
    image: Any
    truth: Item | None
    """The object in doubt. None if it is missing."""
    detection: Item | None
    """The detection that contradicts the labels. None for a duplicate."""
    twin: Item | None
    """The object that a duplicate repeats."""
    iou: float | None
    """Of `truth` with the detection or the twin."""

    @property
    def evidence(self) -> str:
        truth, found, twin = self.truth, self.detection, self.twin
        if truth and twin:
            return f"objects {twin.row} and {truth.row}, both {truth.cls}, have IoU {self.iou:.2f}"
        seen = f"{found.cls} is detected with score {found.score:.2f}" if found else ""
        if truth:
            return f"object {truth.row} is labelled {truth.cls}, but {seen} at IoU {self.iou:.2f}"
        return f"{seen} where there is no label"


class Suspects(Tabular, list[Suspect]):
    """The most suspect first."""

    def title(self) -> str:
        return counted(len(self), "suspect label")

    def _grid(self) -> Grid:
        rows = [(each.image, each.kind, each.strength, each.evidence) for each in self]
        return ("Image", "Probably", "Strength", "Evidence"), rows


class _Doubts(NamedTuple):
    """Suspects as columns. Rows are those of the scene, or -1."""

    strengths: Array
    truth: Array
    detections: Array
    twins: Array
    overlaps: Array

    def take(self, chosen: Array) -> "_Doubts":
        return _Doubts(*(column[chosen] for column in self))


def find(scored: Scored, count: int, score: float, iou: float) -> Suspects:
    scene, score = scored.scene("suspect_labels()"), score_threshold("score", score)
    count = whole_number("count", count)
    partners = scored._partners(iou, "suspect_labels()")
    # Every class and every detection takes part in finding pairs.
    protocol = replace(
        scene.protocol.at(iou), caps=(NO_CAP,), image_cap=NO_CAP, only_listed_classes=False
    )
    search = replace(scene, protocol=protocol)
    hits, wrong = hits_and_false_positives(partners.matches, -np.inf)
    support = np.zeros(len(scene.truth.table))
    support[partners.rows[hits]] = partners.matches.scores[hits].clip(0, 1)
    wrong = wrong.compress(partners.matches.scores.take(wrong) >= score)
    kinds = (
        *_contradicted(search, wrong, support, iou, scored._threads),
        _duplicated(search, positive_rows(partners.matches), support, scored._threads),
    )
    doubts = _Doubts(*map(np.concatenate, zip(*kinds, strict=True)))
    best = np.argsort(-doubts.strengths, kind="stable")[:count]
    doubts = doubts.take(best[doubts.strengths[best] > 0])

    found = Suspects()
    for strength, truth, detection, twin, overlap in zip(
        doubts.strengths.tolist(),
        items(scored, scene, scene.truth, doubts.truth),
        items(scored, scene, scene.detections, doubts.detections),
        items(scored, scene, scene.truth, doubts.twins),
        doubts.overlaps.tolist(),
        strict=True,
    ):
        kind = "duplicated" if twin else "mislabelled" if truth else "missing"
        image = next(each.image for each in (truth, detection) if each)
        found.append(Suspect(kind, strength, image, truth, detection, twin, truth and overlap))
    return found


def _contradicted(
    scene: Scene, wrong: Array, support: Array, iou: float, threads: int
) -> tuple[_Doubts, _Doubts]:
    """The mislabelled and the missing objects that these false positives point to.

    `support` is the score with which each object was found under its own label, or 0.
    """
    scene = replace(scene, detections=scene.detections.take(wrong))
    scores, none = scene.detections.table.scores, np.full(len(wrong), -1)
    rows, truth, overlaps = _core.overlapping_pairs(scene, min(iou, 0.1), threads)
    same_class = scene.detections.cls.at(rows) == scene.truth.cls.at(truth)
    nearest = _best_of_each(rows, overlaps, truth)

    on_object = nearest[(overlaps[nearest] >= iou) & ~same_class[nearest]]
    found, real, fit = rows[on_object], truth[on_object], overlaps[on_object]
    # A model that merely hesitates gives the labelled class some score too, however low.
    strengths = scores[found] * (1 - np.sqrt(support[real]))
    mislabelled = _Doubts(strengths, real, wrong[found], none[found], fit)

    # The more it overlaps a label of its class, the more likely it is a poor try at that object.
    explained = np.zeros(len(wrong))
    np.maximum.at(explained, rows[same_class], overlaps[same_class])
    strengths = scores * (1 - explained) * UNCONFIRMED
    strengths[rows[overlaps >= iou]] = 0
    outlined = scene.completed(scene.detections, scene.protocol.geometry.outline, threads)
    one_class = replace(scene, detections=outlined.as_one_class())
    strengths[find_suppressed(one_class, iou, threads)] = 0  # one suspect for each place
    missing = _Doubts(strengths, none, wrong, none, explained)
    return mislabelled.take(_best_of_each(real, mislabelled.strengths, found)), missing


def _duplicated(scene: Scene, positives: Array, support: Array, threads: int) -> _Doubts:
    """Objects that repeat another. The model finding both speaks against that."""
    side = scene.truth.take(positives)
    both_sides = replace(scene, truth=side, detections=side)
    rows, twins, overlaps = _core.overlapping_pairs(both_sides, SAME_BOX, threads)
    rows, twins = positives[rows], positives[twins]
    # Of each pair, the one in doubt has less support, or else comes later.
    weaker = np.where(support[rows] == support[twins], rows > twins, support[rows] < support[twins])
    repeats = weaker & (scene.truth.cls.at(rows) == scene.truth.cls.at(twins))
    doubts = _Doubts(overlaps - support[rows], rows, np.full(len(rows), -1), twins, overlaps)
    doubts = doubts.take(repeats)
    return doubts.take(_best_of_each(doubts.truth, doubts.strengths, doubts.twins))


def _best_of_each(groups: Array, values: Array, ties: Array) -> Array:
    """The position of the largest value in each group."""
    order = np.lexsort((ties, -values, groups))
    return order.take(np.unique(groups[order], return_index=True)[1])
