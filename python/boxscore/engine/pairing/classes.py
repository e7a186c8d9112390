"""Classes pair up by name where both sides have names, else by id. An order is never guessed."""

import reprlib
import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from boxscore.engine import checks
from boxscore.engine.tables import Array, Dataset, absent_from, in_order, look_up, positions_of
from boxscore.errors import InputError

Names = Mapping[Any, str]


class ClassPairing(NamedTuple):
    ids: list[Any]
    names: dict[Any, str]
    truth_lookup: Array
    detection_lookup: Array
    notices: Sequence[checks.Notice] = ()


def classes_by_id(truth: Dataset, detections: Dataset, ids: list[Any]) -> ClassPairing:
    """These classes, in this order. Rows of any other are left out."""
    positions, mine, theirs = positions_of(ids), truth.table.cls, detections.table.cls
    return ClassPairing(ids, {}, look_up(mine.values, positions), look_up(theirs.values, positions))


def pair_classes(truth: Dataset, detections: Dataset, given: Names) -> ClassPairing:
    """`given` names the numbered classes of whichever side has no names of its own."""
    mine, theirs = truth.table.cls.values, detections.table.cls.values
    used = {*mine, *theirs}
    listed = given or truth.classes or detections.classes or truth.classes_are_indexes
    if not listed and set(map(type, used)) <= {int}:
        # As in a training loop: bare numbers, with no list that one could be missing from.
        return classes_by_id(truth, detections, sorted(used))

    truth_names, detection_names = _own_names(truth), _own_names(detections)
    if truth.classes_are_indexes and given and detection_names:
        truth_names = {}  # nothing else is left for `given` to name, so it overrides a names file
    if not detection_names and truth_names and _describes(given, detections, truth, truth_names):
        detection_names, given = dict(given), {}
    names = {**truth_names, **given} if not _labels_are_names(truth) else dict(truth_names)
    declared = list(truth.classes or ())
    if truth.classes_are_indexes and names:
        _require_names(truth, names)
        declared = list(names)

    if not mine and not declared:
        translated = theirs
    elif detection_names and not (
        _labels_are_names(detections) and set(theirs) <= {*mine, *declared}
    ):
        translated = _by_name(truth, detections, names, detection_names)
    else:
        translated = _by_id(truth, detections, names)

    used = {*mine, *(() if truth.classes_are_indexes else translated)} - {None}
    ids = in_order(set(declared) or used)
    positions = positions_of(ids)
    unknown = [id_ for id_, known in zip(theirs, translated, strict=True) if known not in positions]
    notices = checks.unlisted_classes(
        truth.table, absent_from(positions, mine), ids, "truth"
    ) + checks.unlisted_classes(
        detections.table, unknown, () if detection_names else ids, "detections"
    )
    return ClassPairing(
        ids, names, look_up(mine, positions), look_up(translated, positions), notices
    )


def _labels_are_names(side: Dataset) -> bool:
    labels = side.table.cls.values
    return bool(labels) and all(isinstance(label, str) for label in labels)


def _own_names(side: Dataset) -> dict[Any, str]:
    if _labels_are_names(side) and not side.classes:
        return {label: label for label in side.table.cls.values}
    return {id_: name for id_, name in (side.classes or {}).items() if name is not None}


def _describes(given: Names, detections: Dataset, truth: Dataset, truth_names: Names) -> bool:
    """Whether `given` names the detections' labels, and is not just new titles for shared ids."""
    if not given or detections.classes_are_indexes or _labels_are_names(truth):
        return bool(given)
    labels = set(detections.table.cls.values)
    if not labels <= given.keys() and labels <= truth_names.keys():
        return False
    return not set(given.values()).isdisjoint(truth_names.values())


def _require_names(side: Dataset, names: Names) -> None:
    unnamed = [label for label in side.table.cls.values if label not in names]
    if unnamed and len(rows := side.table.cls.rows_with(unnamed)):
        label = side.table.cls.values[side.table.cls.codes[rows[0]]]
        raise InputError(
            f"{side.table.locate(rows[0])}: class {label!r} has no name among the {len(names)} "
            "given. Check the names file, or give another with --names (class_names)."
        )


def _needs_names(numbered: Dataset, other: Dataset) -> InputError:
    return InputError(
        f"{numbered.name} numbers its classes, and which class of {other.name} each number means "
        "cannot be known. Give their names, in order, with --names (class_names)."
    )


def _by_name(truth: Dataset, detections: Dataset, names: Names, own: Names) -> list[Any]:
    labels = detections.table.cls.values
    if not names:
        if _labels_are_names(detections) or truth.classes_are_indexes:
            _refuse_digit_strings(truth, detections)
            raise _needs_names(truth, detections)
        return labels
    if not detections.classes or detections.classes_are_indexes:
        _require_names(detections, own)
    by_name = {unicodedata.normalize("NFC", name): id_ for id_, name in names.items()}

    def find(label: Any) -> Any:
        name = own.get(label)
        if name is None or names.get(label) == name:  # an id tells classes of one name apart
            return label if name else None
        return by_name.get(unicodedata.normalize("NFC", name))

    translated = [find(label) for label in labels]
    if labels and not any(id_ is not None for id_ in translated):
        _refuse_digit_strings(truth, detections)
        if truth.classes or truth.classes_are_indexes:
            raise InputError(
                f"no class of {detections.name} ({reprlib.repr(list(own.values()))}) is a class of "
                f"{truth.name} ({reprlib.repr(list(names.values()))})."
            )
    if truth.classes_are_indexes or truth.classes:
        return translated
    # With no class list, a class that only the detections have is just one without positives.
    return [
        label if id_ is None and isinstance(label, str) else id_
        for label, id_ in zip(labels, translated, strict=True)
    ]


def _refuse_digit_strings(truth: Dataset, detections: Dataset) -> None:
    """Raises for "1" against 1."""
    known = {*truth.table.cls.values, *(truth.classes or ())}
    strangers = [label for label in detections.table.cls.values if label not in known]
    checks.unlisted_classes(detections.table, strangers, known, "detections")


def _by_id(truth: Dataset, detections: Dataset, names: Names) -> list[Any]:
    labels = detections.table.cls.values
    if not labels or _labels_are_names(detections):
        return labels
    if _labels_are_names(truth):
        _refuse_digit_strings(truth, detections)
        raise _needs_names(detections, truth)
    if detections.classes_are_indexes and _own_names(truth) and not truth.classes_are_indexes:
        raise _needs_names(detections, truth)
    if truth.classes_are_indexes and truth.relative and not detections.images:
        # Ultralytics' predictions.json counts classes from 0 or from 1, depending on its version.
        count = len(names) or max(truth.table.cls.values) + 1
        if 0 not in labels and max(labels) != count:
            raise InputError(
                f"cannot tell whether {detections.name} counts classes from 0 or from 1. Name its "
                "category ids with --names (class_names), as a YAML file with 'names: {1: ...}'."
            )
        return labels if 0 in labels else [label - 1 for label in labels]
    return labels
