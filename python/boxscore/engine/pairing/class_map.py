"""The `class_map` option: which class of the ground truth each of the detections' labels means."""

import re
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from boxscore.engine.misread import COCO_IDS
from boxscore.engine.tables import Dataset, in_order
from boxscore.errors import InputError
from boxscore.formats.arrays import plain_id
from boxscore.runtime import PathLike

ClassMap = Mapping[Any, Any] | int | PathLike

COCO_INDEXES = {id_: index for index, id_ in enumerate(COCO_IDS)}

_IN_ORDER = "order"
_TABLES: dict[str, dict[int, int]] = {
    "coco80-to-91": dict(enumerate(COCO_IDS)),
    "coco91-to-80": COCO_INDEXES,
}


def read_class_map(value: ClassMap) -> dict[Any, Any] | int | str:
    """In its plain form: a dict, a shift, or the name of a rule."""
    if isinstance(value, Mapping):
        pairs = {plain_id(label): plain_id(cls) for label, cls in value.items()}
        if all(isinstance(cls, int | float | str | None) for cls in pairs.values()):
            return pairs
    elif isinstance(value, str) and value in (_IN_ORDER, *_TABLES):
        return value
    elif type(value) is int or (isinstance(value, str) and re.fullmatch(r"[-+]\d{1,9}", value)):
        return int(value)
    elif isinstance(value, str) and "=" in value and not value.startswith("{"):
        parts = [each.partition("=") for each in value.split(",")]
        if all(sign for _, sign, _ in parts):
            return {label.strip(): _number_or_name(cls.strip()) for label, _, cls in parts}
    elif isinstance(value, str) or hasattr(value, "__fspath__"):
        from boxscore.formats.names import read_mapping

        if (found := read_mapping(value)) is not None:
            return read_class_map(found)
    raise InputError(
        "class_map must be a dict from the detections' labels to classes (as '0=1,1=cat', JSON or "
        f"a file of it), a shift such as '+1', {', '.join(map(repr, _TABLES))} or '{_IN_ORDER}', "
        f"not {reprlib.repr(value)}"
    )


def _number_or_name(text: str) -> int | str | None:
    return int(text) if re.fullmatch(r"-?\d{1,18}", text) else text or None


def mapped_classes(
    class_map: ClassMap | None,
    detections: Dataset,
    detection_names: Mapping[Any, str],
    truth: Dataset,
    declared: Sequence[Any],
    names: Mapping[Any, str],
) -> dict[Any, Any]:
    """{label: class id, or None to drop it}, for those of the labels that the map covers."""
    if class_map is None:
        return {}
    rule, labels = read_class_map(class_map), detections.table.cls.values
    if not isinstance(rule, dict):
        if not all(isinstance(label, int | float) for label in labels):
            raise InputError(
                f"class_map={class_map!r} is for numbers, but {detections.name} names its classes."
            )
        if isinstance(rule, int):
            return {label: label + rule for label in labels}
        if rule == _IN_ORDER and not (declared or names):
            raise InputError(
                f"class_map='order' needs a list of classes, and {truth.name} has none."
            )
        in_place = _TABLES.get(rule) or dict(enumerate(in_order(declared or names)))
        return {label: in_place[label] for label in labels if label in in_place}

    # JSON and the command line can spell a number only as text.
    by_text = {str(label): cls for label, cls in rule.items()}
    known = {name: id_ for id_, name in names.items()} | {str(id_): id_ for id_ in declared}
    _refuse_strange_keys(by_text, detections, detection_names)
    mapped = {}
    for label in labels:
        key = str(label) if str(label) in by_text else detection_names.get(label)
        if key not in by_text:
            continue
        cls = by_text[key]
        if cls is not None and declared and str(cls) not in known:
            raise InputError(
                f"class_map sends {label!r} to {cls!r}, which is not a class of {truth.name} "
                f"({reprlib.repr(dict(names) or list(declared))})."
            )
        is_id = cls is None or (not isinstance(cls, str) and not declared)
        mapped[label] = cls if is_id else known.get(str(cls), cls)
    return mapped


def _refuse_strange_keys(
    keys: Iterable[str], detections: Dataset, names: Mapping[Any, str]
) -> None:
    """Against labels that are numbers with no names, a name would silently change nothing."""
    labels = detections.table.cls.values
    if labels and not names and str not in map(type, labels):
        for key in keys:
            if not re.fullmatch(r"[-.\d]+", key):
                raise InputError(
                    f"class_map has the name {key!r}, but {detections.name} only numbers its "
                    "classes. Map the numbers, or give their names with --names (class_names)."
                )
