"""What labelling tools draw, as boxes, masks or rotated boxes."""

import cmath
import contextlib
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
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
_FAULTS = LookupError, TypeError, ValueError, AttributeError, ArithmeticError, _core.MaskFault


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


class Drawing(NamedTuple):
    """One image's shapes."""

    key: str
    size: tuple[float, float]
    """Height and width."""
    place: str
    """Where it is, for messages."""
    shapes: list[Shape]

    def objects(self) -> Iterator[list[Shape]]:
        """A group is one object in several parts, unless it has several boxes."""
        groups: dict[Any, list[Shape]] = {}
        for at, shape in enumerate(self.shapes):
            if not shape.label:
                raise InputError(f"{self.place}: a shape has no label. Give it one, or remove it.")
            key = at if shape.group is None else (shape.label, shape.group)
            groups.setdefault(key, []).append(shape)
        for group in groups.values():
            is_one = sum(shape.is_box for shape in group) < 2
            yield from [group] if is_one else ([shape] for shape in group)


def to_dataset(
    drawings: Iterable[Drawing],
    source: Source,
    reading: Reading,
    skipped: list[str],
    labels: Iterable[str] = (),
    complete: bool = False,
) -> Dataset:
    """`skipped` says where and what each shape without an area is."""
    records, sizes = [], {}
    for drawing in drawings:
        key, size, place, _ = drawing
        if key in sizes:
            raise InputError(f"{place}: another image has the same name. Score them apart.")
        sizes[key] = size
        with drawn_at(place):
            for parts in drawing.objects():
                record: Record = {"image_id": key, "category_id": parts[0].label, "place": place}
                if parts[0].score is not None and not source.is_truth:
                    record["score"] = parts[0].score
                records.append(record | _geometry(parts, size, reading.iou_type))
    table = coco.parse_records(_Drawn(source.name, "shape", records), reading.iou_type).table
    stated = np.array(list(sizes.values()), float).reshape(-1, 2)
    problems = (f"{each} is no object with an area, so it is left out." for each in skipped[:1])
    return Dataset(
        replace(table, box_format="xyxy"),
        Images(
            list(sizes), np.where(stated > 0, stated, np.nan), ids_are_stems=True, complete=complete
        ),
        {label: label for label in (*labels, *table.cls.values)},
        notices=[Notice(f"{source.name} shapes", len(skipped), text) for text in problems],
    )


def _geometry(parts: list[Shape], size: tuple[float, float], iou_type: str) -> Record:
    bounding = [shape for shape in parts if shape.is_box] or parts
    points = [value for shape in bounding for value in shape.points]
    if iou_type == "obb":
        return {"poly": points} if len(points) == 8 and not bounding[0].pixels else {}
    xs, ys = points[::2], points[1::2]
    box = [min(xs), min(ys), max(xs), max(ys)] if math.isfinite(sum(points)) else [math.nan] * 4
    masks = [shape for shape in parts if not shape.is_box]
    if iou_type == "bbox" or not masks:
        return {"bbox": box}
    polygons = [shape.points for shape in masks if not shape.pixels]
    if len(polygons) == len(masks):
        return {"bbox": box, "segmentation": polygons}
    encoded = [_encoded(shape.pixels(), shape.points, size) for shape in masks if shape.pixels]
    encoded += _core.compress_masks([polygons], *size) if polygons else []
    return {"bbox": box, "segmentation": _core.merge_masks(encoded, False)}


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


@contextlib.contextmanager
def drawn_at(place: str) -> Iterator[None]:
    """For reading one image's shapes, in which any part may be missing or of another type."""
    try:
        yield
    except InputError:
        raise
    except _FAULTS as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else str(error)
        problem = f"a shape is malformed ({cause}). Draw or export it again."
        raise InputError(f"{place}: {problem}") from None
