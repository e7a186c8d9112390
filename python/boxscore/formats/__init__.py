"""Works out what form each input is in, and reads it."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from boxscore.errors import InputError
from boxscore.formats import coco, per_image, text, voc, yolo
from boxscore.formats.files import Folder
from boxscore.runtime import PathLike
from boxscore.tables import Dataset, Images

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
    truth_path, detections_path = _as_path(truth), _as_path(detections)
    devkit = voc.Devkit.find(Folder(truth_path)) if truth_path and truth_path.is_dir() else None
    # The detections come first, since they can tell which split and layout the truth is in.
    results_set = None
    if detections_path and detections_path.is_dir():
        found, results_set = _read_detection_folder(Folder(detections_path), devkit, reading)
    else:
        found = _read_one(detections_path or detections, reading, is_truth=False)
    if devkit:
        return _read_devkit(devkit, found, results_set, reading)
    if truth_path and (truth_path.is_dir() or truth_path.suffix.lower() in yolo.YAML_SUFFIXES):
        return _read_truth_labels(truth_path, reading, found.relative), found
    return _read_one(truth_path or truth, reading, is_truth=True), found


def read_batch(
    truth: Sequence[Any], detections: Sequence[Any], reading: Reading
) -> tuple[Dataset, Dataset]:
    """One dict an image on both sides, paired by id if both have ids and else by position."""
    truth_ids = per_image.image_ids_of(truth, TRUTH)
    detection_ids = per_image.image_ids_of(detections, DETECTIONS)
    if not (truth_ids and detection_ids):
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


def read_image_list(source: PathLike, threads: int) -> Images:
    """Images with their sizes, from the pictures themselves or from any annotations of them."""
    path = Path(source)
    if not path.is_dir():
        images = _read_one(path, Reading("bbox", threads), is_truth=True).images
    elif pictures := Folder(path).files(yolo.IMAGE_SUFFIXES):
        images = Images(list(pictures), pictures=pictures, ids_are_stems=True)
    else:
        devkit = voc.Devkit.find(Folder(path))
        images = devkit.read(None, threads).images if devkit else None
    if images is None:
        raise InputError(f"{path} holds no pictures, VOC annotations or COCO image list.")
    return images


def _as_path(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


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


def _read_one(source: Any, reading: Reading, *, is_truth: bool) -> Dataset:
    """Any form but a folder."""
    name = TRUTH if is_truth else DETECTIONS
    if isinstance(source, Path):
        if source.suffix.lower() in (".txt", ".xml"):
            with source.open("rb") as file:
                if file.read(64).lstrip()[:1] not in (b"[", b"{"):
                    raise InputError(f"{source} is one label file. Give the folder that holds it.")
        name, source = str(source), coco.read_file(source, reading.threads)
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


def _read_detection_folder(
    folder: Folder, devkit: voc.Devkit | None, reading: Reading
) -> tuple[Dataset, str | None]:
    if results := voc.find_results(folder):
        known_sets = devkit.image_sets if devkit else ()
        return voc.read_results(
            folder.path, results, known_sets, reading.image_set, reading.threads
        )
    layout = yolo.find_labels(folder, reading.image_set, is_truth=False)
    if not layout.labels:
        raise InputError(f"{folder.path} holds no .txt files of detections.")
    found = text.read_detections(
        layout.folder,
        layout.labels,
        reading.threads,
        layout=reading.box_format,
        score_column=reading.score_column,
    )
    return replace(found, classes=layout.names), None


def _read_devkit(
    devkit: voc.Devkit, found: Dataset, results_set: str | None, reading: Reading
) -> tuple[Dataset, Dataset]:
    image_set = reading.image_set
    if image_set is None and devkit.image_sets:
        image_set = results_set or devkit.split_of(found.table.image.values)
    elif not devkit.image_sets and image_set == results_set:
        image_set = None  # it has only chosen among the result files
    truth = devkit.read(image_set, reading.threads)
    if reading.image_set and truth.images:
        other_splits = devkit.paths.keys() - truth.images.ids
        inside = (id_ for id_ in found.table.image.values if id_ not in other_splits)
        rows = found.table.image.rows_with(inside)
        if 0 < len(rows) < len(found.table):
            found = replace(found, table=found.table.take(rows))
    return truth, found


def _read_truth_labels(path: Path, reading: Reading, relative_detections: bool) -> Dataset:
    if path.is_dir():
        layout = yolo.find_labels(Folder(path), reading.image_set, is_truth=True)
    else:
        layout = yolo.from_config(path, reading.image_set)
    if not layout.labels:
        raise InputError(f"{path} holds no .xml or .txt annotations.")
    truth = text.read_truth(
        layout.folder,
        layout.labels,
        reading.threads,
        layout=reading.truth_box_format,
        shared_layout=reading.box_format,
        relative_detections=relative_detections,
        known_yolo=bool(layout.names) or "labels" in layout.folder.parts[-2:],
    )
    if truth.images and layout.images.keys() >= layout.labels.keys():
        # Every picture is an image of the set, and one without a label file is background.
        stems = list(dict.fromkeys([*layout.labels, *layout.images]))
        images = Images(stems, ids_are_stems=True, pictures=layout.images)
        truth = replace(truth, images=images)
    return replace(truth, classes=layout.names)
