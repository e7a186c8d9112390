"""COCO-WholeBody (Jin et al., ECCV 2020), as xtcocotools 1.14.3 scores it."""

from dataclasses import dataclass, replace

import numpy as np

from boxscore import _core
from boxscore.engine.rules import AP, AR, Part, Step
from boxscore.engine.scene import Scene, Side
from boxscore.engine.tables import Array, Ragged, Table
from boxscore.errors import InputError
from boxscore.geometries.outlines import with_outlines
from boxscore.protocols.coco import COCO_POSES
from boxscore.protocols.crowdpose import WithoutUnseenPoses

POINTS = {
    "body": range(17),
    "foot": range(17, 23),
    "face": range(23, 91),
    "lefthand": range(91, 112),
    "righthand": range(112, 133),
}
_ALL_POINTS = 133

# The data set's sigmas, in thousandths.
_BODY, _FOOT = "26 25 25 35 35 79 79 72 72 62 62 107 107 87 87 89 89", "68 66 66 92 94 94"
_FACE = """
    42 43 44 43 40 35 31 25 20 23 29 32 37 38 43 41 45 13 12 11 11 12 12 11 11 13 15 9 7 7 7 12
    9 8 16 10 17 11 9 11 9 7 13 8 11 12 10 34 8 8 9 8 8 7 10 8 9 9 9 7 7 8 11 8 8 8 10 8
"""
_HAND = "29 22 35 37 47 26 25 24 35 18 24 22 26 17 21 21 32 20 19 22 31"
SIGMAS = tuple(int(each) / 1000 for each in f"{_BODY} {_FOOT} {_FACE} {_HAND} {_HAND}".split())


@dataclass(frozen=True)
class BodyParts(Step):
    """Makes each pose the points of these parts. `score_key` ranks a detection that has it."""

    parts: tuple[str, ...]
    score_key: str

    def apply(self, scene: Scene, threads: int) -> Scene:
        protocol = scene.protocol
        if len(protocol.parameters) != _ALL_POINTS:
            raise InputError("WholeBody needs iou_type='keypoints', with 133 sigmas.")
        sigmas = tuple(protocol.parameters[at] for part in self.parts for at in POINTS[part])
        # 'num_keypoints' counts the points of the body alone.
        flags = scene.truth.table.flags_without(_core.HAS_KEYPOINT_COUNT)
        truth = scene.truth.with_columns(flags=flags, coordinates=self._points(scene.truth.table))
        found = _sized_by_body(scene.detections, threads).with_columns(
            coordinates=self._points(scene.detections.table),
            scores=self._scores(scene.detections.table),
        )
        return replace(
            scene, protocol=replace(protocol, parameters=sigmas), truth=truth, detections=found
        )

    def _points(self, table: Table) -> Ragged:
        return Ragged.of_matrix(np.hstack([_points_of(table, part) for part in self.parts]))

    def _scores(self, table: Table) -> Array:
        own = table.numbers(self.score_key)
        if not len(own.begin) or not len(table.scores):
            return table.scores
        scores, rows = table.scores.copy(), np.flatnonzero(own.end - own.begin == 1)
        scores[rows] = own.values[own.begin[rows]]
        return scores


def _points_of(table: Table, part: str) -> Array:
    """From 'keypoints' if that holds all 133 points, and else from the part's own field."""
    first, width = 3 * POINTS[part].start, 3 * len(POINTS[part])
    if (table.coordinates.lengths(len(table)) == 3 * _ALL_POINTS).all():
        return table.coordinates.to_matrix(3 * _ALL_POINTS)[:, first : first + width]
    key = "keypoints" if part == "body" else f"{part}_kpts"
    points = table.coordinates if part == "body" else table.numbers(key)
    lengths = points.lengths(len(table))
    if len(wrong := np.flatnonzero(lengths != width)):
        raise InputError(
            f"{table.locate(int(wrong[0]))}: WholeBody needs {width} numbers in '{key}', not "
            f"{lengths[wrong[0]]}; or all 133 points in the 'keypoints' of every record."
        )
    return points.to_matrix(width)


def _sized_by_body(side: Side, threads: int) -> Side:
    """A detection without a box has the area of its body's points, whichever part is scored."""
    table = side.table
    flags = table.flags if table.box_gives_area else table.flags_without(_core.HAS_BOX)
    body = replace(table, flags=flags, coordinates=Ragged.of_matrix(_points_of(table, "body")))
    return side._replace(table=with_outlines(body, None, threads))


def _steps(parts: tuple[str, ...], score_key: str) -> tuple[Step, ...]:
    return BodyParts(parts, score_key), WithoutUnseenPoses()


WHOLEBODY = replace(
    COCO_POSES,
    name="wholebody",
    parameters=SIGMAS,
    steps=_steps(tuple(POINTS), "wholebody_score"),
    parts=tuple(
        Part(part, _steps((part,), "score" if part == "body" else f"{part}_score"))
        for part in POINTS
    ),
    statistics=(
        *COCO_POSES.statistics,
        *(
            each._replace(name=f"{each.name}_{part}", part=part)
            for part in POINTS
            for each in (AP, AR)
        ),
    ),
)
