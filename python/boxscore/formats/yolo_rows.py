"""The rows of YOLO's four tasks: a class, then a box, a polygon, a pose or four corners."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.arguments import positive_numbers
from boxscore.engine.checks import Notice
from boxscore.engine.tables import Array, Dataset, Ragged, Table, to_corners
from boxscore.errors import InputError
from boxscore.formats.format import Reading
from boxscore.formats.labels import columns_of, refuse_rows, with_scores
from boxscore.geometries import GEOMETRIES
from boxscore.geometries.keypoints import PERSON_SIGMAS
from boxscore.geometries.obb import quadrilaterals_among

_BOX, _CORNERS = 4, 8


class Skeleton(NamedTuple):
    points: int
    width: int
    """3 with a visibility after each x and y, or else 2."""

    @property
    def row_length(self) -> int:
        return _BOX + self.points * self.width


def _is_track_id(numbers: Array) -> Array:
    return np.asarray((numbers >= 1) & (numbers == np.floor(numbers)) & np.isfinite(numbers))


def read_truth(table: Table, rows: Ragged, config: Mapping[str, Any], iou_type: str) -> Dataset:
    """`table` has each row's image and class, and `rows` its numbers."""
    skeleton = _stated_skeleton(config, table.origin.name) or _visible_skeleton(rows, iou_type)
    lengths, last = rows.end - rows.begin, rows.values[rows.end - 1]
    is_tracked = (lengths == _BOX + 1) & (last == np.floor(last))
    shapes = rows._replace(end=rows.end - is_tracked)
    dataset = _with_shapes(table, shapes, skeleton, iou_type)
    if skeleton:
        dataset.sigmas = _sigmas(config, skeleton, table.origin.name)
    return dataset


def _stated_skeleton(config: Mapping[str, Any], name: str) -> Skeleton | None:
    if (shape := config.get("kpt_shape")) is None:
        return None
    is_pair = isinstance(shape, list) and len(shape) == 2 and shape[1] in ("2", "3")
    if not is_pair or not str(shape[0]).isdecimal() or not 0 < float(shape[0]) < 1e6:
        raise InputError(f"{name}: 'kpt_shape' must be [points, 2 or 3], not {shape!r}.")
    return Skeleton(int(shape[0]), int(shape[1]))


def _visible_skeleton(rows: Ragged, iou_type: str) -> Skeleton | None:
    """Without a data.yaml, poses show by their visibilities, which are 0, 1 or 2."""
    lengths = rows.end - rows.begin
    points, rest = divmod(int(lengths.max(initial=0)) - _BOX, 3)
    if points < 1 or rest or lengths.min() < lengths.max():
        return None
    flags = rows.to_matrix(lengths[0])[:, _BOX + 2 :: 3]
    is_sure = flags.max() == 2 or points % 2 or iou_type == "keypoints"
    return Skeleton(points, 3) if is_sure and np.isin(flags, (0, 1, 2)).all() else None


def _sigmas(config: Mapping[str, Any], skeleton: Skeleton, name: str) -> tuple[float, ...]:
    if (stated := config.get("kpt_oks_sigmas")) is None:
        is_person = skeleton == (len(PERSON_SIGMAS), 3)
        return PERSON_SIGMAS if is_person else (1 / skeleton.points,) * skeleton.points
    sigmas = positive_numbers(f"{name}: 'kpt_oks_sigmas'", stated)
    if len(sigmas) != skeleton.points:
        raise InputError(f"{name}: 'kpt_oks_sigmas' must hold {skeleton.points} numbers.")
    return sigmas


