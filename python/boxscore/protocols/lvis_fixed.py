"""Fixed AP (Dave et al., 2021): LVIS with a cap per class in place of the cap per image."""

from dataclasses import dataclass, replace

from boxscore.engine.rules import NO_CAP, Step
from boxscore.engine.scene import Scene
from boxscore.protocols.lvis import LVIS


@dataclass(frozen=True)
class OwnAreas(Step):
    """A detected mask has its own area, even if a box comes with it."""

    rule = "sizes"

    def apply(self, scene: Scene, threads: int) -> Scene:
        return replace(scene, detections=scene.detections.with_columns(box_gives_area=False))


LVIS_FIXED = replace(
    LVIS, name="lvis-fixed", image_cap=NO_CAP, class_cap=10_000, steps=(OwnAreas(),)
)
