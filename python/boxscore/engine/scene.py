"""Both tables with their images and classes paired: everything that matching needs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine import checks
from boxscore.engine.matches import Matches, Positions, Rows, over_class_cap
from boxscore.engine.rules import NO_CAP, Protocol
from boxscore.engine.tables import NO_NUMBERS, NO_ROWS, Array, Ragged, Table
from boxscore.geometries.geometry import Completion
from boxscore.runtime import note_evaluation, once


class Side(NamedTuple):
    table: Table
    image: Positions
    cls: Positions

    @classmethod
    def of(cls, table: Table, image_lookup: Array, class_lookup: Array) -> "Side":
        image, category = table.image.codes, table.cls.codes
        return cls(table, Positions(image, image_lookup), Positions(category, class_lookup))

    def take(self, rows: Array) -> "Side":
        return Side.of(self.table.take(rows), self.image.lookup, self.cls.lookup)

    def with_columns(self, **columns: Any) -> "Side":
        return self._replace(table=replace(self.table, **columns))

    def in_images(self, kept: Array) -> "Side":
        """`kept` marks images by position."""
        return self.take(np.flatnonzero(np.append(kept, False)[self.image.resolve()]))

    def as_one_class(self) -> "Side":
        codes, lookup = self.cls
        return self._replace(cls=Positions(codes, np.minimum(lookup, 0)))


@dataclass(eq=False, repr=False)
class ImageFields:
    """The fields of a scene's images, such as file names. They are read when first needed."""

    read: Callable[[], Sequence[Mapping[str, Any]]] = tuple
    places: Sequence[int] = ()
    """Each image's place among what `read` gives; past its end if it has no record."""

    @once
    def records(self) -> list[Mapping[str, Any]]:
        listed = self.read()
        return [listed[at] if at < len(listed) else {} for at in self.places]

    def column(self, key: str) -> list[Any]:
        return [record.get(key) for record in self.records]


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
    rows_are_ordered: bool = True
    """False if the detections have no order of their own across images, as in a batch."""
    sized: bool = True
    """False if some boxes are still relative, so that their areas mean nothing."""
    absent_classes: Ragged = NO_ROWS
    partly_labelled_classes: Ragged = NO_ROWS
    class_names: Mapping[Any, str] = field(default_factory=dict)
    frequencies: Mapping[Any, str] = field(default_factory=dict)
    image_fields: ImageFields = field(default_factory=ImageFields)
    pictures: Mapping[Any, str] = field(default_factory=dict)
    """Paths by image id, as far as the ground truth's reader found them."""
    picture_folder: str | None = None
    """What the user gave as `images`."""
    parts: Mapping[str, "Scene"] = field(default_factory=dict)
    notices: tuple[checks.Notice, ...] = ()
    other_geometries: tuple[str, ...] = ()
    """Those that both inputs hold as well, but that are not measured."""

    @property
    def ties_by_image(self) -> bool:
        return self.protocol.tie_order == "image" or not self.rows_are_ordered

    def without(self, dropped: Array) -> "Scene":
        """Less the detections marked."""
        if not dropped.any():
            return self
        return replace(self, detections=self.detections.take(np.flatnonzero(~dropped)))

    def completed(self, side: Side, completion: Completion, threads: int) -> Side:
        table = completion(side.table, partial(self.sizes_of, side), threads)
        return side if table is side.table else side._replace(table=table)

    def sizes_of(self, side: Side, rows: Any) -> Array:
        """The height and width of these rows' images; NaN where unknown."""
        images = side.image.lookup[side.image.codes[rows]]
        if not len(self.image_sizes):
            return np.full((*np.shape(images), 2), np.nan)
        sizes: Array = np.where(np.expand_dims(images >= 0, -1), self.image_sizes[images], np.nan)
        return sizes


def prepare(scene: Scene, threads: int) -> Scene:
    """The scene with the geometry that its protocol needs, and raw model output thinned."""
    protocol = scene.protocol
    geometry = protocol.geometry
    needs_boxes = protocol.nms_iou is not None and geometry.suppressed_by == "bbox"
    for completion in (geometry.complete, *[geometry.outline] * needs_boxes):
        truth, detections = (
            scene.completed(side, completion, threads) for side in (scene.truth, scene.detections)
        )
        if truth is not scene.truth or detections is not scene.detections:
            scene = replace(scene, truth=truth, detections=detections)
    scene = _thinned(scene, threads)
    if protocol.class_agnostic:
        scene = as_one_class(scene)
    parts = {
        part.name: _after_steps(replace(scene, protocol=protocol.of_part(part)), threads)
        for part in protocol.parts
    }
    scene = _after_steps(scene, threads)
    return replace(scene, parts=parts) if parts else scene


