"""Which classes are taken for which."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from boxscore import _core
from boxscore.engine.matches import Matches
from boxscore.engine.scene import Scene
from boxscore.engine.tables import Array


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
    counts = _core.confusions(
        replace(scene, protocol=scene.protocol.at(iou)), matches, score, threads
    )
    return ConfusionMatrix(counts.reshape(len(classes) + 1, -1), [*classes, "background"])
