"""Folders of text labels, and the data.yaml that points to them."""

from dataclasses import replace
from pathlib import Path

from boxscore.engine.tables import Dataset, Images
from boxscore.errors import InputError
from boxscore.formats import read_one, text, voc, yolo
from boxscore.formats.files import Folder
from boxscore.formats.format import Format, Reading, Source
from boxscore.runtime import PathLike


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


def _read(source: Source, reading: Reading) -> Dataset:
    if source.kind == "folder":
        layout = yolo.find_labels(source.folder, reading.image_set, is_truth=source.is_truth)
    else:
        layout = yolo.from_config(Path(source.name), reading.image_set)
    if not layout.labels:
        wanted = ".xml or .txt annotations" if source.is_truth else ".txt files of detections"
        raise InputError(f"{source.name} holds no {wanted}.")
    if not source.is_truth:
        box_format = reading.detection_box_format or reading.box_format
        found = text.read_detections(
            layout.folder, layout.labels, reading.threads, box_format, reading.score_column
        )
        return replace(found, classes=layout.names or found.classes)
    truth = text.read_truth(
        layout.folder,
        layout.labels,
        reading.threads,
        layout=reading.truth_box_format,
        shared_layout=reading.box_format,
        relative_detections=bool(source.partner and source.partner.relative),
        known_yolo=bool(layout.names) or "labels" in layout.folder.parts[-2:],
    )
    if truth.images and layout.images.keys() >= layout.labels.keys():
        # Every picture is an image of the set, and one without a label file is background.
        stems = list(dict.fromkeys([*layout.labels, *layout.images]))
        truth = replace(truth, images=Images(stems, ids_are_stems=True, pictures=layout.images))
    return replace(truth, classes=truth.classes or layout.names)


LABELS = Format("text labels", lambda _: True, _read, ("box_format", "score_column", "image_set"))
