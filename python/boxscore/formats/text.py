"""The lines of one text file per image, and which of the usual layouts they are in."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from boxscore.engine.tables import Array, Dataset, Ragged, Table, to_corners
from boxscore.errors import InputError
from boxscore.formats import yolo_rows
from boxscore.formats.format import Reading
from boxscore.formats.labels import (
    NUMBER,
    columns_of,
    first_words,
    is_number,
    read_labels,
    recoded,
    refuse_rows,
    rows_where,
    with_scores,
)
from boxscore.formats.yolo import Layout

# Formats whose first line is known, and whose protocols have rules that boxscore lacks.
_UNSCORED = {
    "KITTI": (
        rf"[A-Za-z_]+ {NUMBER} -?\d( {NUMBER}){{12,13}}",
        "DontCare regions and difficulties",
    ),
    "VisDrone": (rf"({NUMBER}, ?){{7}}{NUMBER},?", "ignored regions"),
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
    fractions = [word for word in words[1:5] if is_number(word) and abs(float(word)) <= 1.5]
    return len(words) >= 5 and is_number(words[0]) and len(fractions) > 2


def _read_lines(layout: Layout, count: int, threads: int) -> tuple[Table, Ragged]:
    """Lines of a class and `count` numbers."""
    table, rows, _ = read_labels(
        layout.folder, layout.labels, threads, count, may_be_difficult=count == 4
    )
    # "Boeing 747" is a name, but "3 0.9" and "car 0.9" are a label and a number too many.
    surplus = re.compile(rf"(.*\s)?{NUMBER}\s+{NUMBER}|.*\s[-+]?\d*\.\d+([eE][-+]?\d+)?")
    is_long = rows_where(table.cls, lambda label: surplus.fullmatch(label[-99:]))
    refuse_rows(table, is_long, f"expected a label and {count} numbers, but there are more.")
    return _with_indexes(table), rows


def _read_rows(layout: Layout, threads: int, *, expects_yolo: bool) -> tuple[Table, Ragged] | None:
    """Lines of any length, if they are a class index and then fractions."""
    words = first_words(layout.labels.values())
    for name, (line, rules) in _UNSCORED.items():
        if len(words) < 20 and re.fullmatch(line, " ".join(words)[:400]):
            raise InputError(
                f"{layout.folder} holds {name} files. boxscore does not score {name}, whose "
                f"protocol has rules of its own for {rules}. Use its own devkit, or convert the "
                "files to COCO."
            )
    if not looks_like_yolo(words) and not (expects_yolo and all(map(is_number, words[:1]))):
        return None
    table, rows, _ = read_labels(layout.folder, layout.labels, threads)
    if (rows.end - rows.begin < 4).any() or not all(map(is_number, table.cls.values)):
        return None
    sample = rows.take(np.arange(0, len(table), len(table) // 2000 + 1))
    # The first number may be a score.
    if len(table) and not _is_relative(columns_of(sample, 1, 3), 0.6 if expects_yolo else 0.98):
        return None
    return _with_indexes(table), rows


def _with_indexes(table: Table) -> Table:
    """With the labels as integers, if all are class indexes."""
    codes, labels = table.cls
    if not all(map(is_number, labels)):
        return table
    is_broken = rows_where(table.cls, lambda label: not float(label).is_integer())
    refuse_rows(table, is_broken, "a line starts with a class name or index.")
    return replace(table, cls=recoded(codes, (int(float(label)) for label in labels)))


def _unclear(layout: Layout, problem: str, *options: str) -> InputError:
    flags = " and ".join("--" + option.replace("_", "-") for option in options)
    return InputError(
        f"{layout.folder}: {problem}. Give the layout with {flags} ({', '.join(options)})."
    )


def _dataset(table: Table, relative: bool) -> Dataset:
    named = str in map(type, table.cls.values)
    classes = {name: name for name in table.cls.values} if named else None
    return Dataset(table, None, classes, classes_are_indexes=not named, relative=relative)


def read_truth(
    layout: Layout, reading: Reading, relative_detections: bool
) -> tuple[Dataset, Ragged | None]:
    """The data set, and the numbers of each row if they are YOLO's."""
    box_format = reading.own_box_format(is_truth=True)
    if read := _read_rows(layout, reading.threads, expects_yolo=layout.is_yolo):
        table, rows = read
        if box_format is None and 0 < (rows.end - rows.begin).max(initial=0) <= 5:
            boxes = columns_of(rows, 0, 4)
            box_format = _truth_format(layout, boxes, reading, relative_detections, numbered=True)
        if box_format in (None, "cxcywh"):
            return yolo_rows.read_truth(table, rows, layout.config, reading.iou_type), rows
    table, rows = _read_lines(layout, 4, reading.threads)
    boxes = columns_of(rows, 0, 4)
    box_format = box_format or _truth_format(layout, boxes, reading, relative_detections)
    return _dataset(replace(table, boxes=boxes, box_format=box_format), _is_relative(boxes)), None


