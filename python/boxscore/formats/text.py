"""One text file an image, YOLO's labels and predictions among them."""

import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from boxscore.engine.tables import Array, Dataset, Ids, Images, Table, to_corners
from boxscore.errors import InputError
from boxscore.formats.files import Folder
from boxscore.formats.labels import (
    LabelledBoxes,
    detection_flags,
    read_labels,
    recoded,
    truth_flags,
)

# Lists and notes that tools leave among the labels.
_STRAY = re.compile(r"classes|labels|names|train|val|valid|trainval|test|readme.*|notes", re.I)
# How far a detector's unclipped box may stray past the image, as a share of its size.
_SLACK = 0.05
# With this many boxes, a pattern that all of them follow is no accident.
_ENOUGH = 12


def label_files(folder: Folder) -> dict[str, str]:
    """{image stem: path}"""
    found = folder.files({"txt"})
    for name in list(filter(_STRAY.fullmatch, found)):
        lines = Path(found[name]).read_bytes().replace(b"\0", b"").strip().splitlines()
        if not lines or not re.search(rb"(\s+[-+.\deE]+){4}", lines[0]):
            del found[name]
    return found


def _fits(boxes: Array, layout: str, relative: bool, share: float = 0.9) -> bool:
    """Whether nearly all boxes make sense when read this way. A few may just be broken."""
    boxes = boxes[:: len(boxes) // 2000 + 1]
    boxes = boxes[np.isfinite(boxes).all(axis=1)]
    low, high = np.hsplit(to_corners(boxes, layout), 2)
    good = high >= low
    if relative:
        good &= (low >= -_SLACK) & (high <= 1 + _SLACK)
    bad = np.count_nonzero(~good.all(axis=1))
    return bool(bad <= (1 - share) * len(boxes) or (share < 1 and bad == 1 and len(boxes) > 2))


def _surely(boxes: Array, layout: str, relative: bool) -> bool:
    return len(boxes) >= _ENOUGH and _fits(boxes, layout, relative, share=1)


def _is_relative(coordinates: Array) -> bool:
    sample = coordinates[:: len(coordinates) // 2000 + 1]
    finite = np.abs(sample[np.isfinite(sample)])
    return bool(len(finite) and np.count_nonzero(finite > 1.5) <= len(finite) // 50)


def _labels(found: LabelledBoxes) -> tuple[Ids, bool]:
    """The labels, as integers if all are class indexes, and whether they are."""
    texts = found.labels.values
    try:
        indexes = [float(text) for text in texts]
    except ValueError:
        return found.labels, False
    if not all(index.is_integer() for index in indexes):
        row = found.labels.rows_with(t for t in texts if not float(t).is_integer())[0]
        raise InputError(f"{found.origin.locate(row)}: a line starts with a class name or index.")
    return recoded(found.labels, [int(index) for index in indexes]), True


def _refuse_layout(folder: Path, problem: str, option: str) -> InputError:
    keyword = option.lstrip("-").replace("-", "_")
    return InputError(f"{folder}: {problem}. Give the layout with {option} ({keyword}).")


def _dataset(table: Table, stems: Sequence[str], relative: bool, yolo: bool) -> Dataset:
    images = Images(list(stems), ids_are_stems=True, complete=not yolo)
    named = str in map(type, table.cls.values)
    classes = {name: name for name in table.cls.values} if named else None
    return Dataset(table, images, classes, classes_are_indexes=not named, relative=relative)


def read_truth(
    folder: Path,
    paths: dict[str, str],
    threads: int,
    *,
    layout: str | None,
    shared_layout: str | None,
    relative_detections: bool,
    known_yolo: bool,
) -> Dataset:
    """`layout` was given for this side. `shared_layout` may have been meant for the other."""
    found = read_labels(folder, list(paths.values()), threads, may_be_difficult=True)
    labels, numbered = _labels(found)
    boxes, relative = found.numbers, _is_relative(found.numbers)
    option = "--truth-box-format" if shared_layout else "--box-format"
    if layout is None:
        candidates = [shared_layout or "xyxy"]
        if relative and numbered and (known_yolo or not (shared_layout and relative_detections)):
            candidates.insert(0, "cxcywh")
        elif not relative and relative_detections and shared_layout == "cxcywh":
            candidates.insert(0, "xyxy")
        layout = next((each for each in candidates if _fits(boxes, each, relative)), None)
        if layout is None and relative and known_yolo:
            layout = "cxcywh"
        if layout is None:
            problem = f"the boxes make no sense as {' or '.join(candidates)}"
            raise _refuse_layout(folder, problem, option)
        if layout != "xyxy" and not known_yolo and _surely(boxes, "xyxy", relative):
            raise _refuse_layout(folder, f"the boxes could be xyxy as well as {layout}", option)
    table = Table(
        found.origin,
        truth_flags(found.difficult),
        Ids(found.origin.files, list(paths)),
        labels,
        boxes=boxes,
        box_format=layout,
    )
    return _dataset(table, list(paths), relative, relative and numbered and layout == "cxcywh")


def read_detections(
    folder: Path,
    paths: dict[str, str],
    threads: int,
    layout: str | None,
    score_column: str | None,
) -> Dataset:
    found = read_labels(folder, list(paths.values()), threads, count=5)
    labels, numbered = _labels(found)
    numbers = found.numbers
    relative = _is_relative(numbers[:, 1:4])
    readings = {"first": numbers[:, 1:], "last": numbers[:, :4]}
    if relative:
        score_column, layout = _relative_reading(folder, readings, numbered, layout, score_column)
    else:
        if score_column is None:
            score_last = _is_relative(numbers[:, 4]) and not _is_relative(numbers[:, 0])
            score_column = "last" if score_last else "first"
        if layout is None and not _fits(readings[score_column], "xyxy", relative):
            raise _refuse_layout(folder, "the boxes make no sense as corners", "--box-format")
    table = Table(
        found.origin,
        detection_flags(len(numbers)),
        Ids(found.origin.files, list(paths)),
        labels,
        boxes=np.ascontiguousarray(readings[score_column]),
        scores=np.ascontiguousarray(numbers[:, 0 if score_column == "first" else 4]),
        box_format=layout or "xyxy",
    )
    return _dataset(table, list(paths), relative, (score_column, layout) == ("last", "cxcywh"))


def _relative_reading(
    folder: Path, readings: dict[str, Array], numbered: bool, layout: str | None, column: str | None
) -> tuple[str, str]:
    """Where the score is and how boxes are laid out, when all five numbers look alike."""
    if column and layout:
        return column, layout
    yolo = ("last", "cxcywh")
    options = [(where, how) for where in readings for how in ("xyxy", "cxcywh", "xywh")]
    fitting = [
        (where, how)
        for where, how in options
        if column in (None, where) and _fits(readings[where], how, relative=True)
    ]
    # A layout that fits nothing here was given for the ground truth.
    fitting = [each for each in fitting if each[1] == layout] or fitting
    if yolo in fitting and numbered:
        # Small boxes fit xywh however they are read, so that says nothing against YOLO.
        rivals = [each for each in fitting if each != yolo and each[1] != "xywh"]
        if not any(_surely(readings[where], how, True) for where, how in rivals):
            return yolo
    elif (first := ("first", layout or "xyxy")) in fitting:
        return first
    elif len(fitting) == 1:
        return fitting[0]
    raise InputError(
        f"{folder}: the numbers are relative, and their order cannot be told from them. Give "
        "--box-format and --score-column (box_format, score_column); YOLO is cxcywh and last."
    )