def read_detections(table: Table, rows: Ragged, points: int, reading: Reading) -> Dataset:
    """A score follows each shape, and perhaps a track id. `points` is the truth's, for poses."""
    lengths, last = rows.end - rows.begin, rows.values[rows.end - 1]
    iou_type = reading.iou_type
    skeleton = _detected_skeleton(lengths, last, points, iou_type)
    extra = lengths - skeleton.row_length if skeleton else 2 - lengths % 2
    has_id = (extra == 2) & (lengths > _BOX + 1) & _is_track_id(last)
    refuse_rows(
        table,
        (extra != 1) & ~has_id,
        "the row has no score after its coordinates. Run the model again with save_conf=True "
        "(--save-conf).",
    )
    ends = rows.end - extra
    scores = rows.values[ends]
    if reading.score_column != "last" and _is_track_id(scores).all():
        refuse_rows(
            table,
            scores > 1,
            "the row ends with a track id where the score goes. Run the model again with "
            "save_conf=True, or if these are scores, give --score-column last (score_column).",
        )
    table = replace(with_scores(table, scores), box_gives_area=True)
    found = _with_shapes(table, rows._replace(end=ends), skeleton, iou_type)
    if iou_type == "bbox" and "segm" in found.geometries and "obb" not in found.geometries:
        problem = (
            "a segmentation run's text files lack the model's boxes, so the boxes around its masks "
            "are scored. For the model's own, give the predictions.json that save_json=True writes."
        )
        found.notices = [Notice("detections outlines", 0, f"{table.origin.name}: {problem}")]
    return _as_one_run(found, rows)


def _as_one_run(found: Dataset, rows: Ragged) -> Dataset:
    """Ultralytics adds to a text file that exists, so a second run in a folder repeats each row."""
    table = found.table
    sample = np.flatnonzero(table.image.codes < table.image.codes[:1] + 8)  # of the first files
    if (
        len(sample) < 6
        or repeated_rows(table.take(sample), rows.take(sample).compact()).mean() < 0.5
    ):
        return found
    repeated = repeated_rows(table, rows)
    problem = (
        f"{table.locate(int(repeated.argmax()))}: the row repeats an earlier one, as when two runs "
        "write to one folder. It counts once."
    )
    notices = [*found.notices, Notice("detections repeated_row", int(repeated.sum()), problem)]
    return replace(found, table=table.take(np.flatnonzero(~repeated)), notices=notices)


def _detected_skeleton(lengths: Array, last: Array, points: int, iou_type: str) -> Skeleton | None:
    shortest = int(lengths.min(initial=1 << 30))
    if not len(lengths) or lengths.max() > shortest + 1:
        return None
    if not points:  # only COCO's person, with its score, is known by its length alone
        person = Skeleton(len(PERSON_SIGMAS), 3)
        is_tracked = _is_track_id(last).all()
        fits = iou_type == "bbox" and shortest == person.row_length + 1 + is_tracked
        return person if fits else None
    options = (Skeleton(points, 3), Skeleton(points, 2))
    return next(
        (s for extra in (1, 2, 0) for s in options if s.row_length + extra == shortest), None
    )


def _with_shapes(table: Table, rows: Ragged, skeleton: Skeleton | None, iou_type: str) -> Dataset:
    lengths = rows.end - rows.begin
    is_pose = lengths == (skeleton.row_length if skeleton else -1)
    is_polygon = ~is_pose & (lengths != _BOX)
    refuse_rows(
        table,
        is_polygon & ((lengths < 6) | (lengths % 2 > 0)),
        "expected a class and then a box, a polygon or a pose that fits the 'kpt_shape' of "
        "data.yaml. If the last number is a score, note that the ground truth comes first.",
    )
    wanted = GEOMETRIES[iou_type].record_key
    advice = "Evaluate boxes with --iou-type bbox (iou_type)."
    table = replace(table, boxes=columns_of(rows, 0, _BOX), box_format="cxcywh")
    if wanted == "keypoints":
        problem = "poses were asked for, but this row is none, or data.yaml has no 'kpt_shape'."
        refuse_rows(table, ~is_pose, f"{problem} {advice}")
        table.coordinates = _poses(rows, skeleton) if skeleton else table.coordinates
    elif wanted == "bbox":
        if is_polygon.any():
            table.boxes, table.box_format = to_corners(table.boxes, "cxcywh"), "xyxy"
            table.boxes[is_polygon] = _outlines(rows.take(np.flatnonzero(is_polygon)))
    else:
        if wanted == "obb":
            rows = quadrilaterals_among(rows)
            problem = "rotated boxes were asked for, but this row is not four corners."
            refuse_rows(
                table, ~is_polygon | (rows.end - rows.begin != _CORNERS), f"{problem} {advice}"
            )
        refuse_rows(
            table, ~is_polygon, f"masks were asked for, but this row is no polygon. {advice}"
        )
        flags = table.flags_without(_core.HAS_BOX)
        table = replace(table, flags=flags, boxes=table.boxes[:0], coordinates=rows.compact())
    holds = {"keypoints": is_pose, "obb": is_polygon & (lengths == _CORNERS), "segm": is_polygon}
    geometries = ["bbox", *[name for name, marked in holds.items() if marked.all()]]
    return Dataset(table, classes_are_indexes=True, relative=True, geometries=geometries)


