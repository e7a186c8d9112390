"""Classes pair up by name where both sides have names, else by number.

Some inputs allow several pairings. They are all listed, for the boxes to choose among.
"""

import itertools
import reprlib
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from boxscore.engine import checks
from boxscore.engine.pairing.class_map import COCO_INDEXES, ClassMap, mapped_classes
from boxscore.engine.tables import Array, Dataset, Places, absent_from, in_order
from boxscore.errors import InputError

Names = Mapping[Any, str]


class UnpairedClassesError(InputError):
    """Nothing says which class of one side is which of the other."""


class ClassPairing(NamedTuple):
    ids: list[Any]
    names: dict[Any, str]
    truth_lookup: Array
    detection_lookup: Array
    notices: Sequence[checks.Notice] = ()


def classes_by_id(truth: Dataset, detections: Dataset, ids: list[Any]) -> ClassPairing:
    """These classes, in this order. Rows of any other are left out."""
    positions, mine, theirs = Places(ids), truth.table.cls, detections.table.cls
    return ClassPairing(ids, {}, positions.of(mine.values), positions.of(theirs.values))


def pair_classes(
    truth: Dataset,
    detections: Dataset,
    given: Names,
    class_map: ClassMap | None = None,
    *,
    numbering_varies: bool = False,
) -> list[ClassPairing]:
    """The possible pairings, the likeliest first. `given` names classes that have no names."""
    used = {*truth.table.cls.values, *detections.table.cls.values}
    listed = given or truth.classes or detections.classes or truth.classes_are_indexes
    if not listed and class_map is None and set(map(type, used)) <= {int}:
        # As in a training loop: bare numbers, with no list that one could be missing from.
        return [classes_by_id(truth, detections, sorted(used))]

    pairings, refusals = [], []
    for names, own in itertools.product(_namings(truth, given), _namings(detections, given)):
        try:
            pairings += _Sides(truth, detections, names, own).pairings(class_map, numbering_varies)
        except InputError as refusal:
            refusals.append(refusal)
    if not pairings:
        raise refusals[0]
    return pairings


def _labels_are_names(side: Dataset) -> bool:
    labels = side.table.cls.values
    return bool(labels) and all(isinstance(label, str) for label in labels)


def _own_names(side: Dataset) -> dict[Any, str]:
    if _labels_are_names(side) and not side.classes:
        return {label: label for label in side.table.cls.values}
    return {id_: name for id_, name in (side.classes or {}).items() if name is not None}


def _namings(side: Dataset, given: Names) -> list[Names]:
    own = _own_names(side)
    if own and given and given != own and side.names_may_be_stale:
        # The same names in another order are more likely meant for the other side.
        return [own, given] if set(own.values()) == set(given.values()) else [given, own]
    return [own or given]


class _Sides(NamedTuple):
    """Both inputs, under one choice of names for each."""

    truth: Dataset
    detections: Dataset
    names: Names
    own: Names

    def pairings(self, class_map: ClassMap | None, numbering_varies: bool) -> list[ClassPairing]:
        truth, names = self.truth, self.names
        declared = list(truth.classes or ())
        if truth.classes_are_indexes and names:
            _require_names(truth, truth.table.cls.values, names)
            declared = list(names)
        mapped = mapped_classes(class_map, self.detections, self.own, truth, declared, names)
        labels = absent_from(mapped, self.detections.table.cls.values)
        options = list(self._translations(labels, declared, numbering_varies))
        whole = [each for each in options if set(each) <= set(declared)]
        dropped = {label for label, id_ in mapped.items() if id_ is None}
        return [
            self._pairing(declared, dict(zip(labels, each, strict=True)) | mapped, dropped)
            for each in whole or options
        ]

    def _translations(
        self, labels: list[Any], declared: list[Any], numbering_varies: bool
    ) -> Iterator[list[Any]]:
        """Each way to turn the labels into classes of the ground truth."""
        truth, detections, names, own = self
        known = {*truth.table.cls.values, *declared}
        are_names = _labels_are_names(detections)
        if not labels or not known or (are_names and set(labels) <= known):
            yield labels
            return
        places: list[list[Any]] = []
        if numbering_varies and set(map(type, labels)) == {int}:
            places = _numberings(labels, len(own) or len(declared))
        if own and (own is not names or places):
            yield from self._named_translations(labels, places, known)
        elif _labels_are_names(truth):
            _refuse_digit_strings(truth, detections)
            raise _needs_names(detections, truth)
        elif truth.classes_are_indexes:
            yield from places or [labels]
        elif detections.classes_are_indexes and _own_names(truth):
            raise _needs_names(detections, truth)
        else:
            yield labels
            in_place = dict(enumerate(in_order(declared)))
            yield from ([in_place.get(place) for place in each] for each in places if declared)

    def _named_translations(
        self, labels: list[Any], places: list[list[Any]], known: set[Any]
    ) -> Iterator[list[Any]]:
        truth, detections, names, own = self
        if not names:
            if _labels_are_names(detections) or truth.classes_are_indexes:
                _refuse_digit_strings(truth, detections)
                raise _needs_names(truth, detections)
            yield labels
            return
        # Results with no class list may carry the ground truth's ids, whatever names were given.
        is_bare = not detections.classes and not detections.classes_are_indexes
        may_share_ids = is_bare and not truth.classes_are_indexes and set(labels) <= known
        keys = places if places and 0 in own else [labels]
        named = [each for each in keys if set(each) <= own.keys()]
        if not named and not may_share_ids:
            if not detections.classes or detections.classes_are_indexes:
                _require_names(detections, labels, own)
            named = keys
        by_name = {_spelling(name): id_ for id_, name in names.items()}
        if by_name.keys().isdisjoint(map(_spelling, own.values())):
            self._refuse_strange_names()

        def find(key: Any) -> Any:
            if (name := own.get(key)) is None or names.get(key) == name:
                return None if name is None else key  # an id tells classes of one name apart
            # With no class list, a class that only the detections have just has no positives.
            is_open = not truth.classes and (isinstance(key, str) or _labels_are_names(truth))
            return by_name.get(_spelling(name), name if is_open else None)

        yield from ([find(key) for key in each] for each in named)
        if may_share_ids:
            yield labels

    def _refuse_strange_names(self) -> None:
        truth, detections, names, own = self
        _refuse_digit_strings(truth, detections)
        if truth.classes or truth.classes_are_indexes:
            raise UnpairedClassesError(
                f"no class of {detections.name} ({reprlib.repr(list(own.values()))}) is a class of "
                f"{truth.name} ({reprlib.repr(list(names.values()))}). Say which is which with "
                "--class-map (class_map)."
            )

    def _pairing(
        self, declared: list[Any], translation: Mapping[Any, Any], dropped: set[Any]
    ) -> ClassPairing:
        truth, found = self.truth.table, self.detections.table
        same = _one_spelling({id_ for id_ in (*declared, *truth.cls.values) if type(id_) is str})
        translation = {label: same.get(id_, id_) for label, id_ in translation.items()}
        mine = [same.get(id_, id_) for id_ in truth.cls.values]
        theirs = [translation[label] for label in found.cls.values]
        used = {*mine, *(() if self.truth.classes_are_indexes else theirs)} - {None}
        ids = in_order({same.get(id_, id_) for id_ in declared} or used)
        positions = Places(ids)
        unknown = [k for k, id_ in translation.items() if id_ not in positions and k not in dropped]
        by_id = not self.own and theirs == found.cls.values
        notices = checks.unlisted_classes(truth, absent_from(positions, mine), ids, "truth")
        notices += checks.unlisted_classes(found, unknown, ids if by_id else (), "detections")
        notices += _mistyped(self.truth, set(same.values()), set(theirs))
        return ClassPairing(
            ids, dict(self.names), positions.of(mine), positions.of(theirs), notices
        )


