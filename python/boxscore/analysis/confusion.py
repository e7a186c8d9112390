"""Which classes are taken for which."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore.analysis.match_table import missed_rows
from boxscore.analysis.operating import hits_and_false_positives
from boxscore.matches import Matches
from boxscore.protocol import NO_CAP
from boxscore.scene import Scene, match_partners
from boxscore.tables import Array


class ConfusionMatrix(NamedTuple):
    matrix: Array
    """Counts, with a row for each true class and a column for each detected class."""
    labels: list[Any]
    """The classes, and "background" last."""


def build(
    scene: Scene, matches: Matches, score: float, iou: float, classes: Sequence[Any], threads: int
) -> ConfusionMatrix:
    """The protocol's own true positives fill the diagonal, so the matrix agrees with at_score().

    The false positives and the missed objects are then matched again with classes set aside.
    """
    hits, wrong = map(np.flatnonzero, hits_and_false_positives(matches, score))
    # Only true positives take an object, so they alone tell which objects are missed.
    first = match_partners(replace(scene, detections=scene.detections.take(hits)), iou, threads)
    missed = scene.truth.take(np.flatnonzero(missed_rows(first)))

    # Only an image with a missed object can hold a confusion.
    image_codes, image_lookup = scene.detections.image
    has_missed = np.bincount(missed.image.resolve(), minlength=len(scene.image_ids) + 1) > 0
    suspects = np.zeros(len(image_codes), bool)
    suspects[wrong] = has_missed[image_lookup].take(image_codes[wrong])
    leftovers = replace(
        scene,
        protocol=replace(scene.protocol, caps=(NO_CAP,), image_cap=NO_CAP, federated=False),
        truth=missed.as_one_class(),
        detections=scene.detections.only(suspects).as_one_class(),
    )
    met = match_partners(leftovers, iou, threads).rows
    rows, size = np.flatnonzero(met >= 0), len(classes)
    true_class, (codes, lookup) = missed.category.resolve(), scene.detections.category

    def by_class(detections: Array) -> Array:
        return np.bincount(lookup.take(codes[detections]), minlength=size)

    matrix = np.zeros((size + 1, size + 1), np.int64)
    between = matrix[:size, :size]
    np.add.at(between, (true_class[met[rows]], lookup[codes[rows]]), 1)
    np.fill_diagonal(between, 0)  # VOC can leave a detection and an object of one class apart
    matrix[:size, size] = np.bincount(true_class, minlength=size) - between.sum(axis=1)
    matrix[size, :size] = by_class(wrong) - between.sum(axis=0)
    np.fill_diagonal(between, by_class(hits))
    return ConfusionMatrix(matrix, [*classes, "background"])
