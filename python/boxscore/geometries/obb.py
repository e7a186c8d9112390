"""Rotated boxes. A row of coordinates is cx, cy, width, height and radians, or four corners."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Ragged, Table
from boxscore.geometries.geometry import COUNTS_AS_MISS, Geometry
from boxscore.geometries.outlines import SizesOf

# Ultralytics writes both 'poly' and 'rbox', whose rounded angle is the less exact.
RECORD_KEYS = ("obb", "poly", "rbox", "bbox")


def _lacks_box(coordinates: Ragged, rows: int) -> Array:
    lengths = coordinates.lengths(rows)
    return np.asarray((lengths != 5) & (lengths != 8))


def quadrilaterals_among(polygons: Ragged) -> Ragged:
    """Those with four corners, less a fifth point that closes one. The other rows are empty."""
    values, begin, end = polygons
    kept, closed = end - begin == 8, np.flatnonzero(end - begin == 10)
    first = begin[closed]
    kept[closed] = (values[first] == values[first + 8]) & (values[first + 1] == values[first + 9])
    return Ragged(values, begin, begin + 8 * kept)


def _under_key(table: Table, key: str) -> Ragged:
    found = table.numbers(key)
    if key == "segmentation":
        return quadrilaterals_among(found)
    if key != "bbox":
        return found
    # Only five numbers are a rotated box, as detectron2 writes it: in degrees anticlockwise.
    rotated, values = found.end - found.begin == 5, found.values.astype(float)
    angles = found.end[rotated] - 1
    values[angles] = -np.radians(values[angles])
    return Ragged(values, found.begin, np.where(rotated, found.end, found.begin))


def _replace_rows(old: Ragged, new: Ragged, replaced: Array) -> Ragged:
    if replaced.all():
        return new
    if not len(new.begin):
        return old
    shift = len(old.values)
    return Ragged(
        np.concatenate([old.values, new.values]),
        np.where(replaced, new.begin + shift, old.begin),
        np.where(replaced, new.end + shift, old.end),
    )


def with_rotated_boxes(table: Table, _: SizesOf = None, threads: int = 1) -> Table:
    """Gives each row that has no rotated box yet the one in its COCO record."""
    coordinates = table.coordinates
    lacking = _lacks_box(coordinates, len(table))
    if not lacking.any():
        return table
    # Each key costs a pass over the records, so those that are in use go first.
    first = table.origin.record(int(table.source_row(lacking.argmax())))
    in_use = first if isinstance(first, Mapping) else {}
    for key in (*sorted(RECORD_KEYS, key=lambda key: key not in in_use), "segmentation"):
        coordinates = _replace_rows(coordinates, _under_key(table, key), lacking)
        lacking = _lacks_box(coordinates, len(table))
        if not lacking.any():
            break
    return replace(table, coordinates=coordinates)


def corners_of(table: Table) -> Array:
    """N x 4 x 2, in order around each box; NaN for a broken one."""
    corners = _core.rotated_corners(with_rotated_boxes(table).coordinates).reshape(-1, 4, 2)
    return corners if len(corners) else np.full((len(table), 4, 2), np.nan)


def with_upright_boxes(table: Table, _: SizesOf = None, threads: int = 1) -> Table:
    """Gives each row the upright box around its rotated one."""
    corners = corners_of(table)
    return replace(
        table,
        flags=table.flags_without(_core.BAD_BOX) | np.uint16(_core.HAS_BOX),
        boxes=np.hstack([corners.min(axis=1), corners.max(axis=1)]),
        box_format="xyxy",
    )


_NEGATIVE = "the rotated box has a negative width or height"
_CROSSED = "two sides of the quadrilateral cross. Its corners are taken in order around it."

OBB = Geometry(
    "obb",
    record_key="obb",
    array_key="boxes",
    complete=with_rotated_boxes,
    outline=with_upright_boxes,
    polygons=corners_of,
    suppressed_by="obb",
    errors={
        "no_rotated_box": "rotated boxes were asked for, but this has none. Give cx, cy, width, "
        "height and radians, or four corners: as rows of 'boxes', or as a record's 'obb', 'rbox', "
        "'poly' or 'segmentation'. Upright boxes need iou_type='bbox' (--iou-type bbox).",
        "non_finite_rotated_box": "the rotated box is not finite. Fix or remove this annotation.",
    },
    truth_warnings={
        "negative_rotated_box": _NEGATIVE + ", so nothing can match it.",
        "crossed_sides": _CROSSED,
    },
    detection_warnings={
        "non_finite_rotated_box": "the rotated box is not finite (NaN or infinity). "
        + COUNTS_AS_MISS,
        "negative_rotated_box": f"{_NEGATIVE}. {COUNTS_AS_MISS}",
        "crossed_sides": _CROSSED,
    },
)
