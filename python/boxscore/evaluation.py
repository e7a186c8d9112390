"""The one-call interface."""

from collections.abc import Iterable
from typing import Any

from boxscore.arguments import choice
from boxscore.engine import checks
from boxscore.engine.pairing import pair
from boxscore.engine.rules import Protocol
from boxscore.engine.scene import match, prepare
from boxscore.engine.tables import BOX_FORMATS
from boxscore.formats import ClassNames, Reading, read_pair
from boxscore.protocols import get_protocol
from boxscore.result import Result
from boxscore.runtime import PathLike, thread_count


def evaluate(
    truth: Any,
    detections: Any,
    protocol: str | Protocol = "coco",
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
) -> Result:
    """Score detections against ground truth.

    Args:
        truth, detections: Paths or data in memory, in any of the forms in docs/formats.md.
        protocol: A name from docs/protocols.md, or a Protocol.
        iou_type: "bbox", "segm", "boundary" or "keypoints". By default, the protocol's.
        iou_thresholds: In place of the protocol's own.
        max_detections: The cap per image and class (per image under LVIS), or a list of caps.
        sigmas: One for each keypoint; COCO's person skeleton by default.
        box_format: "xyxy" (the default), "xywh" or "cxcywh", for forms that do not fix their own.
        pixel_inclusive: Whether a box's last row and column count. By default they do under VOC
            when the ground truth gives corners in pixels.
        class_names: Names for numbered classes: a list, a mapping, data.yaml or a names file.
        min_score: Drop detections that score less.
        nms_iou: Then apply class-wise non-maximum suppression at this IoU.
        threads: By default, what CPU affinity and OMP_NUM_THREADS allow.
        truth_box_format: The ground truth's layout, where it differs from `box_format`.
        score_column: "first" or "last", for text files in which that cannot be told.
        image_set: The split of a VOC devkit or a data.yaml to score.
        images: Pictures, or annotations that state their sizes, for relative boxes.

    Raises:
        InputError: If the input has no right answer.
    """
    rules = get_protocol(
        protocol,
        iou_type=iou_type,
        iou_thresholds=iou_thresholds,
        max_detections=max_detections,
        sigmas=sigmas,
        pixel_inclusive=pixel_inclusive,
        min_score=min_score,
        nms_iou=nms_iou,
    )
    threads = thread_count(threads)
    reading = Reading(
        rules.iou_type,
        threads,
        box_format and choice("box_format", box_format, BOX_FORMATS),
        truth_box_format and choice("truth_box_format", truth_box_format, BOX_FORMATS),
        score_column and choice("score_column", score_column, ("first", "last")),
        image_set,
    )
    names = {}
    if class_names is not None:
        from boxscore.formats.yolo import read_names

        names = read_names(class_names)
    scene = prepare(
        pair(*read_pair(truth, detections, reading), rules, names, threads, images), threads
    )
    matches = match(scene, threads)
    checks.announce(matches.notices)
    return Result.of_scene(scene, matches, threads)
