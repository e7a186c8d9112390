"""CrowdPose (Li et al., CVPR 2019), as xtcocotools 1.14.3 scores it."""

import math
from dataclasses import dataclass, replace

import numpy as np

from boxscore import _core
from boxscore.engine.rules import PRECISIONS, RECALLS, Part, Statistic, Step
from boxscore.engine.scene import Scene
from boxscore.errors import InputError
from boxscore.geometries.keypoints import shows_no_point
from boxscore.protocols.coco import COCO_POSES


@dataclass(frozen=True)
class WithoutAreas(Step):
    """Every pose is scaled by its box, whatever area it states."""

    says = "scaled by the box"
    may_refuse = False

    def apply(self, scene: Scene, threads: int) -> Scene:
        flags = scene.truth.table.flags_without(_core.HAS_AREA)
        return replace(scene, truth=scene.truth.with_columns(flags=flags))


@dataclass(frozen=True)
class SizedByShareOfBox(Step):
    """Sizes boxes and masks as poses without an area are sized."""

    keeps_stated: bool = False

    def apply(self, scene: Scene, threads: int) -> Scene:
        table = scene.truth.table
        if not len(table.boxes):
            return scene
        areas, flags = table.boxes[:, 2] * table.boxes[:, 3] * 0.53, table.flags | _core.HAS_AREA
        if self.keeps_stated and len(table.areas):
            areas = np.where(table.flags & _core.HAS_AREA, table.areas, areas)
        return replace(scene, truth=scene.truth.with_columns(areas=areas, flags=flags))


@dataclass(frozen=True)
class WithoutKeypointCounts(Step):
    """An object is ignored if it shows no point, whatever its 'num_keypoints' says."""

    may_refuse = False

    def apply(self, scene: Scene, threads: int) -> Scene:
        flags = scene.truth.table.flags_without(_core.HAS_KEYPOINT_COUNT)
        return replace(scene, truth=scene.truth.with_columns(flags=flags))


@dataclass(frozen=True)
class WithoutUnseenPoses(Step):
    """Drops the detections that have no visible point."""

    def apply(self, scene: Scene, threads: int) -> Scene:
        return scene.without(shows_no_point(scene.detections.table.coordinates))


@dataclass(frozen=True)
class Crowding(Step):
    """Keeps the images whose 'crowdIndex' is at least `low` and under `high`."""

    low: float
    high: float

    def apply(self, scene: Scene, threads: int) -> Scene:
        indexes = []
        for id_, value in zip(
            scene.image_ids, scene.image_fields.column("crowdIndex"), strict=True
        ):
            try:
                indexes.append(math.nan if value is None else float(value))
            except (TypeError, ValueError):
                where = f"{scene.truth.table.origin.name}, image {id_!r}"
                raise InputError(
                    f"{where}: 'crowdIndex' must be a number, not {value!r}."
                ) from None
        kept = np.array([self.low <= index < self.high for index in indexes], bool)
        return replace(
            scene, truth=scene.truth.in_images(kept), detections=scene.detections.in_images(kept)
        )


_STEPS = WithoutAreas(), WithoutUnseenPoses()
LEVELS = {"easy": (-math.inf, 0.2), "medium": (0.2, 0.8), "hard": (0.8, math.inf)}

CROWDPOSE = replace(
    COCO_POSES,
    name="crowdpose",
    # In pairs: shoulders, elbows, wrists, hips, knees, ankles; then head and neck.
    parameters=tuple((np.repeat([0.79, 0.72, 0.62, 1.07, 0.87, 0.89, 0.79], 2) / 10).tolist()),
    steps=_STEPS,
    parts=tuple(Part(name, (*_STEPS, Crowding(*ends))) for name, ends in LEVELS.items()),
    statistics=(
        *PRECISIONS[:3],
        *RECALLS,
        *(Statistic(f"AP_{name}", part=name) for name in LEVELS),
    ),
)
