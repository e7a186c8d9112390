"""The one-call interface."""

from collections.abc import Iterable, Mapping
from functools import partial
from typing import Any

from boxscore.arguments import choice
from boxscore.engine import checks, coverage, misread
from boxscore.engine.pairing import pair
from boxscore.engine.pairing.class_map import ClassMap, read_class_map
from boxscore.engine.pairing.images import IMAGE_IDS
from boxscore.engine.rules import Protocol
from boxscore.engine.scene import match, prepare
from boxscore.engine.tables import Dataset
from boxscore.formats import ClassNames, Reading, box_layouts, read_pair
from boxscore.protocols import get_protocol
from boxscore.result import Result
from boxscore.runtime import PathLike, thread_count

_REMEDIES = misread.Interface(
    ("truth_box_format", "detection_box_format", "class_map", "image_ids", "as_given"),
    has_flags=True,
)


def evaluate(
    truth: Any,
    detections: Any,
    protocol: str | Protocol | None = None,
    *,
    iou_type: str | None = None,
    iou_thresholds: float | Iterable[float] | None = None,
    max_detections: int | Iterable[int] | None = None,
    sigmas: Iterable[float] | None = None,
    box_format: str | None = None,
    pixel_inclusive: bool | None = None,
    class_names: ClassNames | None = None,
    min_score: float | None = None,
    nms_iou: float | None = None,
    threads: int | None = None,
    truth_box_format: str | None = None,
    score_column: str | None = None,
    image_set: str | None = None,
    images: PathLike | None = None,
    detection_box_format: str | None = None,
    class_map: ClassMap | None = None,
    image_ids: str | None = None,
    class_agnostic: bool | None = None,
    size_ranges: Mapping[str, tuple[float, float]] | None = None,
    as_given: bool = False,
) -> Result:
    """Score detections against ground truth.

    Args:
        truth, detections: Paths or data in memory, in any of the forms in docs/formats.md.
        protocol: A name from docs/protocols.md, or a Protocol. By default "lvis" for an LVIS
            file, and "coco" for all else.
        iou_type: "bbox", "segm", "boundary", "keypoints" or "obb". By default, the protocol's.
        iou_thresholds: In place of the protocol's own.
        max_detections: The cap per image and class (per image under LVIS), or a list of caps.
        sigmas: One for each keypoint; by default data.yaml's, or COCO's person skeleton.
        box_format: "xyxy" (the default), "xywh", "cxcywh" or "yxyx", for forms that do not fix
            their own.
        pixel_inclusive: Whether a box's last row and column count. By default they do under VOC
            when the ground truth gives corners in pixels.
        class_names: Names for numbered classes: a list, a mapping, data.yaml or a names file.
        min_score: Drop detections that score less.
        nms_iou: Then apply class-wise non-maximum suppression at this IoU.
        threads: By default, what CPU affinity and OMP_NUM_THREADS allow.
        truth_box_format, detection_box_format: One side's layout, whatever its form. With
            "relative-" before it, the numbers are fractions of the image's size.
        score_column: "first" or "last", for text files in which that cannot be told.
        image_set: The split of a VOC devkit or a data.yaml to score.
        images: Pictures, or annotations that state their sizes, for relative boxes. A report
            shows the pictures.
        class_map: The ground truth's class for each label of the detections: a dict, a shift
            such as "+1", "order", "coco80-to-91" or "coco91-to-80".
        image_ids: "id" or "stem", for how the detections name the ground truth's images.
        class_agnostic: Treat all classes as one.
        size_ranges: {name: (low, high)} areas, in place of small, medium and large.
        as_given: Score input even if another reading fits it far better; see docs/errors.md.

    Raises:
        InputError: If the input has no right answer.
    """
    with_settings = partial(
        get_protocol,
        iou_type=iou_type,
        iou_thresholds=iou_thresholds,
        max_detections=max_detections,
        sigmas=sigmas,
        pixel_inclusive=pixel_inclusive,
        min_score=min_score,
        nms_iou=nms_iou,
        class_agnostic=class_agnostic,
        size_ranges=size_ranges,
    )
    rules = with_settings("coco" if protocol is None else protocol)
    threads = thread_count(threads)
    layouts = box_layouts(
        rules.iou_type,
        box_format=box_format,
        truth_box_format=truth_box_format,
        detection_box_format=detection_box_format,
    )
    score_column = score_column and choice("score_column", score_column, ("first", "last"))
    reading = Reading(
        rules.iou_type, threads, score_column=score_column, image_set=image_set, **layouts
    )
    names = {}
    if class_names is not None:
        from boxscore.formats.names import read_names

        names = read_names(class_names)
    class_map = None if class_map is None else read_class_map(class_map)
    image_ids = image_ids and choice("image_ids", image_ids, IMAGE_IDS)
    sides = read_pair(truth, detections, reading)
    if protocol is None and _is_lvis(sides[0]):
        rules = with_settings("lvis")
    paired = pair(*sides, rules, names, threads, images, class_map=class_map, image_ids=image_ids)
    scene = prepare(paired, threads)
    matches = match(scene, threads)
    if not as_given:
        classes = () if rules.class_agnostic else None
        misread.check(paired, _REMEDIES, classes, sides[0].classes, threads)
    checks.announce((*matches.notices, *coverage.notices(matches)))
    return Result.of_scene(scene, matches, threads)


def _is_lvis(truth: Dataset) -> bool:
    """Its images say which classes they are known to lack. A file also has their frequencies."""
    if not truth.images or (truth.ordered and not truth.frequencies):
        return False
    return any("neg_category_ids" in record for record in truth.images.records())
