"""What labelling tools draw, as boxes, masks or rotated boxes."""

import cmath
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.checks import Notice
from boxscore.engine.tables import Array, Dataset, Images, Record
from boxscore.errors import InputError
from boxscore.formats import coco
from boxscore.formats.format import Reading, Source

_ELLIPSE_POINTS = 128
_MOST_PIXELS = 2**31


class Shape(NamedTuple):
    label: str
    points: Sequence[float]
    """x and y of each corner of its outline, or of the box around its pixels."""
    is_box: bool = False
    """Whether it only bounds its object, and is no mask."""
    pixels: Callable[[], Array] | None = None
    """Those within that box, for a painted mask."""
    group: Any = None
    score: Any = None


def _turned(offsets: Iterable[complex], centre: complex, degrees: float) -> list[float]:
    turn = cmath.rect(1, math.radians(degrees))
    points = (centre + offset * turn for offset in offsets)
    return [value for point in points for value in (point.real, point.imag)]


def rectangle(x1: float, y1: float, x2: float, y2: float, degrees: float = 0) -> list[float]:
    """Turned clockwise about its centre."""
    if not degrees:
        return [x1, y1, x2, y1, x2, y2, x1, y2]
    centre = complex(x1 + x2, y1 + y2) / 2
    corners = (complex(*each) - centre for each in ((x1, y1), (x2, y1), (x2, y2), (x1, y2)))
    return _turned(corners, centre, degrees)


def ellipse(x: float, y: float, across: float, down: float, degrees: float = 0) -> list[float]:
    """From its centre and its two radii."""
    angles = (math.tau * step / _ELLIPSE_POINTS for step in range(_ELLIPSE_POINTS))
    offsets = (complex(across * math.cos(angle), down * math.sin(angle)) for angle in angles)
    return _turned(offsets, complex(x, y), degrees)


@dataclass(eq=False, repr=False)
class _Drawn(coco.Records):
    def locate(self, row: int) -> str:
        return f"{self.items[row]['place']}, {self.items[row]['category_id']!r}"


@dataclass(eq=False, repr=False)
class Drawing:
    """Gathers the shapes of one input, an image at a time."""

    source: Source
    reading: Reading
    sizes: dict[str, tuple[float, float]] = field(default_factory=dict)
    records: list[Record] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)

    def skip(self, place: str, what: str) -> None:
        self.skipped.append(f"{place}: {what} is no object with an area, so it is left out.")

    def add(self, image: str, size: tuple[float, float], place: str, shapes: list[Shape]) -> None:
        """`size` is the height and width, and `place` says where the image is, for messages."""
        if image in self.sizes:
            raise InputError(f"{place}: another image has the same name. Score them apart.")
        self.sizes[image] = size
        groups: dict[Any, list[Shape]] = {}
        for at, shape in enumerate(shapes):
            if not shape.label:
                raise InputError(f"{place}: a shape has no label. Give it one, or remove it.")
            key = at if shape.group is None else (shape.label, shape.group)
            groups.setdefault(key, []).append(shape)
        for group in groups.values():
            # A group is one object in several parts, unless it has several boxes.
            is_one = sum(shape.is_box for shape in group) < 2
            for parts in [group] if is_one else [[shape] for shape in group]:
                record = {"image_id": image, "category_id": parts[0].label, "place": place}
                if parts[0].score is not None and not self.source.is_truth:
                    record["score"] = parts[0].score
                self.records.append(record | self._geometry(parts, size))

    def _geometry(self, parts: list[Shape], size: tuple[float, float]) -> Record:
        key = self.reading.iou_type
        bounding = [shape for shape in parts if shape.is_box] or parts
        points = [value for shape in bounding for value in shape.points]
        if key == "obb":
            return {"poly": points} if len(points) == 8 and not bounding[0].pixels else {}
        xs, ys = points[::2], points[1::2]
        box = [min(xs), min(ys), max(xs), max(ys)] if math.isfinite(sum(points)) else [math.nan] * 4
        masks = [shape for shape in parts if not shape.is_box]
        if key == "bbox" or not masks:
            return {"bbox": box}
        polygons = [shape.points for shape in masks if not shape.pixels]
        if len(polygons) == len(masks):
            return {"bbox": box, "segmentation": polygons}
        encoded = [_encoded(shape.pixels(), shape.points, size) for shape in masks if shape.pixels]
        encoded += _core.compress_masks([polygons], *size) if polygons else []
        return {"bbox": box, "segmentation": _core.merge_masks(encoded, False)}

    def to_dataset(self, labels: Iterable[str] = (), *, complete: bool) -> Dataset:
        origin = _Drawn(self.source.name, "shape", self.records)
        table = coco.parse_records(origin, self.reading.iou_type).table
        sizes = np.array(list(self.sizes.values()), float).reshape(-1, 2)
        sizes[~(sizes > 0)] = np.nan
        kind = f"{self.source.name} shapes"
        return Dataset(
            replace(table, box_format="xyxy"),
            Images(list(self.sizes), sizes, ids_are_stems=True, complete=complete),
            {label: label for label in (*labels, *table.cls.values)},
            notices=[Notice(kind, len(self.skipped), text) for text in self.skipped[:1]],
        )


def _encoded(pixels: Array, corners: Sequence[float], size: tuple[float, float]) -> Record:
    if not 0 < size[0] * size[1] <= _MOST_PIXELS:
        raise ValueError(f"a mask needs the image's size, of at most {_MOST_PIXELS:,} pixels")
    # By columns, as run lengths go.
    canvas = np.zeros((int(size[0]), int(size[1])), np.uint8, order="F")
    left, top = int(corners[0]), int(corners[1])
    pixels = pixels[max(-top, 0) :, max(-left, 0) :]
    window = canvas[max(top, 0) :, max(left, 0) :][: pixels.shape[0], : pixels.shape[1]]
    window[:] = pixels[: window.shape[0], : window.shape[1]] != 0
    return _core.encode_masks(canvas[None])[0]


def malformed(place: str, error: Exception) -> InputError:
    """For any of FAULTS, met while reading one image's shapes."""
    if isinstance(error, InputError):
        return error
    cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
    return InputError(f"{place}: a shape is malformed ({cause}). Draw or export it again.")


FAULTS = (LookupError, TypeError, ValueError, AttributeError, ArithmeticError, _core.MaskFault)