def _numberings(labels: list[int], class_count: int) -> list[list[Any]]:
    """Each label's place in the model's list of classes.

    Ultralytics' predictions.json counts from 1, or from 0 in older versions, or by COCO's ids.
    """
    found: list[list[Any]] = [[label - 1 for label in labels]] * (min(labels) > 0) + [labels]
    if class_count in (0, len(COCO_INDEXES)) and set(labels) <= COCO_INDEXES.keys():
        found.append([COCO_INDEXES[label] for label in labels])
    return [each for at, each in enumerate(found) if each not in found[:at]]


def _spelling(name: str) -> str:
    """The same for names that look the same, whatever their accents and spaces are made of."""
    return " ".join(unicodedata.normalize("NFC", name).split())


def _one_spelling(names: set[str]) -> dict[Any, str]:
    """For each name, the one that stands for all those that look like it."""
    spellings = {name: _spelling(name) for name in sorted(names)}
    chosen = {plain: plain if plain in spellings else name for name, plain in spellings.items()}
    return {name: chosen[plain] for name, plain in spellings.items()}


def _mistyped(truth: Dataset, names: set[str], detected: set[Any]) -> list[checks.Notice]:
    """Two names that differ only in case, width or a last stop, of which one is never detected."""
    plain = {name: unicodedata.normalize("NFKC", name).casefold().rstrip(".") for name in names}
    usual = {plain[name]: name for name in sorted(names & detected) if len(plain[name]) > 1}
    return [
        checks.Notice(
            "mistyped class",
            0,
            f"{truth.name} has both {usual[plain[name]]!r} and {name!r}, which count as two "
            "classes. If they are one, spell them alike.",
        )
        for name in sorted(names - detected)
        if plain[name] in usual
    ]


def _require_names(side: Dataset, labels: Sequence[Any], names: Names) -> None:
    if (unnamed := absent_from(names, labels)) and len(rows := side.table.cls.rows_with(unnamed)):
        label = side.table.cls.values[side.table.cls.codes[rows[0]]]
        raise InputError(
            f"{side.table.locate(rows[0])}: class {label!r} has no name among the {len(names)} "
            "given. Check the names file, or give another with --names (class_names)."
        )


def _needs_names(numbered: Dataset, other: Dataset) -> InputError:
    return UnpairedClassesError(
        f"{numbered.name} numbers its classes, and which class of {other.name} each number means "
        "cannot be known. Give their names, in order, with --names (class_names)."
    )


def _refuse_digit_strings(truth: Dataset, detections: Dataset) -> None:
    """Raises for "1" against 1."""
    known = {*truth.table.cls.values, *(truth.classes or ())}
    if not truth.classes_are_indexes and not detections.classes_are_indexes:
        strangers = absent_from(known, detections.table.cls.values)
        checks.unlisted_classes(detections.table, strangers, known, "detections")