def _thinned(scene: Scene, threads: int) -> Scene:
    protocol = scene.protocol
    if not len(scene.detections.table.scores):
        return scene
    if protocol.min_score is not None:
        # A missing or NaN score stays, to be reported.
        table = scene.detections.table
        scene = scene.without(
            (table.scores < protocol.min_score) & (table.flags & _core.HAS_SCORE > 0)
        )
    if protocol.nms_iou is not None:
        scene = scene.without(find_suppressed(scene, protocol.nms_iou, threads))
    if protocol.class_cap < len(scene.detections.table):
        side = scene.detections
        ties = None if scene.rows_are_ordered else side.image.resolve()
        scene = scene.without(
            over_class_cap(side.cls.resolve(), side.table.scores, ties, protocol.class_cap)
        )
    return scene


def as_one_class(scene: Scene) -> Scene:
    sides = [scene.truth, scene.detections]
    if scene.protocol.tie_order == "image":  # within one, pycocotools then goes class by class
        sides = [side.take(np.argsort(side.cls.resolve(), kind="stable")) for side in sides]
    truth, detections = (side.as_one_class() for side in sides)
    return replace(scene, truth=truth, detections=detections, class_ids=["object"])


def _after_steps(scene: Scene, threads: int) -> Scene:
    for step in scene.protocol.steps:
        scene = step.apply(scene, threads)
    return scene


def find_suppressed(scene: Scene, iou: float, threads: int) -> Array:
    """Which detections class-wise non-maximum suppression removes, going by their boxes."""
    iou_type = scene.protocol.geometry.suppressed_by
    boxes = Protocol("nms", iou_type, caps=(NO_CAP,), box_arithmetic="corners")
    plain = replace(
        scene, protocol=boxes, pixel_inclusive=False, truth=scene.truth.take(np.empty(0, int))
    )
    return _core.suppressed(plain, iou, threads)


def match(scene: Scene, threads: int, tolerated: Callable[[str], bool] | None = None) -> Matches:
    """Matches a prepared scene, and judges whatever was awkward in it."""
    note_evaluation()
    found = _core.match(scene, threads)
    notices = list(scene.notices)
    for side, name in ((scene.truth, "truth_findings"), (scene.detections, "detection_findings")):
        if found[name]:
            notices += checks.judge(
                found[name],
                side.table,
                scene.protocol.geometry,
                scene.protocol.parameters,
                is_truth=side is scene.truth,
                image_size=partial(_known_size, scene, side),
                tolerated=tolerated,
            )
    matches = _to_matches(scene, found, tuple(notices))
    for part in scene.protocol.parts:
        matches.parts[part.name] = match(scene.parts[part.name], threads, tolerated)
    return matches


class Partners(NamedTuple):
    """Matches at one threshold, with each detection's partner."""

    matches: Matches
    rows: Array
    """The truth row that it met, or that shows why it is a false positive; or -1."""
    overlaps: Array
    reasons: Array
    """The numbers of cpp/analysis/reasons.cpp; 0 for all but false positives."""

    def missed(self) -> Array:
        """The truth rows that are positives, and that no detection met."""
        missed = self.matches.outcome_of(self.matches.truth) != _core.IGNORED
        missed[self.rows.compress((self.rows >= 0) & (self.reasons == 0))] = False
        return np.flatnonzero(missed)


def match_partners(scene: Scene, iou: float, threads: int) -> Partners:
    scene = replace(scene, protocol=scene.protocol.at(iou))
    found = _core.match(scene, threads, with_partners=True)
    return Partners(_to_matches(scene, found, ()), *found["partners"])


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
        truth=Rows(truth.image, truth.cls, found["truth_verdicts"]),
        detections=Rows(detections.image, detections.cls, found["detection_verdicts"]),
        scores=scores if len(scores) else np.zeros(len(detections.table)),
        ranks=found["ranks"],
        outcomes=found["outcomes"].reshape(-1, *lanes),
        ties_by_image=scene.ties_by_image,
        notices=notices,
    )