def _poses(rows: Ragged, skeleton: Skeleton) -> Ragged:
    points = rows.to_matrix(skeleton.row_length)[:, _BOX:].reshape(-1, *skeleton)
    if skeleton.width == 2:  # a point with no label is at (0, 0), or has a negative coordinate
        points = np.dstack([points, (points >= 0).all(axis=2) & points.any(axis=2)])
    return Ragged.of_matrix(points.reshape(-1, skeleton.points * 3))


def _outlines(polygons: Ragged) -> Array:
    values, begin, _ = polygons.compact()
    sides = [
        extreme.reduceat(values[axis::2], begin // 2)
        for extreme in (np.minimum, np.maximum)
        for axis in (0, 1)
    ]
    return np.stack(sides, axis=1)


def repeated_rows(table: Table, rows: Ragged) -> Array:
    """Marks those that repeat an earlier one of their file, in float32 as Ultralytics compares."""
    with np.errstate(over="ignore"):
        values = rows.values.astype(np.float32) + np.float32(0)  # which makes -0 equal to 0
    sums = np.add.reduceat(values.view(np.uint32), rows.begin, dtype=np.uint32)
    keys = table.image.codes.astype(np.int64) << 32 | sums
    ordered = np.sort(keys)
    repeated, seen = np.zeros(len(keys), bool), set()
    for row in np.flatnonzero(np.isin(keys, ordered[1:][ordered[1:] == ordered[:-1]])).tolist():
        whole = keys[row], table.cls.codes[row], values[rows.begin[row] : rows.end[row]].tobytes()
        repeated[row] = whole in seen
        seen.add(whole)
    return repeated


def corrupt_rows(rows: Ragged, dataset: Dataset) -> Array:
    """Marks those that make Ultralytics leave their image out: over 1% outside the picture."""
    if rows.values.min() >= 0 and rows.values.max() <= 1.01:
        return np.zeros(len(rows.begin), bool)
    boxes, lengths = columns_of(rows, 0, _BOX), rows.end - rows.begin
    checked = boxes
    if "keypoints" in dataset.geometries:
        points = rows.to_matrix(lengths[0])[:, _BOX:].reshape(len(boxes), len(dataset.sigmas), -1)
        if points.shape[2] == 3:  # a point with no label may lie anywhere
            points = np.where(points[..., 2:] == 0, 0, points)
        checked = np.hstack([np.minimum(boxes, 1), points[..., 0], points[..., 1]])
    elif len(polygons := np.flatnonzero((lengths > _BOX + 1) & (not dataset.sigmas))):
        low, high = np.hsplit(_outlines(rows.take(polygons)), 2)
        boxes[polygons] = np.hstack([(low + high) / 2, high - low])
    fits = ((checked >= -0.01) & (checked <= 1.01)).all(axis=1) & (boxes[:, 2:] >= 0).all(axis=1)
    return np.asarray(~fits)
