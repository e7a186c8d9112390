"""The lines of one text file per image, and which of the usual layouts they are in."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from boxscore.engine.tables import Array, Dataset, Ids, Ragged, Table, to_corners
from boxscore.errors import InputError
from boxscore.formats import yolo_rows
from boxscore.formats.format import Reading
from boxscore.formats.labels import (
    LabelledBoxes,
    detection_flags,
    first_words,
    read_labels,
    recoded,
    truth_flags,
)
from boxscore.formats.yolo import Layout

_NUMBER = r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?"
# Formats whose first line is known, and whose protocols have rules that boxscore lacks.
_UNSCORED = {
    "KITTI": (
        rf"[A-Za-z_]+ {_NUMBER} -?\d( {_NUMBER}){{12,13}}",
        "DontCare regions and difficulties",
    ),
    "VisDrone": (rf"({_NUMBER}, ?){{7}}{_NUMBER},?", "ignored regions"),
}
# How far a detector's unclipped box may stray past the image, as a share of its size.
_SLACK = 0.05
# With this many boxes, a pattern that all of them follow is no accident.
_ENOUGH = 12
_YOLO = ("last", "cxcywh")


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


def _is_relative(coordinates: Array, share: float = 0.98) -> bool:
    sample = coordinates[:: len(coordinates) // 2000 + 1]
    finite = np.abs(sample[np.isfinite(sample)])
    return bool(len(finite) and np.count_nonzero(finite > 1.5) <= len(finite) * (1 - share))


def looks_like_yolo(words: Sequence[str]) -> bool:
    """Whether a line is a class index and then numbers, most of which are fractions."""
    if len(words) < 5 or not re.fullmatch(_NUMBER, words[0]):
        return False
    return sum(bool(re.fullmatch(_NUMBER, w)) and abs(float(w)) <= 1.5 for w in words[1:5]) > 2


def _read_lines(folder: Path, paths: Mapping[str, str], count: int, threads: int) -> LabelledBoxes:
    found = read_labels(
        folder, list(paths.values()), threads, count=count, may_be_difficult=count == 4
    )
    # "Boeing 747" is a name, but "3 0.9" and "car 0.9" are a label and a number too many.
    surplus = rf"(.*\s)?{_NUMBER}\s+{_NUMBER}|.*\s[-+]?\d*\.\d+([eE][-+]?\d+)?"
    if odd := next(
        (each for each in found.labels.values if re.fullmatch(surplus, each[-99:])), None
    ):
        where = found.origin.locate(found.labels.rows_with([odd])[0])
        raise InputError(f"{where}: expected a label and {count or 4} numbers, but there are more.")
    return found


def _read_rows(
    folder: Path, paths: Mapping[str, str], threads: int, *, expects_yolo: bool
) -> tuple[LabelledBoxes, Ragged] | None:
    """Lines of any length, if they are a class index and then fractions."""
    words = first_words(paths.values())
    for name, (line, rules) in _UNSCORED.items():
        if len(words) < 20 and re.fullmatch(line, " ".join(words)[:400]):
            raise InputError(
                f"{folder} holds {name} files. boxscore does not score {name}, whose protocol has "
                f"rules of its own for {rules}. Use its own devkit, or convert the files to COCO."
            )
    if not looks_like_yolo(words) and not (
        expects_yolo and re.fullmatch(_NUMBER, [*words, "0"][0])
    ):
        return None
    found = read_labels(folder, list(paths.values()), threads, count=0)
    rows = Ragged.from_lengths(found.numbers, found.counts)
    if not len(found.counts):
        return found, rows
    if found.counts.min() < 4 or not all(
        re.fullmatch(_NUMBER, each) for each in found.labels.values
    ):
        return None
    # The first number may be a score.
    middle = Ragged(rows.values, rows.begin + 1, rows.begin + 4).to_matrix(3)
    return (found, rows) if _is_relative(middle, 0.6 if expects_yolo else 0.98) else None


def _table(found: LabelledBoxes, paths: Mapping[str, str], flags: Array) -> Table:
    """With the labels as integers, if all are class indexes."""
    labels = found.labels
    if all(re.fullmatch(_NUMBER, text) for text in labels.values):
        if broken := [text for text in labels.values if not float(text).is_integer()]:
            where = found.origin.locate(labels.rows_with(broken)[0])
            raise InputError(f"{where}: a line starts with a class name or index.")
        labels = recoded(labels, [int(float(text)) for text in labels.values])
    return Table(found.origin, flags, Ids(found.origin.files, list(paths)), labels)


def _refuse_layout(folder: Path, problem: str, option: str) -> InputError:
    keyword = option.lstrip("-").replace("-", "_")
    return InputError(f"{folder}: {problem}. Give the layout with {option} ({keyword}).")


def _dataset(table: Table, relative: bool) -> Dataset:
    named = str in map(type, table.cls.values)
    classes = {name: name for name in table.cls.values} if named else None
    return Dataset(table, None, classes, classes_are_indexes=not named, relative=relative)


def read_truth(
    layout: Layout, paths: Mapping[str, str], reading: Reading, relative_detections: bool
) -> tuple[Dataset, Ragged | None]:
    """The data set, and the numbers of each row if they are YOLO's."""
    folder, threads = layout.folder, reading.threads
    box_format = reading.own_box_format(is_truth=True)
    if read := _read_rows(folder, paths, threads, expects_yolo=layout.is_yolo):
        found, rows = read
        if box_format is None and 0 < found.counts.max(initial=0) <= 5:
            boxes = Ragged(rows.values, rows.begin, rows.begin + 4).to_matrix(4)
            box_format = _truth_format(layout, boxes, reading, relative_detections, numbered=True)
        if box_format in (None, "cxcywh"):
            table = _table(found, paths, truth_flags(found.difficult))
            return yolo_rows.read_truth(table, rows, layout.config, reading.iou_type), rows
    found = _read_lines(folder, paths, 4, threads)
    table, relative = (
        _table(found, paths, truth_flags(found.difficult)),
        _is_relative(found.numbers),
    )
    box_format = box_format or _truth_format(layout, found.numbers, reading, relative_detections)
    return _dataset(replace(table, boxes=found.numbers, box_format=box_format), relative), None


