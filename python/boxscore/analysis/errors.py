"""The six types of error, and the AP that each costs: TIDE (Bolya et al., ECCV 2020)."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.analysis.counts import count_rows, positives
from boxscore.analysis.examples import Item, corners, items
from boxscore.analysis.scored import Scored
from boxscore.analysis.tabular import Grid, Tabular, for_json
from boxscore.arguments import choice, score_threshold, whole_number
from boxscore.engine.matches import Matches, Positions
from boxscore.engine.rules import AP
from boxscore.engine.scene import Partners
from boxscore.engine.summary import Summary
from boxscore.engine.tables import Array
from boxscore.text_table import format_value

TYPES = ("class", "location", "both", "duplicate", "background", "missed")
"""The first five are the core's reasons, counted from 1."""

# What a row is. A mendable error is the one that would find its object once fixed.
_IGNORED, _CLASS, _LOCATION, *_, _MISSED, _RIGHT, _MENDABLE_CLASS, _MENDABLE_LOCATION = range(10)


class ClassErrors(NamedTuple):
    counts: dict[str, int]
    """A false positive counts under its detected class, and a missed object under its own."""
    gains: dict[str, float]


class Example(NamedTuple):
    image: Any
    detection: Item | None
    """None for a missed object."""
    truth: Item | None
    """The object that shows the error. None for a detection on the background."""
    iou: float | None


class ConfusedPair(NamedTuple):
    true_cls: Any
    cls: Any
    errors: int


@dataclass(eq=False, repr=False)
class Errors(Tabular):
    iou: float
    ap: float
    """mAP at `iou`, from which the gains start."""
    counts: dict[str, int]
    gains: dict[str, float]
    """The rise in `ap` if that type alone were fixed."""
    per_class: dict[Any, ClassErrors]
    unfound: dict[Any, float]
    """The share of missed objects in each class that has some, and no true positive."""
    unfound_cost: float
    """Those shares' part of the mean. No gain shows it: without those objects, AP is still 0."""
    _scored: Scored
    _partners: Partners
    _missed: Array

    def examples(
        self, kind: str, count: int = 10, cls: Any = None, true_cls: Any = None
    ) -> list[Example]:
        """The most confident errors of one type, or the largest missed objects.

        `cls` keeps those counted under one class, and `true_cls` those whose object has a class.
        """
        scored, partners, count = self._scored, self._partners, whole_number("count", count)
        scene, reason = scored.scene("errors()"), TYPES.index(choice("kind", kind, TYPES)) + 1
        if reason == _MISSED:
            truth, rows = self._missed, np.full(len(self._missed), -1)
            boxes = corners(scene, scene.truth, truth)
            weights, classes = (boxes[:, 2:] - boxes[:, :2]).prod(axis=1), scene.truth.cls.at(truth)
        else:
            rows = np.flatnonzero(partners.reasons == reason)
            truth, weights = partners.rows[rows], partners.matches.scores[rows]
            classes = scene.detections.cls.at(rows)
        true_classes = np.append(scene.truth.cls.resolve(), np.int32(-1))[truth]
        wanted = np.ones(len(rows), bool)
        for name, positions in ((cls, classes), (true_cls, true_classes)):
            if name is not None:
                wanted &= positions == scored._position(name)
        best = np.flatnonzero(wanted)[np.argsort(-weights[wanted], kind="stable")[:count]]
        examples = []
        for row, found, real in zip(
            rows[best],
            items(scored, scene, scene.detections, rows[best]),
            items(scored, scene, scene.truth, truth[best]),
            strict=True,
        ):
            image = next(each.image for each in (found, real) if each)
            iou = float(partners.overlaps[row]) if found and real else None
            examples.append(Example(image, found, real, iou))
        return examples

    def confused_pairs(self, count: int = 10, score: float = 0.25) -> list[ConfusedPair]:
        """The pairs of classes with the most "class" errors that reach a score."""
        matches, classes = self._partners.matches, self._scored.classes
        confident = matches.scores >= score_threshold("score", score)
        rows = np.flatnonzero((self._partners.reasons == _CLASS) & confident)
        real = matches.truth.cls.at(self._partners.rows[rows]).astype(np.int64)
        found = matches.detections.cls.at(rows)
        pairs, errors = np.unique(real * len(classes) + found, return_counts=True)
        most = np.argsort(-errors, kind="stable")[: whole_number("count", count)]
        real, found = np.divmod(pairs, len(classes))
        return [ConfusedPair(classes[real[at]], classes[found[at]], int(errors[at])) for at in most]

    def to_dict(self) -> dict[str, Any]:
        """In plain JSON types."""
        return {name: for_json(value) for name, value in vars(self).items() if name[0] != "_"}

    def title(self) -> str:
        return f"Errors at IoU {self.iou:.2f}, where AP is {format_value(self.ap)}"

    def _grid(self) -> Grid:
        rows = [(kind, self.counts[kind], self.gains[kind]) for kind in TYPES]
        if self.unfound:
            rows.append(("classes never found", len(self.unfound), self.unfound_cost))
        return ("Error", "Count", "AP gain if fixed"), rows


