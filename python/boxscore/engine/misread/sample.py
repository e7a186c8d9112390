"""A bounded sample of confident detections, with the objects of their images."""

import itertools
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.scene import Scene, Side
from boxscore.engine.tables import NO_NUMBERS, Array, Table, to_corners

MOST_IMAGES = 128
OUTLINES, ROTATED = "outlines", "rotated"


class Drawn(NamedTuple):
    """One side's rows, image after image. Detections come best first."""

    name: str
    layout: str
    """The box format that the input was read in, or OUTLINES for masks and poses, or ROTATED."""
    counts: Array
    boxes: Array
    """Corners. Under ROTATED they are centre, width, height and radians."""
    scores: Array
    labels: list[Any]
    """As the input writes them."""
    classes: list[Any]
    """The ground truth's class that each label was paired with, or else the label."""

    def of_images(self, images: Array) -> "Drawn":
        counts = self.counts[images]
        shifts = np.cumsum(self.counts)[images] - np.cumsum(counts)
        return self.of_rows(np.arange(counts.sum()) + shifts.repeat(counts), counts)

    def places(self) -> Array:
        """Corners. A rotated box becomes a square of its area, which no angle moves."""
        if self.layout != ROTATED:
            return self.boxes
        half = np.sqrt(self.boxes[:, 2:3] * self.boxes[:, 3:4]) / 2
        return np.hstack([self.boxes[:, :2] - half, self.boxes[:, :2] + half])

    def bearings(self, factor: float = 1.0) -> Array:
        """Of rotated boxes' long sides, with their angles times this."""
        return np.asarray(
            self.boxes[:, 4] * factor + np.pi / 2 * (self.boxes[:, 3] > self.boxes[:, 2])
        )

    def images(self) -> Array:
        """Each row's."""
        return np.arange(len(self.counts)).repeat(self.counts)

    def first(self, images: int) -> "Drawn":
        counts = self.counts[:images]
        end = sum(counts.tolist())
        rows = self.boxes[:end], self.scores[:end], self.labels[:end], self.classes[:end]
        return Drawn(self.name, self.layout, counts, *rows)

    def of_rows(self, rows: Array, counts: Array) -> "Drawn":
        places = rows.tolist()
        labels, classes = ([each[at] for at in places] for each in (self.labels, self.classes))
        return Drawn(*self[:2], counts, self.boxes[rows], self.scores[rows], labels, classes)


class Sample(NamedTuple):
    """The images with the lowest keys. A key is a hash of an image's content, from 0 to 1."""

    keys: Array
    sizes: Array
    """Height and width; NaN where unknown."""
    truth: Drawn
    detections: Drawn

    @property
    def ceiling(self) -> float:
        """Only an image with a lower key can still enter."""
        return float(self.keys[-1]) if len(self.keys) >= MOST_IMAGES else 1.0

    def first(self, images: int) -> "Sample":
        sides = self.truth.first(images), self.detections.first(images)
        return Sample(self.keys[:images], self.sizes[:images], *sides)

    def scales(self, side: Drawn) -> Array:
        """Each row's image width, height, width and height."""
        sizes = np.where(self.sizes > 0, self.sizes, np.nan)
        return np.asarray(sizes[:, [1, 0, 1, 0]].repeat(side.counts, axis=0))

    def absurd_share(self) -> float:
        """The share of the objects that cannot be as they were read."""
        return impossible(self.truth.boxes, self.scales(self.truth), 0.25)

    def is_confident(self) -> Array:
        """Which detections are an image's best, as many as it has objects."""
        counts = self.detections.counts
        ends = np.cumsum(counts) - counts + self.truth.counts
        return np.asarray(np.arange(len(self.detections.boxes)) < ends.repeat(counts))

    def confident(self) -> "Sample":
        found = self.detections
        counts = np.minimum(found.counts, self.truth.counts)
        return self._replace(detections=found.of_rows(np.flatnonzero(self.is_confident()), counts))

    def by_size(self) -> "Sample":
        """With images of one size together. Where sizes are unknown, the boxes stand in."""
        found, sizes = self.detections, self.sizes
        if np.isnan(sizes).any():
            sizes = np.add.reduceat(found.boxes[:, [3, 2]], np.cumsum(found.counts) - found.counts)
            sizes /= found.counts[:, None]
        order = np.argsort(sizes @ [1, 2.5], kind="stable")
        sides = self.truth.of_images(order), found.of_images(order)
        return Sample(self.keys[order], self.sizes[order], *sides)

    def to_plain(self) -> list[Any]:
        sides = [
            [part.tolist() if isinstance(part, np.ndarray) else part for part in each]
            for each in (self.truth, self.detections)
        ]
        return [self.keys.tolist(), self.sizes.tolist(), *sides] if len(self.keys) else []

    @classmethod
    def from_plain(cls, plain: Sequence[Any]) -> "Sample":
        if not plain:
            return NO_SAMPLE
        truth, detections = (
            Drawn(
                name, layout, np.array(counts), np.array(boxes), np.array(scores), labels, classes
            )
            for name, layout, counts, boxes, scores, labels, classes in plain[2:]
        )
        return cls(np.array(plain[0]), np.array(plain[1], float), truth, detections)