def _truth_format(
    layout: Layout,
    boxes: Array,
    reading: Reading,
    relative_detections: bool,
    numbered: bool = False,
) -> str:
    """`box_format` may have been meant for the other side. `numbered` rows are also relative."""
    shared, relative = reading.box_format, numbered or _is_relative(boxes)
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
        raise _unclear(layout, problem, "truth_box_format" if shared else "box_format")
    if fitting != "xyxy" and not layout.is_yolo and _surely(boxes, "xyxy", relative):
        raise _unclear(layout, f"the boxes could be xyxy as well as {fitting}", "truth_box_format")
    return fitting or "cxcywh"


def read_detections(
    layout: Layout, reading: Reading, count_points: Callable[[Table], int], *, expects_yolo: bool
) -> Dataset:
    column, own = reading.score_column, reading.own_box_format(is_truth=False)
    box_format = own or reading.box_format
    if read := _read_rows(layout, reading.threads, expects_yolo=expects_yolo):
        table, rows = read
        lengths, is_yolo = rows.end - rows.begin, column != "first" and own in (None, "cxcywh")
        if len(table) and (lengths == 5).all():
            is_yolo = _relative_order(layout, rows.to_matrix(5), reading, expects_yolo) == _YOLO
        if is_yolo:
            points = count_points(table) if lengths.max(initial=0) > 6 else 0
            return yolo_rows.read_detections(table, rows, points, reading)
    table, rows = _read_lines(layout, 5, reading.threads)
    numbers = rows.to_matrix(5)
    relative = _is_relative(numbers[:, 1:4])
    if relative:
        column, box_format = _relative_order(
            layout, numbers, reading, expects_yolo if read else None
        )
    elif column is None:
        score_last = _is_relative(numbers[:, 4]) and not _is_relative(numbers[:, 0])
        column = "last" if score_last else "first"
    boxes = _boxes_of(numbers, column).copy()
    if box_format is None and not _fits(boxes, "xyxy", relative):
        raise InputError(
            f"{layout.folder}: the boxes make no sense as corners. Give their layout with "
            "--detection-box-format (detection_box_format), or for both sides --box-format."
        )
    table = with_scores(table, numbers[:, 0 if column == "first" else 4].copy())
    return _dataset(replace(table, boxes=boxes, box_format=box_format or "xyxy"), relative)


def _boxes_of(numbers: Array, score_column: str) -> Array:
    return numbers[:, 1:] if score_column == "first" else numbers[:, :4]


def _relative_order(
    layout: Layout, numbers: Array, reading: Reading, expects_yolo: bool | None
) -> tuple[str, str]:
    """Where the score is and how boxes are laid out, when all five numbers look alike.

    `expects_yolo` is None if the classes are names, which rules YOLO out.
    """
    column, own_format = reading.score_column, reading.own_box_format(is_truth=False)
    box_format = own_format or reading.box_format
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
    problem = "the numbers are relative, and their order cannot be told (YOLO is cxcywh and last)"
    raise _unclear(layout, problem, "detection_box_format", "score_column")
