"""Which classes are taken for which."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.scored import Scored
from boxscore.arguments import score_threshold
from boxscore.engine.tables import Array

MOST_LISTED = 2000
"""With more classes than this, those that have no object and no detection are left out."""


class ConfusionMatrix(NamedTuple):
    matrix: Array
    """Counts, with a row for each true class and a column for each detected class."""
    labels: list[Any]
    """The classes, and "background" last."""


def build(scored: Scored, score: float, iou: float) -> ConfusionMatrix:
    """The protocol's own true positives fill the diagonal, so the matrix agrees with at_score().

    The false positives and the missed objects are then matched again with classes set aside.
    """
    scene, score = scored.scene("confusion_matrix()"), score_threshold("score", score)
    matches, classes = scored._at(iou), scored.classes
    if len(classes) > MOST_LISTED:
        seen = np.union1d(matches.truth.cls.resolve(), matches.detections.cls.resolve())
        classes = [classes[at] for at in seen[seen >= 0]]
        matches = scored._with_classes(matches, classes)
    scene = replace(scene, protocol=scene.protocol.at(iou))
    counts = _core.confusions(scene, matches, score, scored._threads)
    return ConfusionMatrix(counts.reshape(len(classes) + 1, -1), [*classes, "background"])
