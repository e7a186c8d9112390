"""DOTA's labels, one file per image, and its results, one file per class."""

import re
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Dataset, Ragged, Table
from boxscore.formats.files import read_text
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import (
    NUMBER,
    first_words,
    in_use,
    is_number,
    label_files,
    read_by_class,
    read_labels,
    refuse_rows,
    rows_where,
)
from boxscore.formats.listing import Folder
from boxscore.formats.splits import choose_split, is_split
from boxscore.geometries.obb import with_upright_boxes

_HEADER = re.compile(r"(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)
_OBJECT = re.compile(rf"({NUMBER}\s+){{8}}(?!{NUMBER}(\s|$))\S")


def _label_files(folder: Folder) -> dict[str, str]:
    return label_files(folder.subfolder("labeltxt") or folder)


def _splits(top: Folder) -> dict[str, dict[str, str]]:
    """The label files of each, unless they have been converted to YOLO's."""
    folders = {name: top.enter(name) for name in filter(is_split, top.folders)}
    if any("labels" in each.folders for each in (top, *folders.values())):
        return {}
    return {name: _label_files(each) for name, each in folders.items() if each.child("labeltxt")}


def _holds_labels(source: Source) -> bool:
    groups = _splits(source.folder).values() or [_label_files(source.folder)]
    line = " ".join(first_words(path for paths in groups for path in paths.values()))
    return bool(_HEADER.match(line) or _OBJECT.match(line))


def _with_corners(table: Table, reading: Reading) -> Dataset:
    if reading.iou_type == "obb":
        table = replace(table, flags=table.flags_without(_core.HAS_BOX), box_format="xywh")
    else:
        table = replace(with_upright_boxes(table), coordinates=Ragged())
    return Dataset.by_names(table, geometries=("bbox", "obb"))


def _lack_corners(origin: Any, suspects: Array) -> Array:
    """Which of the suspect rows do not have eight numbers before the class."""
    lines_of = lru_cache(1)(lambda file: read_text(origin.paths[file]).splitlines())
    wrong = np.zeros_like(suspects)
    for row in np.flatnonzero(suspects):
        wrong[row] = not _OBJECT.match(lines_of(origin.files[row])[origin.lines[row] - 1].strip())
    return wrong


def _read_labels(source: Source, reading: Reading) -> Dataset:
    paths = _label_files(source.folder)
    if splits := _splits(source.folder):
        paths = splits[choose_split(source.name, splits, reading, source.partner)]
    table, (numbers, begin, end), _ = read_labels(source.folder.path, paths, reading.threads)
    is_object, counts = ~rows_where(table.cls, _HEADER.match), end - begin
    problem = (
        "expected x1 y1 x2 y2 x3 y3 x4 y4, a class name, and perhaps a number that marks a "
        "difficult object."
    )
    is_wrong = (counts < 8) | (counts > 9) | rows_where(table.cls, is_number)
    refuse_rows(table, is_object & is_wrong, problem)
    lasts = numbers[end - 1] if len(numbers) else np.zeros(len(table))
    # A line that has lost a number still has eight, if it ends in a flag.
    suspects = is_object & (counts == 8) & np.isin(lasts, (0, 1, 2))
    refuse_rows(table, _lack_corners(table.origin, suspects), problem)
    table.flags[(counts == 9) & (lasts != 0)] |= _core.DIFFICULT
    table = replace(table, coordinates=Ragged(numbers, begin, begin + 8))
    table = table.take(np.flatnonzero(is_object))
    return _with_corners(replace(table, cls=in_use(table.cls)), reading)


def _result_files(folder: Folder, task: int) -> dict[str, str]:
    """{class: path}"""
    prefix, paths = f"task{task}_", folder.files({"txt"}).items()
    return {name[len(prefix) :]: path for name, path in paths if name.lower().startswith(prefix)}


def _holds_results(source: Source) -> bool:
    return any(_result_files(source.folder, task) for task in (1, 2))


def _read_results(source: Source, reading: Reading) -> Dataset:
    """Task 1 has four corners, and Task 2 an upright box."""
    rotated, upright = (_result_files(source.folder, task) for task in (1, 2))
    if not rotated or (upright and reading.iou_type == "bbox"):
        return Dataset.by_names(read_by_class(source.folder.path, upright, reading.threads))
    return _with_corners(read_by_class(source.folder.path, rotated, reading.threads, 8), reading)


LABELS = Format("DOTA labels", _holds_labels, _read_labels)
RESULTS = Format("DOTA results", _holds_results, _read_results)
