"""The numbers that Ultralytics' validators print. Its rules have changed several times."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine.rules import NO_CAP, PRECISIONS, Protocol, Statistic, Step
from boxscore.engine.scene import Scene
from boxscore.errors import InputError
from boxscore.geometries.keypoints import PERSON_SIGMAS
from boxscore.protocols.crowdpose import WithoutAreas, WithoutKeypointCounts
from boxscore.protocols.voc import VOC12


@dataclass(frozen=True)
class WithoutCrowds(Step):
    """Drops crowds from the ground truth, so that a detection of one is a false positive."""

    rule = "crowds"
    may_refuse = False

    def apply(self, scene: Scene, threads: int) -> Scene:
        ordinary = scene.truth.table.flags & _core.CROWD == 0
        return (
            scene
            if ordinary.all()
            else replace(scene, truth=scene.truth.take(np.flatnonzero(ordinary)))
        )


@dataclass(frozen=True)
class EvenSigmas(Step):
    """Gives each of K points a sigma of 1 / K, unless the sigmas were chosen or fit as they are."""

    may_refuse = False

    def apply(self, scene: Scene, threads: int) -> Scene:
        tables = scene.truth.table, scene.detections.table
        longest = (int(each.coordinates.lengths(len(each)).max(initial=0)) for each in tables)
        points = next(filter(None, longest), 0) // 3
        if scene.protocol.parameters != PERSON_SIGMAS or points in (0, len(PERSON_SIGMAS)):
            return scene
        return replace(scene, protocol=replace(scene.protocol, parameters=(1 / points,) * points))


@dataclass(frozen=True)
class Undated(Step):
    """Refuses the versions between two known ones that score differently."""

    before: str
    after: str

    def apply(self, scene: Scene, threads: int) -> Scene:
        raise InputError(
            f"protocol {scene.protocol.name!r}: Ultralytics changed how it scores "
            f"{scene.protocol.iou_type} between {self.before} and {self.after}, and boxscore does "
            f"not know in which version. Use 'ultralytics@{self.before}' or "
            f"'ultralytics@{self.after}', whichever gives the number that your version prints."
        )


_SAVED_FILES = (
    "Ultralytics measures unclipped boxes in its letterboxed picture, and saves them clipped and "
    "rounded. So its saved files give a number close to the printed one, or up to about 0.1 higher "
    "where many objects are cut by the picture's edge."
)
_SMALL_MASKS = (
    " It also measures masks at the size of that picture, or at a quarter of it when it saves "
    "nothing. No file shows those masks, and the gap can be 0.1 or more."
)
_ROUNDED = "Ultralytics saves rounded numbers. So its files give a number close to the printed one."

_FIRST = Protocol(
    "ultralytics@0",
    match_rule="best_only",
    overlap_ties="first",
    float32=True,
    box_arithmetic="corners",
    tie_order="input",
    ignored=(),
    crowds=(),
    size_names=VOC12.size_names,
    size_ranges=VOC12.size_ranges,
    caps=(NO_CAP,),
    interpolation="ramp",
    epsilon=0.0,
    averaging="by_class",
    statistics=(
        *PRECISIONS,
        Statistic("P", "best precision", iou=0.5),
        Statistic("R", "best recall", iou=0.5),
    ),
    steps=(WithoutCrowds(),),
    caveat=_SAVED_FILES,
)
_SECOND = replace(_FIRST, name="ultralytics@8.4.37", interpolation="drop")
_THIRD = replace(_SECOND, name="ultralytics@8.4.176", match_rule="best_free")
_FOURTH = replace(_THIRD, name="ultralytics@8.4.255", interpolation="steps", averaging="flat")


def _tasks(boxes: Protocol, rotated_similarity: str) -> dict[str, Protocol]:
    steps = (*boxes.steps, WithoutAreas(), EvenSigmas())
    return {
        "detect": boxes,
        "segment": replace(boxes, iou_type="segm", caveat=_SAVED_FILES + _SMALL_MASKS),
        "pose": replace(boxes, iou_type="keypoints", similarity="labelled_keypoints", steps=steps),
        "obb": replace(boxes, iou_type="obb", similarity=rotated_similarity, caveat=_ROUNDED),
    }


def _with_poses(version: str, **changes: Any) -> Iterable[Protocol]:
    """The fourth era from this version on, with other rules for poses."""
    tasks = _tasks(replace(_FOURTH, name=f"ultralytics@{version}"), "rectangles")
    return (tasks | {"pose": replace(tasks["pose"], **changes)}).values()


VARIANTS = (
    *_tasks(_FIRST, "probiou").values(),
    *_tasks(_SECOND, "probiou").values(),
    *_tasks(_THIRD, "probiou").values(),
    replace(_THIRD, name="ultralytics@8.4.191", steps=(Undated("8.4.190", "8.4.255"),)),
    *_tasks(_FOURTH, "rectangles").values(),
    *_with_poses("8.4.258", steps=(Undated("8.4.257", "8.4.277"),)),
    *_with_poses(
        "8.4.277",
        similarity="",
        overlap_ties="last",
        steps=(WithoutCrowds(), WithoutAreas(), WithoutKeypointCounts(), EvenSigmas()),
    ),
)