def _truth_format(
    layout: Layout,
    boxes: Array,
    reading: Reading,
    relative_detections: bool,
    numbered: bool = False,
) -> str:
    """`box_format` may have been meant for the other side. `numbered` rows are also relative."""
    shared, relative = reading.box_format, numbered or _is_relative(boxes)
    option = "--truth-box-format" if shared else "--box-format"
    candidates = [shared or "xyxy"]
    if numbered and (layout.is_yolo or not (shared and relative_detections)):
        candidates.insert(0, "cxcywh")
    elif not relative and relative_detections and shared == "cxcywh":
        candidates.insert(0, "xyxy")
    if numbered and layout.config and not shared:
        return "cxcywh"
    fitting = next((each for each in candidates if _fits(boxes, each, relative)), None)
    if fitting is None and not (relative and layout.is_yolo):
        problem = f"the boxes make no sense as {' or '.join(candidates)}"
        raise _refuse_layout(layout.folder, problem, option)
    if fitting != "xyxy" and not layout.is_yolo and _surely(boxes, "xyxy", relative):
        problem = f"the boxes could be xyxy as well as {fitting}"
        raise _refuse_layout(layout.folder, problem, "--truth-box-format")
    return fitting or "cxcywh"


def read_detections(
    layout: Layout, reading: Reading, count_points: Callable[[], int], *, expects_yolo: bool
) -> Dataset:
    folder, paths, column = layout.folder, layout.labels, reading.score_column
    own = reading.own_box_format(is_truth=False)
    box_format = own or reading.box_format
    if read := _read_rows(folder, paths, reading.threads, expects_yolo=expects_yolo):
        found, rows = read
        is_yolo = column != "first" and own in (None, "cxcywh")
        if len(found.counts) and (found.counts == 5).all():
            numbers = found.numbers.reshape(-1, 5)
            order = _relative_order(folder, numbers, box_format, column, own, expects_yolo)
            is_yolo = order == _YOLO
        if is_yolo:
            table = _table(found, paths, detection_flags(len(found.counts)))
            points = count_points() if found.counts.max(initial=0) > 6 else 0
            return yolo_rows.read_detections(
                table, rows, points, reading.iou_type, score_is_last=column == "last"
            )
    found = _read_lines(folder, paths, 5, reading.threads)
    numbers = found.numbers
    table, relative = (
        _table(found, paths, detection_flags(len(numbers))),
        _is_relative(numbers[:, 1:4]),
    )
    if relative:
        likes_yolo = expects_yolo if read else None
        column, box_format = _relative_order(folder, numbers, box_format, column, own, likes_yolo)
    elif column is None:
        score_last = _is_relative(numbers[:, 4]) and not _is_relative(numbers[:, 0])
        column = "last" if score_last else "first"
    boxes = np.ascontiguousarray(_boxes_of(numbers, column))
    if box_format is None and not _fits(boxes, "xyxy", relative):
        raise InputError(
            f"{folder}: the boxes make no sense as corners. Give their layout with "
            "--detection-box-format (detection_box_format), or for both sides --box-format."
        )
    scores = np.ascontiguousarray(numbers[:, 0 if column == "first" else 4])
    table = replace(table, boxes=boxes, scores=scores, box_format=box_format or "xyxy")
    return _dataset(table, relative)


def _boxes_of(numbers: Array, score_column: str) -> Array:
    return numbers[:, 1:] if score_column == "first" else numbers[:, :4]


def _relative_order(
    folder: Path,
    numbers: Array,
    box_format: str | None,
    column: str | None,
    own_format: str | None,
    expects_yolo: bool | None,
) -> tuple[str, str]:
    """Where the score is and how boxes are laid out, when all five numbers look alike.

    `expects_yolo` is None if the classes are names, which rules YOLO out.
    """
    if column and box_format:
        return column, box_format
    columns = [column] if column else ["first", "last"]
    formats = [own_format] if own_format else ["xyxy", "cxcywh", "xywh"]
    options = [(where, how) for where in columns for how in formats]
    fitting = [each for each in options if _fits(_boxes_of(numbers, each[0]), each[1], True)]
    # A layout that fits nothing here was given for the ground truth.
    fitting = [each for each in fitting if each[1] == box_format] or fitting
    # Small boxes fit xywh however they are read, so that says nothing against YOLO.
    rivals = [each for each in fitting if each != _YOLO and each[1] != "xywh"]
    is_rivalled = any(_surely(_boxes_of(numbers, where), how, True) for where, how in rivals)
    if _YOLO in fitting and expects_yolo is not None:
        if expects_yolo or not is_rivalled:
            return _YOLO
    elif expects_yolo and _YOLO in options and not box_format and not rivals:
        return _YOLO  # whose boxes may reach far past the picture
    elif (first := ("first", box_format or "xyxy")) in fitting:
        return first
    elif len(fitting) == 1:
        return fitting[0]
    raise InputError(
        f"{folder}: the numbers are relative, and their order cannot be told from them. Give "
        "--detection-box-format and --score-column (detection_box_format, score_column); YOLO is "
        "cxcywh and last."
    )
