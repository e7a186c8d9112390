"""Which classes are taken for which."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.match_table import missed_rows
from boxscore.protocol import NO_CAP
from boxscore.scene import Scene, match_partners
from boxscore.tables import Array


class ConfusionMatrix(NamedTuple):
    matrix: Array
    """Counts, with a row for each true class and a column for each detected class."""
    labels: list[Any]
    """The classes, and "background" last."""


def build(
    scene: Scene, score: float, iou: float, classes: Sequence[Any], threads: int
) -> ConfusionMatrix:
    """The protocol's own true positives fill the diagonal, so the matrix agrees with at_score().

    The false positives and the missed objects are then matched again with classes set aside.
    """
    confident = scene.detections.table.scores >= score
    if not confident.all():
        scene = replace(scene, detections=scene.detections.take(np.flatnonzero(confident)))
    first = match_partners(scene, iou, threads)
    outcomes = first.matches.outcome_of(first.matches.detections)
    wrong, missed = outcomes == _core.FALSE_POSITIVE, missed_rows(first)

    # Only an image with a missed object can hold a confusion.
    images = np.bincount(scene.truth.image.resolve()[missed], minlength=len(scene.image_ids)) > 0
    suspects = wrong & np.append(images, False)[scene.detections.image.lookup].take(
        scene.detections.image.codes
    )
    leftovers = replace(
        scene,
        protocol=replace(scene.protocol, caps=(NO_CAP,), image_cap=NO_CAP, federated=False),
        truth=scene.truth.only(missed).as_one_class(),
        detections=scene.detections.only(suspects).as_one_class(),
    )
    met = match_partners(leftovers, iou, threads).rows
    true_class, detected_class = scene.truth.category.resolve(), scene.detections.category.resolve()
    rows = np.flatnonzero(met >= 0)
    rows = rows[true_class[met[rows]] != detected_class[rows]]

    size = len(classes)
    matrix = np.zeros((size + 1, size + 1), np.int64)
    np.add.at(matrix, (true_class[met[rows]], detected_class[rows]), 1)
    between = matrix[:size, :size]
    matrix[:size, size] = np.bincount(true_class[missed], minlength=size) - between.sum(axis=1)
    matrix[size, :size] = np.bincount(detected_class[wrong], minlength=size) - between.sum(axis=0)
    hits = detected_class[outcomes == _core.TRUE_POSITIVE]
    np.fill_diagonal(between, np.bincount(hits, minlength=size))
    return ConfusionMatrix(matrix, [*classes, "background"])
