"""Upright boxes. Any geometry may come with a box, so their faults are in engine/checks.py."""

from boxscore.geometries.geometry import Geometry
from boxscore.geometries.outlines import with_outlines

BBOX = Geometry(
    "bbox", record_key="bbox", array_key="boxes", complete=with_outlines, column="boxes"
)
