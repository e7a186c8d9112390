"""The ranked table of every detection and missed object, with what became of each."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.scene import Scene, match_partners
from boxscore.engine.tables import Array, to_corners
from boxscore.errors import InputError, import_extra
from boxscore.runtime import PathLike, replacing

_OUTCOMES = {
    _core.FALSE_POSITIVE: "false positive",
    _core.TRUE_POSITIVE: "true positive",
    _core.IGNORED: "ignored",
    _core.MISSED: "missed",
}
_REASONS = ("", "duplicate", "wrong class", "poorly placed", "background")  # as in C++


class MatchTable(Mapping[str, Array]):
    """Columns of numpy arrays, by name.

    image, class, score
    detection, truth: Each one's position in its input, or -1.
    iou: Of that detection with that truth. A false positive shows the truth that explains it.
    outcome: "true positive", "false positive", "ignored" or "missed".
    reason: For a false positive: "duplicate", "wrong class", "poorly placed" or "background".
    tp, fp, precision, recall: Running, within the class.
    """

    def __init__(self, columns: dict[str, Array]) -> None:
        self._columns = columns

    def __getitem__(self, name: str) -> Array:
        return self._columns[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)

    def __repr__(self) -> str:
        return f"<MatchTable: {len(self['score']):,} rows of {', '.join(self)}>"

    def to_pandas(self) -> Any:
        return import_extra("pandas", "pandas", "to_pandas()").DataFrame(self._columns)

    def to_csv(self, path: PathLike) -> None:
        import csv

        with replacing(path) as file:
            writer = csv.writer(file)
            writer.writerow(self)
            for start in range(0, len(self["score"]), 100_000):
                part = [_cells(column[start : start + 100_000]) for column in self.values()]
                writer.writerows(zip(*part, strict=True))


def _cells(column: Array) -> list[Any]:
    values: list[Any] = column.tolist()
    if column.dtype.kind == "f":
        return ["" if value != value else value for value in values]
    if column.dtype.kind != "O":
        return values
    # A spreadsheet would run such a name as a formula.
    risky = {
        each
        for each in set(values)
        if isinstance(each, str) and each.lstrip(" ")[:1] in tuple("=+-@\t\r\n")
    }
    return ["'" + value if value in risky else value for value in values] if risky else values


def _labelled(labels: Sequence[Any], positions: Array) -> Array:
    if set(map(type, labels)) <= {int} and max(map(abs, labels), default=0) < 2**63:
        return np.array(labels, np.int64).take(positions)
    return _core.take_objects(tuple(labels), positions)


def build(scene: Scene, iou: float, classes: Sequence[Any], threads: int) -> MatchTable:
    columns = _core.match_table(replace(scene, protocol=scene.protocol.at(iou)), threads)
    outcomes = [_OUTCOMES[code] for code in sorted(_OUTCOMES)]
    labels = {"image": scene.image_ids, "class": classes, "outcome": outcomes, "reason": _REASONS}
    for name, each in labels.items():
        columns[name] = _labelled(each, columns[name])
    for name, side in (("detection", scene.detections), ("truth", scene.truth)):
        if side.table.source_rows is not None:
            columns[name] = np.append(side.table.source_rows, -1)[columns[name]]
    return MatchTable(columns)


class DrawnBox(NamedTuple):
    outcome: str
    name: Any
    score: float | None
    corners: Array


def boxes_of_image(
    scene: Scene, image_id: Any, score: float, iou: float, classes: Sequence[Any]
) -> list[DrawnBox]:
    """The detections that reach a score, and the objects that they miss."""
    if image_id not in scene.image_ids:
        raise InputError(f"there is no image {image_id!r}; the ids start {scene.image_ids[:3]}")
    position = scene.image_ids.index(image_id)
    here = scene.detections.image.resolve() == position
    scene = replace(
        scene,
        truth=scene.truth.take(np.flatnonzero(scene.truth.image.resolve() == position)),
        detections=scene.detections.take(
            np.flatnonzero(here & (scene.detections.table.scores >= score))
        ),
    )
    partners = match_partners(scene, iou, 1)
    matches = partners.matches
    boxes = []
    for side, shown, outcomes in (
        (
            scene.detections,
            np.flatnonzero(matches.ranks != _core.UNRANKED),
            matches.outcome_of(matches.detections),
        ),
        (scene.truth, partners.missed(), np.full(len(scene.truth.table), _core.MISSED)),
    ):
        table = scene.completed(side, scene.protocol.geometry.outline, 1).table
        rows = shown[table.flags[shown] & _core.HAS_BOX > 0]
        for row, corners in zip(
            rows, to_corners(table.boxes.reshape(-1, 4)[rows], table.box_format), strict=True
        ):
            name = classes[side.cls.lookup[side.cls.codes[row]]]
            its_score = table.scores[row] if side is scene.detections else None
            boxes.append(DrawnBox(_OUTCOMES[outcomes[row]], name, its_score, corners))
    return [box for box in boxes if np.isfinite(box.corners).all()]
