"""Ultralytics' predictions.json, by itself or in the folder of its run."""

from dataclasses import replace
from pathlib import Path

from boxscore.engine.tables import Dataset
from boxscore.formats import coco, read_one
from boxscore.formats.files import Folder
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import first_words, label_files
from boxscore.geometries.obb import with_upright_boxes


def _predictions_in(folder: Folder) -> Path | None:
    """YOLOv5 puts the name of the weights before it."""
    names = [name for name in folder.names if name.lower().endswith("predictions.json")]
    return folder.path / names[0] if len(names) == 1 else None


def _accepts_run(source: Source) -> bool:
    """The text files serve only for boxes with scores. Those of a mask hold its outline alone."""
    folder = source.folder
    if source.is_truth or not _predictions_in(folder):
        return False
    labels = Folder(folder.path / "labels") if "labels" in folder.folders else folder
    return len(first_words(label_files(labels).values())) != 6


def _read_run(source: Source, reading: Reading) -> Dataset:
    path = _predictions_in(source.folder) or source.name
    return read_one(path, reading, is_truth=False)


def _accepts_rotated(source: Source) -> bool:
    return not source.is_truth and b'"rbox"' in source.head and b'"bbox"' not in source.head


def _read_rotated(source: Source, reading: Reading) -> Dataset:
    content = coco.read_file(source.name, reading.threads)
    found = coco.to_dataset(content, source.name, reading.iou_type, is_truth=False)
    if reading.iou_type == "bbox":
        found.table = with_upright_boxes(found.table)
    return replace(found, geometries=("bbox", "obb"))


RUN = Format("an Ultralytics run", _accepts_run, _read_run)
ROTATED = Format("Ultralytics' rotated boxes", _accepts_rotated, _read_rotated)
