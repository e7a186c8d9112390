"""The upright boxes around masks and poses."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Table

SizesOf = Callable[[Array], Array] | None
"""From rows of a table to the height and width of their images, which polygons need."""


def with_outlines(table: Table, sizes_of: SizesOf, threads: int) -> Table:
    """Gives each row without a box that of its mask or pose, and its area unless one is stated."""
    if not len(table.masks.begin) and not len(table.coordinates.begin):
        return table
    rows = np.flatnonzero(table.flags & (_core.HAS_BOX | _core.BAD_BOX) == 0)
    if not len(rows):
        return table
    boxless = table.take(rows)
    sizes = sizes_of(rows) if sizes_of else np.full((len(rows), 2), np.nan)
    outlines = _core.outlines(boxless, sizes, threads).reshape(-1, 5)
    found = ~np.isnan(outlines[:, 4])
    rows, outlines = rows[found], outlines[found]
    if table.box_format != "xywh":
        outlines[:, 2:4] += outlines[:, :2] * (table.box_format == "xyxy")
        outlines[:, :2] += outlines[:, 2:4] / 2 * (table.box_format == "cxcywh")

    flags = table.flags.copy()
    boxes = table.boxes.copy() if len(table.boxes) else np.zeros((len(table), 4))
    areas = table.areas.copy() if len(table.areas) else np.zeros(len(table))
    boxes[rows] = outlines[:, :4]
    areas[rows] = np.where(flags[rows] & _core.HAS_AREA, areas[rows], outlines[:, 4])
    flags[rows] |= _core.HAS_BOX | _core.HAS_AREA
    return replace(table, flags=flags, boxes=boxes, areas=areas)
