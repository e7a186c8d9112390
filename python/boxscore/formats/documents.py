"""COCO as a format: a JSON file, or the same in memory."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats import coco, per_image
from boxscore.formats.files import is_yaml
from boxscore.formats.format import Format, Reading, Source


def _is_result_array(source: Source) -> bool:
    value = source.value
    return not source.is_truth and (isinstance(value, np.ndarray) or per_image.is_tensor(value))


def _exported_split(source: Source) -> Path | None:
    return source.folder.child("_annotations.coco.json") if source.is_truth else None


def _accepts(source: Source) -> bool:
    if source.kind == "file" or isinstance(source.value, Mapping | list | tuple):
        return True
    return hasattr(source.value, "getImgIds") or _is_result_array(source)


def _read(source: Source, reading: Reading) -> Dataset:
    content = source.value
    if source.suffix in (".txt", ".xml") and source.head.lstrip()[:1] not in (b"[", b"{"):
        raise InputError(f"{source.name} is one label file. Give the folder that holds it.")
    if is_yaml(source.name) and not source.is_truth:
        raise InputError(f"{source.name} is no detections. The ground truth comes first.")
    if source.kind == "file":
        content = coco.read_file(source.name, reading.threads)
    elif hasattr(content, "getImgIds"):
        content = content.dataset
    elif _is_result_array(source):
        return Dataset(coco.read_array(per_image.to_numpy(content)))
    return coco.to_dataset(content, source.name, reading.iou_type, is_truth=source.is_truth)


COCO = Format("COCO", _accepts, _read)
ROBOFLOW = Format(
    "COCO",
    lambda source: bool(_exported_split(source)),
    lambda source, reading: _read(Source(_exported_split(source), is_truth=True), reading),
)