def find(scored: Scored, iou: float) -> Errors:
    partners = scored._partners(iou, "errors()")
    matches, size = partners.matches, len(scored.classes)
    met = np.flatnonzero((partners.rows >= 0) & (partners.reasons == 0))
    hits = met[matches.outcomes[matches.detections.verdicts[met], 0, 0] == _core.TRUE_POSITIVE]
    unmet = matches.outcome_of(matches.truth) != _core.IGNORED
    unmet[partners.rows[hits]] = False
    mendable = _mendable(partners, unmet)
    unmet[partners.rows[mendable]] = False
    missed = np.flatnonzero(unmet)

    counts = np.column_stack(
        [_false_positives(partners), count_rows(matches.truth.cls, missed, size)]
    )
    before, *fixed = _precisions_when_fixed(scored, iou, partners, hits, mendable, missed)
    counted = ~np.isnan(before)
    # A class left with no objects has no AP to gain, and stays in the mean.
    gains = np.nan_to_num(np.column_stack(fixed) - before[:, None])
    objects, never = positives(matches), count_rows(matches.detections.cls, hits, size) == 0
    unfound = {
        scored.classes[at]: float(counts[at, -1] / objects[at])
        for at in np.flatnonzero(never & (counts[:, -1] > 0))
    }
    in_mean = max(int(counted.sum()), 1)

    def by_type(values: Array) -> dict[str, Any]:
        return dict(zip(TYPES, values.tolist(), strict=True))

    return Errors(
        iou,
        float(before[counted].mean()) if counted.any() else np.nan,
        by_type(counts.sum(axis=0)),
        by_type(gains.sum(axis=0) / in_mean),
        {
            scored.classes[at]: ClassErrors(by_type(counts[at]), by_type(gains[at]))
            for at in np.flatnonzero(counted | counts.any(axis=1))
        },
        unfound,
        sum(unfound.values()) / in_mean,
        scored,
        partners,
        missed,
    )


def _false_positives(partners: Partners) -> Array:
    """Counts, as classes x the first five types."""
    codes, lookup = partners.matches.detections.cls
    cells = np.multiply(codes, len(TYPES), dtype=np.intp)
    cells += partners.reasons
    by_code = np.bincount(cells, minlength=len(lookup) * len(TYPES)).reshape(-1, len(TYPES))
    counts = np.zeros((len(partners.matches.class_ids), len(TYPES) - 1), int)
    np.add.at(counts, lookup[lookup >= 0], by_code[lookup >= 0, 1:])
    return counts


def _mendable(partners: Partners, unmet: Array) -> Array:
    """For each unmet object that class or location errors point at, the most confident of them."""
    rows = np.flatnonzero((partners.reasons == _CLASS) | (partners.reasons == _LOCATION))
    rows = rows.compress(unmet.take(partners.rows.take(rows)))
    rows = rows[np.argsort(-partners.matches.scores[rows], kind="stable")]
    return rows.take(np.unique(partners.rows[rows], return_index=True)[1])


def _outcomes_when_fixed() -> Array:
    """What a row is x (nothing, and then each type) x one threshold."""
    outcomes = np.full((_MENDABLE_LOCATION + 1, len(TYPES) + 1), _core.FALSE_POSITIVE, np.uint8)
    np.fill_diagonal(outcomes, _core.IGNORED)  # fixing an error removes it, unless it is mendable
    outcomes[_IGNORED], outcomes[_RIGHT] = _core.IGNORED, _core.TRUE_POSITIVE
    outcomes[[_MENDABLE_CLASS, _MENDABLE_LOCATION], [_CLASS, _LOCATION]] = _core.TRUE_POSITIVE
    return outcomes[..., None]


def _precisions_when_fixed(
    scored: Scored, iou: float, partners: Partners, hits: Array, mendable: Array, missed: Array
) -> list[Array]:
    """Each class's AP as it is, and then with each type fixed.

    The fixes take the place of size ranges, so that one ranking serves them all.
    """
    matches = partners.matches
    detections = partners.reasons.astype(np.int32)
    detections[hits] = _RIGHT
    detections[mendable] += _MENDABLE_CLASS - _CLASS
    truth = np.where(matches.outcome_of(matches.truth) == _core.IGNORED, _IGNORED, _RIGHT)
    truth[missed] = _MISSED
    in_place = replace(
        matches,
        truth=matches.truth._replace(verdicts=truth.astype(np.int32)),
        detections=matches.detections._replace(verdicts=detections),
        outcomes=_outcomes_when_fixed(),
    )
    codes, lookup = matches.detections.cls
    true_codes, true_lookup = matches.truth.cls
    codes = codes.copy()
    codes[mendable] = len(lookup) + true_codes[partners.rows[mendable]]
    relabelled = in_place.detections._replace(cls=Positions(codes, np.append(lookup, true_lookup)))

    names = ("nothing", *TYPES)
    protocol = replace(scored.protocol.at(iou), size_names=names)

    def precisions(fixed: Matches, wanted: list[str]) -> dict[str, Any]:
        statistics = [AP._replace(size=name) for name in wanted]
        summary = Summary.of_matches(protocol, fixed, statistics, scored._threads)
        return {each.size: summary.by_class(each) for each in statistics}

    found = precisions(in_place, [name for name in names if name != "class"])
    found |= precisions(replace(in_place, detections=relabelled), ["class"])
    return [found[name][0] for name in names]
