"""DOTA's labels, one file per image, and its results, one file per class."""

import itertools
import re
import unicodedata
from dataclasses import replace

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Dataset, Ids, Ragged, Table
from boxscore.errors import InputError
from boxscore.formats.files import Folder, read_text
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import Lines, first_words, label_files, read_labels, recoded
from boxscore.formats.splits import choose_split, is_split
from boxscore.geometries.obb import with_upright_boxes

_NUMBER = r"[-+.\d][-+.\deE]*"
_HEADER = re.compile(r"(imagesource|gsd|acquisition dates?)\s*:", re.IGNORECASE)
_OBJECT = re.compile(rf"({_NUMBER}\s+){{8}}(?!{_NUMBER}(\s|$))\S")


def _label_files(folder: Folder) -> dict[str, str]:
    inner = folder.child("labeltxt")
    return label_files(Folder(inner) if inner and inner.is_dir() else folder)


def _splits(top: Folder) -> dict[str, dict[str, str]]:
    """The label files of each, unless they have been converted to YOLO's."""
    folders = {name: Folder(top.path / name) for name in filter(is_split, top.folders)}
    if any("labels" in each.folders for each in (top, *folders.values())):
        return {}
    return {name: _label_files(each) for name, each in folders.items() if each.child("labeltxt")}


def _holds_labels(source: Source) -> bool:
    if not source.is_truth:
        return False
    groups = _splits(source.folder).values() or [_label_files(source.folder)]
    line = " ".join(first_words(path for paths in groups for path in paths.values()))
    return bool(_HEADER.match(line) or _OBJECT.match(line))


def _with_corners(table: Table, numbers: Array, starts: Array, reading: Reading) -> Dataset:
    table.coordinates = Ragged(numbers, starts, starts + 8)
    if reading.iou_type != "obb":
        table = replace(with_upright_boxes(table), coordinates=Ragged())
    return Dataset.by_names(table, geometries=("bbox", "obb"))


def _refuse_lines(lines: Lines, wrong: Array) -> None:
    if wrong.any():
        raise InputError(
            f"{lines.locate(int(wrong.argmax()))}: expected x1 y1 x2 y2 x3 y3 x4 y4, "
            "a class name, and perhaps a number that marks a difficult object."
        )


def _malformed(lines: Lines, suspects: Array) -> Array:
    """Which of the suspect rows do not have eight numbers before the class."""
    wrong = np.zeros_like(suspects)
    for file, rows in itertools.groupby(np.flatnonzero(suspects), lines.files.__getitem__):
        texts = read_text(lines.paths[file]).splitlines()
        for row in rows:
            wrong[row] = not _OBJECT.match(texts[lines.lines[row] - 1].strip())
    return wrong


def _read_labels(source: Source, reading: Reading) -> Dataset:
    if splits := _splits(source.folder):
        paths = splits[choose_split(source.name, splits, reading.image_set, source.partner)]
    elif reading.image_set:
        raise InputError(f"{source.name} holds no splits. Leave out --image-set (image_set).")
    else:
        paths = _label_files(source.folder)
    found = read_labels(source.folder.path, list(paths.values()), reading.threads, count=0)
    codes, names = found.labels
    is_header = np.array([bool(_HEADER.match(name)) for name in names], bool)
    rows = np.flatnonzero(~is_header[codes])
    lines = replace(found.origin, files=found.origin.files[rows], lines=found.origin.lines[rows])
    counts = found.counts[rows]
    starts = np.cumsum(found.counts)[rows] - counts
    is_number = np.array([bool(re.fullmatch(_NUMBER, name)) for name in names], bool)
    _refuse_lines(lines, (counts < 8) | (counts > 9) | is_number[codes[rows]])
    lasts = found.numbers[starts + counts - 1]
    # A line that has lost a number still has eight, if it ends in a flag.
    _refuse_lines(lines, _malformed(lines, (counts == 8) & np.isin(lasts, (0, 1, 2))))
    difficult = (counts == 9) & (lasts != 0)
    table = Table(
        lines,
        np.where(difficult, _core.DIFFICULT, 0).astype(np.uint16),
        Ids(lines.files, list(paths)),
        Ids(
            (np.cumsum(~is_header, dtype=np.int32) - 1)[codes[rows]],
            [name for name, header in zip(names, is_header, strict=True) if not header],
        ),
    )
    return _with_corners(table, found.numbers, starts, reading)


def _result_files(folder: Folder, task: int) -> dict[str, str]:
    """{class: path}"""
    prefix, paths = f"task{task}_", folder.files({"txt"}).items()
    return {name[len(prefix) :]: path for name, path in paths if name.lower().startswith(prefix)}


def _holds_results(source: Source) -> bool:
    return not source.is_truth and any(_result_files(source.folder, task) for task in (1, 2))


def _read_results(source: Source, reading: Reading) -> Dataset:
    """Task 1 has four corners, and Task 2 an upright box."""
    rotated, upright = (_result_files(source.folder, task) for task in (1, 2))
    is_upright = not rotated or (upright and reading.iou_type == "bbox")
    paths, count = (upright, 5) if is_upright else (rotated, 9)
    found = read_labels(source.folder.path, list(paths.values()), reading.threads, count=count)
    images = [unicodedata.normalize("NFC", name) for name in found.labels.values]
    table = Table(
        found.origin,
        np.full(len(found.numbers), _core.HAS_SCORE, np.uint16),
        recoded(found.labels, images),
        Ids(found.origin.files, list(paths)),
        scores=np.ascontiguousarray(found.numbers[:, 0]),
    )
    if is_upright:
        table.flags |= _core.HAS_BOX
        return Dataset.by_names(
            replace(table, boxes=found.numbers[:, 1:].copy(), box_format="xyxy")
        )
    return _with_corners(table, found.numbers.ravel(), np.arange(1, found.numbers.size, 9), reading)


LABELS = Format("DOTA labels", _holds_labels, _read_labels, ("image_set",))
RESULTS = Format("DOTA results", _holds_results, _read_results)
