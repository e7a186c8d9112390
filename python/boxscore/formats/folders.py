"""Works out what a folder holds, and reads it."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from boxscore.engine.tables import Dataset, Images
from boxscore.errors import InputError
from boxscore.formats import Reading, read_one, text, voc, yolo
from boxscore.formats.files import is_folder, is_yaml
from boxscore.formats.labels import Folder
from boxscore.runtime import PathLike


def read_pair(truth: Any, detections: Any, reading: Reading) -> tuple[Dataset, Dataset]:
    """When either side is a folder, or the truth a data.yaml."""
    devkit = voc.Devkit.find(Folder(Path(truth))) if is_folder(truth) else None
    # The detections come first, since they can tell which split and layout the truth is in.
    results_set = None
    if is_folder(detections):
        found, results_set = _read_detection_folder(Folder(Path(detections)), devkit, reading)
    else:
        found = read_one(detections, reading, is_truth=False)
    if devkit:
        return _read_devkit(devkit, found, results_set, reading)
    if is_folder(truth) or is_yaml(truth):
        return _read_truth_labels(Path(truth), reading, found.relative), found
    return read_one(truth, reading, is_truth=True), found


def read_image_list(source: PathLike, threads: int) -> Images:
    """Images with their sizes, from the pictures themselves or from any annotations of them."""
    path = Path(source)
    if not path.is_dir():
        images = read_one(path, Reading("bbox", threads), is_truth=True).images
    elif pictures := Folder(path).files(yolo.IMAGE_SUFFIXES):
        images = Images(list(pictures), pictures=pictures, ids_are_stems=True)
    else:
        devkit = voc.Devkit.find(Folder(path))
        images = devkit.read(None, threads).images if devkit else None
    if images is None:
        raise InputError(f"{path} holds no pictures, VOC annotations or COCO image list.")
    return images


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