_NOTHING = Drawn("", OUTLINES, np.empty(0, np.int64), np.empty((0, 4)), NO_NUMBERS, [], [])
NO_SAMPLE = Sample(NO_NUMBERS, np.empty((0, 2)), _NOTHING, _NOTHING)


def impossible(corners: Array, limits: Array, slack: float) -> float:
    """The share of boxes that are inside out, or that stick out of their image by more than
    `slack` times their size."""
    start, end = corners[:, :2], corners[:, 2:]
    size = end - start
    wrong = (size < 0) | (np.fmax(-start, end - limits[:, :2]) > slack * size + 0.01 * end)
    return np.count_nonzero(wrong[:, 0] | wrong[:, 1]) / len(corners)


def draw(
    scene: Scene, ceiling: float = 1.0, most_images: int = MOST_IMAGES, threads: int = 1
) -> Sample:
    """From a scene, prepared or not. Rows of classes that it does not evaluate count too."""
    found = _core.sample_rows(scene, ceiling, most_images, threads)
    if found is None:
        return NO_SAMPLE
    keys, positions, objects, detections = found
    known = len(scene.image_sizes)
    return Sample(
        keys,
        scene.image_sizes[positions] if known else np.full((len(keys), 2), np.nan),
        _drawn(scene, scene.truth, *objects),
        _drawn(scene, scene.detections, *detections),
    )


def merge(samples: Iterable[Sample]) -> Sample:
    """The sample of all their images together. An image that was seen twice counts once."""
    filled = [each for each in samples if len(each.keys)]
    # A caller may change the geometry between evaluations.
    filled = [each for each in filled if each.truth.layout == filled[-1].truth.layout]
    if len(filled) < 2:
        return filled[0] if filled else NO_SAMPLE
    keys, firsts = np.unique(np.concatenate([each.keys for each in filled]), return_index=True)
    kept = firsts[:MOST_IMAGES]
    return Sample(
        keys[:MOST_IMAGES],
        np.concatenate([each.sizes for each in filled])[kept],
        _joined([each.truth for each in filled]).of_images(kept),
        _joined([each.detections for each in filled]).of_images(kept),
    )


def _joined(sides: Sequence[Drawn]) -> Drawn:
    names, layouts, counts, boxes, scores, labels, classes = zip(*sides, strict=True)
    return Drawn(
        names[0],
        layouts[0],
        np.concatenate(counts),
        np.concatenate(boxes),
        np.concatenate(scores),
        list(itertools.chain.from_iterable(labels)),
        list(itertools.chain.from_iterable(classes)),
    )


def _drawn(
    scene: Scene, side: Side, counts: Array, rows: Array, labels: list[Any], classes: list[Any]
) -> Drawn:
    table = side.table
    layout, boxes = _boxes(scene, side, rows)
    scores = table.scores.take(rows) if len(table.scores) else np.zeros(len(rows))
    return Drawn(table.origin.name, layout, counts, boxes, scores, labels, classes)


def _boxes(scene: Scene, side: Side, rows: Array) -> tuple[str, Array]:
    table, geometry = side.table, scene.protocol.geometry
    if geometry.record_key == "bbox" and not len(table.masks.begin) + len(table.coordinates.begin):
        boxes = table.boxes.take(rows, axis=0) if len(table.boxes) else np.zeros((len(rows), 4))
        return table.written_as or table.box_format, _corners(boxes, table.box_format)
    is_outlined = geometry.record_key not in ("bbox", "obb") and len(table.boxes)
    if is_outlined and np.count_nonzero(table.flags.take(rows) & _core.HAS_BOX) == len(rows):
        return OUTLINES, _corners(table.boxes.take(rows, axis=0), table.box_format)
    side = side.take(rows)
    sizes_of = partial(scene.sizes_of, side)
    if geometry.record_key == "obb":
        return ROTATED, _rectangles(geometry.complete(side.table, sizes_of, 1))
    measured = geometry.record_key == "bbox" and len(table.boxes)
    table = geometry.outline(side.table, sizes_of, 1)
    boxes = table.boxes if len(table.boxes) else np.zeros((len(rows), 4))
    layout = table.written_as or table.box_format
    return layout if measured else OUTLINES, _corners(boxes, table.box_format)


def _corners(boxes: Array, box_format: str) -> Array:
    if box_format == "xyxy":
        return boxes
    with np.errstate(all="ignore"):
        return to_corners(boxes, box_format)


def _rectangles(table: Table) -> Array:
    """Centre, width, height and radians. Four corners are taken to make a rectangle."""
    rectangles = np.full((len(table), 5), np.nan)
    lengths = table.coordinates.lengths(len(table))
    fives, eights = np.flatnonzero(lengths == 5), np.flatnonzero(lengths == 8)
    rectangles[fives] = table.coordinates.take(fives).to_matrix(5)
    with np.errstate(all="ignore"):
        corners = table.coordinates.take(eights).to_matrix(8).reshape(-1, 4, 2) @ [1, 1j]
        centre, along = corners.mean(axis=1), corners[:, 1] - corners[:, 0]
        across = corners[:, 2] - corners[:, 1]
    parts = centre.real, centre.imag, abs(along), abs(across), np.angle(along)
    rectangles[eights] = np.stack(parts, axis=1)
    return rectangles
