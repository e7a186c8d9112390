"""Both tables with their images and classes paired: everything that matching needs."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core, checks
from boxscore.matches import Matches, Positions, Rows
from boxscore.protocol import NO_CAP, Protocol
from boxscore.tables import NO_NUMBERS, NO_ROWS, Array, Ragged, Table


class Side(NamedTuple):
    table: Table
    image: Positions
    category: Positions

    @classmethod
    def of(cls, table: Table, image_lookup: Array, class_lookup: Array) -> "Side":
        image, category = table.image.codes, table.category.codes
        return cls(table, Positions(image, image_lookup), Positions(category, class_lookup))

    def take(self, rows: Array) -> "Side":
        return Side.of(self.table.take(rows), self.image.lookup, self.category.lookup)

    def as_one_class(self) -> "Side":
        codes, lookup = self.category
        return self._replace(category=Positions(codes, np.minimum(lookup, 0)))


@dataclass(eq=False, repr=False)
class Scene:
    """Positions in either side count among `image_ids` and `class_ids`."""

    protocol: Protocol
    truth: Side
    detections: Side
    image_ids: list[Any]
    class_ids: list[Any]
    image_sizes: Array = field(default_factory=lambda: NO_NUMBERS)
    pixel_inclusive: bool = False
    ties_by_image: bool = True
    sized: bool = True
    """False if some boxes are still relative, so that their areas mean nothing."""
    absent_classes: Ragged = NO_ROWS
    partly_labelled_classes: Ragged = NO_ROWS
    class_names: Mapping[Any, str] = field(default_factory=dict)
    frequencies: Mapping[Any, str] = field(default_factory=dict)
    notices: tuple[checks.Notice, ...] = ()

    def sizes_of(self, side: Side, rows: Any) -> Array:
        """The height and width of these rows' images; NaN where unknown."""
        images = side.image.lookup[side.image.codes[rows]]
        if not len(self.image_sizes):
            return np.full((*np.shape(images), 2), np.nan)
        return np.where(np.expand_dims(images >= 0, -1), self.image_sizes[images], np.nan)


def prepare(scene: Scene, threads: int) -> Scene:
    """The scene with the geometry that its protocol needs, and raw model output thinned."""
    protocol = scene.protocol
    truth = _with_geometry(scene, scene.truth, threads, needs_boxes=False)
    detections = _with_geometry(scene, scene.detections, threads, protocol.nms_iou is not None)
    scores = detections.table.scores
    if protocol.min_score is not None and len(scores):
        # A missing or NaN score stays, to be reported.
        unscored = detections.table.flags & _core.HAS_SCORE == 0
        detections = detections.take(np.flatnonzero(~(scores < protocol.min_score) | unscored))
    if protocol.nms_iou is not None:
        gone = find_suppressed(replace(scene, detections=detections), protocol.nms_iou, threads)
        detections = detections.take(np.flatnonzero(~gone))
    if truth is scene.truth and detections is scene.detections:
        return scene
    return replace(scene, truth=truth, detections=detections)


def find_suppressed(scene: Scene, iou: float, threads: int) -> Array:
    """Which detections class-wise non-maximum suppression removes, going by their boxes."""
    boxes = Protocol("nms", caps=(NO_CAP,), devkit_matching=True)
    plain = replace(
        scene, protocol=boxes, pixel_inclusive=False, truth=scene.truth.take(np.empty(0, int))
    )
    return _core.suppressed(plain, iou, threads)


def _with_geometry(scene: Scene, side: Side, threads: int, needs_boxes: bool) -> Side:
    table, iou_type = side.table, scene.protocol.iou_type
    has_shapes, has_poses = len(table.shapes.begin) > 0, len(table.poses.begin) > 0
    if has_shapes and iou_type == "segm":
        table = with_parsed_shapes(table, threads)
    # A pose result without a box takes its area from its mask, if it has one.
    needs_boxes |= iou_type == "bbox" or (iou_type == "keypoints" and has_shapes)
    if needs_boxes and (has_shapes or has_poses):
        table = with_outlines(table, partial(scene.sizes_of, side), threads)
    return side if table is side.table else side._replace(table=table)


def with_parsed_shapes(table: Table, threads: int) -> Table:
    parsed = _core.parse_json_shapes(table.shapes, threads)
    return table if parsed is None else replace(table, shapes=Ragged.from_offsets(*parsed))


def with_outlines(table: Table, sizes_of: Callable[[Array], Array], threads: int) -> Table:
    """Gives each row without a box that of its mask or pose, and its area unless one is stated."""
    rows = np.flatnonzero(table.flags & (_core.HAS_BOX | _core.BAD_BOX) == 0)
    if not len(rows):
        return table
    boxless = with_parsed_shapes(table.take(rows), threads)
    outlines = _core.outlines(boxless, sizes_of(rows), threads).reshape(-1, 5)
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


def match(scene: Scene, threads: int, tolerated: Callable[[str], bool] | None = None) -> Matches:
    """Matches a prepared scene, and judges whatever was awkward in it."""
    found = _core.match(scene, threads)
    notices = list(scene.notices)
    for side, name in ((scene.truth, "truth_findings"), (scene.detections, "detection_findings")):
        if found[name]:
            notices += checks.judge(
                found[name],
                side.table,
                is_truth=side is scene.truth,
                points=len(scene.protocol.sigmas),
                image_size=partial(_known_size, scene, side),
                tolerated=tolerated,
            )
    return _to_matches(scene, found, tuple(notices))


class Partners(NamedTuple):
    """Matches at one threshold, with the truth row that each detection met, or -1."""

    matches: Matches
    rows: Array

    def missed(self) -> Array:
        """The truth rows that are positives, and that no detection met."""
        missed = self.matches.outcome_of(self.matches.truth) != _core.IGNORED
        missed[self.rows.compress(self.rows >= 0)] = False
        return np.flatnonzero(missed)


def match_partners(scene: Scene, iou: float, threads: int) -> Partners:
    scene = replace(scene, protocol=scene.protocol.at(iou))
    found = _core.match(scene, threads, with_partners=True)
    return Partners(_to_matches(scene, found, ()), found["partners"])


def _known_size(scene: Scene, side: Side, row: int) -> list[float]:
    size = scene.sizes_of(side, row)
    return [] if np.isnan(size).any() else list(size)


def _to_matches(
    scene: Scene, found: Mapping[str, Any], notices: tuple[checks.Notice, ...]
) -> Matches:
    protocol, truth, detections = scene.protocol, scene.truth, scene.detections
    lanes = len(protocol.size_ranges), len(protocol.iou_thresholds)
    scores = detections.table.scores
    return Matches(
        image_ids=scene.image_ids,
        class_ids=scene.class_ids,
        truth=Rows(truth.image, truth.category, found["truth_verdicts"]),
        detections=Rows(detections.image, detections.category, found["detection_verdicts"]),
        scores=scores if len(scores) else np.zeros(len(detections.table)),
        ranks=found["ranks"],
        outcomes=found["outcomes"].reshape(-1, *lanes),
        ties_by_image=scene.ties_by_image,
        notices=notices,
    )
