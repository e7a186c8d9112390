"""Works out what form each input is in, and reads it."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats import coco, per_image
from boxscore.formats.files import has_suffix, is_folder, is_yaml
from boxscore.runtime import PathLike

ClassNames = Mapping[Any, str] | Iterable[str] | PathLike

TRUTH, DETECTIONS = "the ground truth", "the detections"


@dataclass(eq=False, repr=False)
class Reading:
    """The options that bear on reading."""

    iou_type: str
    threads: int
    box_format: str | None = None
    truth_box_format: str | None = None
    score_column: str | None = None
    image_set: str | None = None

    def memory_format(self, *, is_truth: bool) -> str:
        return (self.truth_box_format if is_truth else None) or self.box_format or "xyxy"


def read_pair(truth: Any, detections: Any, reading: Reading) -> tuple[Dataset, Dataset]:
    if _is_per_image(truth) and _is_per_image(detections):
        return read_batch(truth, detections, reading)
    if is_folder(truth) or is_yaml(truth) or is_folder(detections):
        from boxscore.formats import folders  # which takes as long as a small evaluation

        return folders.read_pair(truth, detections, reading)
    found = read_one(detections, reading, is_truth=False)
    return read_one(truth, reading, is_truth=True), found


def read_batch(
    truth: Sequence[Any], detections: Sequence[Any], reading: Reading
) -> tuple[Dataset, Dataset]:
    """One dict an image on both sides, paired by id if both have ids and else by position."""
    truth_ids = per_image.image_ids_of(truth, TRUTH)
    detection_ids = per_image.image_ids_of(detections, DETECTIONS)
    if not (truth_ids and detection_ids) or truth_ids == detection_ids:
        if len(truth) != len(detections):
            raise InputError(
                f"{TRUTH} has {len(truth)} images and {DETECTIONS} {len(detections)}. "
                "Give each image a dict on both sides, or each dict an 'image_id'."
            )
        truth_ids = detection_ids = truth_ids or detection_ids
    return (
        _read_dicts(truth, truth_ids, reading, is_truth=True),
        _read_dicts(detections, detection_ids, reading, is_truth=False),
    )


def _is_per_image(source: object) -> bool:
    if not isinstance(source, list | tuple) or not source or not hasattr(source[0], "keys"):
        return False
    first = source[0]
    return "labels" in first or "boxes" in first or not first.keys() - {"image_id"}


def _read_dicts(
    items: Sequence[Any], ids: list[Any] | None, reading: Reading, *, is_truth: bool
) -> Dataset:
    if ids and len(set(ids)) < len(ids):  # an image seen twice counts once
        firsts = dict(zip(reversed(ids), reversed(items), strict=True))
        ids, items = list(firsts), list(firsts.values())
    name, box_format = TRUTH if is_truth else DETECTIONS, reading.memory_format(is_truth=is_truth)
    return per_image.read_dicts(items, ids, name, reading.iou_type, box_format, is_truth=is_truth)


def read_one(source: Any, reading: Reading, *, is_truth: bool) -> Dataset:
    """Any form but a folder."""
    name = TRUTH if is_truth else DETECTIONS
    if isinstance(source, str | os.PathLike):
        name = os.fsdecode(source)
        if has_suffix(name, ".txt", ".xml"):
            with open(name, "rb") as file:
                if file.read(64).lstrip()[:1] not in (b"[", b"{"):
                    raise InputError(f"{name} is one label file. Give the folder that holds it.")
        source = coco.read_file(name, reading.threads)
    elif hasattr(source, "getImgIds"):
        source = source.dataset
    elif _is_per_image(source) or (is_truth and isinstance(source, list | tuple) and not source):
        return _read_dicts(source, per_image.image_ids_of(source, name), reading, is_truth=is_truth)
    elif isinstance(source, Mapping) and not {"annotations", "images"} & source.keys():
        if "labels" in source:
            raise InputError(f"{name} is one image's dict. Put it in a list.")
        box_format = reading.memory_format(is_truth=is_truth)
        return per_image.read_rows(source, name, box_format, is_truth=is_truth)
    elif not is_truth and (isinstance(source, np.ndarray) or per_image.is_tensor(source)):
        return Dataset(coco.read_array(per_image.to_numpy(source)))
    elif not isinstance(source, Mapping | list | tuple):
        raise InputError(f"{name} must be a path, a dict or a list, not {type(source).__name__}.")
    return coco.to_dataset(source, name, reading.iou_type, is_truth=is_truth)
