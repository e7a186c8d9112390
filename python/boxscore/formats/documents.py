"""COCO as a format: a JSON file, or the same in memory."""

from collections.abc import Mapping

import numpy as np

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats import coco
from boxscore.formats.arrays import is_tensor, to_numpy
from boxscore.formats.files import is_yaml
from boxscore.formats.format import Format, Reading, Source
from boxscore.geometries.obb import with_upright_boxes


def _is_result_array(source: Source) -> bool:
    value = source.value
    return not source.is_truth and (isinstance(value, np.ndarray) or is_tensor(value))


def _accepts(source: Source) -> bool:
    if source.kind == "file" or isinstance(source.value, Mapping | list | tuple):
        return True
    return hasattr(source.value, "getImgIds") or _is_result_array(source)


def _read(source: Source, reading: Reading) -> Dataset:
    content = source.value
    if source.suffix in (".txt", ".xml") and source.head[:1] not in ("[", "{"):
        raise InputError(f"{source.name} is one label file. Give the folder that holds it.")
    if is_yaml(source.name) and not source.is_truth:
        raise InputError(f"{source.name} is no detections. The ground truth comes first.")
    if source.kind == "file":
        content = coco.read_file(source.name, reading.threads)
    elif hasattr(content, "getImgIds"):
        content = content.dataset
    elif _is_result_array(source):
        return Dataset(coco.read_array(to_numpy(content)))
    found = coco.to_dataset(content, source.name, reading.iou_type, is_truth=source.is_truth)
    # Ultralytics' results for rotated boxes, which give their upright boxes as YOLO's rows do.
    if not source.is_truth and '"rbox"' in source.head and '"bbox"' not in source.head:
        found.geometries = "bbox", "obb"
        found.table = with_upright_boxes(found.table) if reading.iou_type == "bbox" else found.table
    return found


COCO = Format("COCO", _accepts, _read)
