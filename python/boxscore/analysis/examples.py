"""Single detections and objects, with all that a person needs to find them and to judge them."""

from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.scored import Scored
from boxscore.engine.scene import Scene, Side
from boxscore.engine.tables import Array, to_corners

Box = tuple[float, float, float, float]
"""x1, y1, x2, y2. For a mask, a pose or a rotated box, the upright box around it."""


class Item(NamedTuple):
    """One detection or one object."""

    row: int
    """Its position in its input."""
    image: Any
    cls: Any
    score: float | None
    """None for an object."""
    box: Box | None
    """None if it is broken."""
    polygon: list[tuple[float, ...]] | None
    """The four corners of a rotated box."""

    @property
    def outline(self) -> Array:
        """4 x 2: its corners in order around it, or NaN."""
        x1, y1, x2, y2 = self.box or [np.nan] * 4
        return np.array(self.polygon or [(x1, y1), (x2, y1), (x2, y2), (x1, y2)])


def corners(scene: Scene, side: Side, rows: Array) -> Array:
    """rows x 4, with NaN where a row has no box."""
    table = scene.completed(side.take(rows), scene.protocol.geometry.outline, 1).table
    found = np.full((len(rows), 4), np.nan)
    boxed = np.flatnonzero(table.flags & _core.HAS_BOX)
    with np.errstate(invalid="ignore", over="ignore"):
        found[boxed] = to_corners(table.boxes.reshape(-1, 4)[boxed], table.box_format)
    return found


def items(scored: Scored, scene: Scene, side: Side, rows: Array) -> list[Item | None]:
    """One for each of these rows of a side, and None for a row of -1."""
    real = rows[rows >= 0]
    boxes, outline = corners(scene, side, real), scene.protocol.geometry.polygons
    polygons = outline(side.table.take(real)) if outline and len(real) else [None] * len(real)
    found = {
        row: Item(
            int(side.table.source_row(row)),
            scene.image_ids[side.image.at(row)],
            scored.classes[side.cls.at(row)],
            float(side.table.scores[row]) if side is scene.detections else None,
            tuple(box.tolist()) if np.isfinite(box).all() else None,
            None if polygon is None else list(map(tuple, polygon.tolist())),
        )
        for row, box, polygon in zip(real.tolist(), boxes, polygons, strict=True)
    }
    return [found.get(row) for row in rows.tolist()]
