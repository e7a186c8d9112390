"""What a geometry declares. Its overlaps are measured by the C++ class of the same name."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

from boxscore.engine.tables import Array, Table
from boxscore.geometries.outlines import SizesOf, with_outlines

Completion = Callable[[Table, SizesOf, int], Table]
"""From a table, the sizes of its rows' images and a count of threads, to a fuller table."""

COUNTS_AS_MISS = "It counts as a false positive of area 0."


@dataclass(frozen=True, eq=False)
class Geometry:
    name: str
    record_key: str
    """Its field in a COCO record."""
    array_key: str
    """Its key in a dict of one image's arrays."""
    complete: Completion
    """Readies the column that the core measures."""
    column: str = "coordinates"
    """Its column in a Table: "boxes", "masks" or "coordinates"."""
    fill_out: Callable[[Array], Array] = lambda array: array
    """Adds to an array of coordinates what may be left out of it."""
    outline: Completion = with_outlines
    """Gives each row the upright box around it, for suppression and for drawing."""
    polygons: Callable[[Table], Array] | None = None
    """Each row's corners, N x corners x 2, if they are to be drawn in place of that box."""
    suppressed_by: str = "bbox"
    """The geometry whose IoU non-maximum suppression goes by."""
    parameter_name: str = "parameters"
    parameters: tuple[float, ...] = ()
    """The defaults."""
    errors: Mapping[str, str] = field(default_factory=dict)
    """The text of each fault of its own that stops an evaluation; see engine/checks.py."""
    truth_warnings: Mapping[str, str] = field(default_factory=dict)
    detection_warnings: Mapping[str, str] = field(default_factory=dict)
