"""Other readings of class labels, judged on the detections that lie on an object."""

import math
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine.misread import COCO_IDS
from boxscore.engine.misread.evidence import FEWEST_HITS, Finding, as_given, spelt, trust_in
from boxscore.engine.misread.odds import Odds, Pairs, one_to_one
from boxscore.engine.misread.sample import MOST_IMAGES, Sample, draw
from boxscore.engine.scene import Scene
from boxscore.engine.tables import Array, in_order

_SURE_ODDS = 5.5
"""A logarithm. It holds from 50 images up. Fewer are often a trial run, and must show more."""
_STRAY_ODDS = 6.0
"""For a reading that places labels which are no class at all, as mere confusion never gives."""


class _Reading(NamedTuple):
    classes: Mapping[Any, Any]
    """From label to class."""
    claim: str
    remedy: str = ""
    name: str = ""
    """What `class_map` calls it."""
    learnt: bool = False
    """Whether it was made from the evidence itself, and is no known convention."""


class _Trial(NamedTuple):
    reading: _Reading
    odds: float
    outside: int
    """How many confident detections it leaves with no class."""
    is_plain: bool = False


def _lying(sample: Sample, trust: Array) -> dict[int, int]:
    """The row of one detection per object: a confident one of its class, or else the most trusted.

    A detection lies on the object that it overlaps most. It tells nothing if an object of another
    class is about as close.
    """
    classes, found, met = sample.truth.classes, sample.detections, as_given(sample)(0)
    closest: dict[int, tuple[int, float]] = {}
    merits, is_confident = trust.tolist(), sample.is_confident().tolist()
    order = np.lexsort((-met.ious, met.detections))
    for at, row, iou in zip(*(each[order].tolist() for each in met), strict=True):
        best, most = closest.setdefault(row, (at, iou))
        if classes[at] != classes[best] and iou > most - 0.1:
            merits[row] = 0
    chosen: dict[int, int] = {}
    for row, (at, _) in closest.items():
        merits[row] *= 1 + is_confident[row] * (0.2 + (found.classes[row] == classes[at]))
        if merits[row] > (merits[chosen[at]] if at in chosen else 0):
            chosen[at] = row
    return chosen


def _pairs(sample: Sample, lying: Mapping[int, int] | None = None) -> Pairs:
    """Those of the confident detections, unless others are given."""
    lying = _lying(sample, sample.is_confident()) if lying is None else lying
    labels, classes = sample.detections.labels, sample.truth.classes
    return Counter((labels[row], classes[at]) for at, row in lying.items())


def _agreeing(pairs: Pairs, classes: Mapping[Any, Any]) -> int:
    return sum(count for (label, cls), count in pairs.items() if classes.get(label) == cls)


def best_numbering(scene: Scene, numberings: Sequence[Mapping[Any, Any]]) -> int | None:
    """Which {label: class} fits best, for a format with several. None if the boxes cannot tell."""
    sample = draw(scene)
    # With no class as given, no numbering is favoured.
    unpaired = sample.detections._replace(classes=[None] * len(sample.detections.labels))
    pairs = _pairs(sample._replace(detections=unpaired))
    hits = [_agreeing(pairs, each) for each in numberings]
    best = max(range(len(hits)), key=hits.__getitem__)
    for rival in numberings:
        differing = {k: v for k, v in numberings[best].items() if rival.get(k) != v}
        gained = _agreeing(pairs, differing)
        lost = gained - hits[best] + _agreeing(pairs, rival)
        if rival is not numberings[best] and gained <= 2 * lost:
            return None
    return best


def _conventions(pairs: Pairs, listed: Collection[Any]) -> Iterator[_Reading]:
    if not all(type(id_) is int for pair in (*pairs, listed) for id_ in pair):
        return
    ids = sorted(listed)
    shifts: Counter[int] = Counter()
    for (label, cls), count in pairs.items():
        shifts[cls - label] += count
    for shift, _ in shifts.most_common(2):
        yield _Reading(
            {id_ - shift: id_ for id_ in ids},
            f"the class numbers look {abs(shift)} too {'low' if shift > 0 else 'high'}"
            if shift
            else "the class numbers look like the ground truth's already",
            f"Add {shift} to each label" if shift > 0 else f"Subtract {-shift} from each label",
            f"{shift:+}",
        )
    for first in (0, 1):
        places = dict(enumerate(COCO_IDS, first))
        counted = f"COCO's 80 classes counted from {first}"
        yield _Reading(
            places,
            f"the class numbers look like {counted}, and not its ids up to 90",
            name="" if first else "coco80-to-91",
        )
        yield _Reading(
            {id_: place for place, id_ in places.items()},
            f"the class numbers look like COCO's ids up to 90, and not {counted}",
            name="" if first else "coco91-to-80",
        )
        yield _Reading(
            dict(enumerate(ids, first)),
            f"the class numbers look like places in the class list, from {first}, and not its ids",
        )


def _moved(pairs: Pairs, reading: _Reading, given: Mapping[Any, Any]) -> Pairs:
    """The pairs whose label would change its class."""
    classes = reading.classes
    return Counter({pair: n for pair, n in pairs.items() if classes.get(pair[0]) != given[pair[0]]})


def _changes_much(pairs: Pairs, reading: _Reading, given: Mapping[Any, Any]) -> bool:
    """On many images even a slight lead is certain, so it has to be large as well."""
    moved = _moved(pairs, reading, given)
    hits, tries = _agreeing(moved, reading.classes), moved.total()
    if hits < max(2, 3 * _agreeing(moved, given), tries / 4) or tries < pairs.total() / 20:
        return False
    # One class that is taken for another is no reordering, nor a convention if it is a minor one.
    is_one = any(moved[pair] >= 0.95 * hits for pair in reading.classes.items())
    if not reading.learnt:
        return not is_one or tries >= 0.15 * pairs.total()
    return not is_one and hits >= max(6.5, tries / 2) and tries >= 0.3 * pairs.total()


def _stray_odds(sample: Sample, novelty: float) -> float:
    """Without a list of classes, a stray label may be of one that has no object in the sample."""
    sizes = Counter(sample.truth.classes)
    rare = sum(count * novelty < 1.5 for count in sizes.values())
    return min(_STRAY_ODDS, 1 + math.log(sizes.total() * novelty / (rare + 1)))


def _listed(sample: Sample, listed: Collection[Any] | None) -> set[Any]:
    seen = set(sample.truth.classes)
    if listed:  # an unused class 0 is a background or a parent class
        return {id_ for id_ in listed if id_ != 0} | seen
    if all(type(id_) is int for id_ in seen) and max(seen) - min(seen) < 10_000:
        return set(range(min(seen), max(seen) + 1))
    return seen


def misread_classes(
    sample: Sample,
    scene: Scene | None,
    listed: Collection[Any] | None,
    evaluated: Collection[Any] | None,
) -> Finding | None:
    found, plain = sample.detections, _pairs(sample)
    given = dict(zip(found.labels, found.classes, strict=True))
    wrong = plain.total() - _agreeing(plain, given)
    seldom_right = sum(n for (label, _), n in plain.items() if n > 2 * plain[label, given[label]])
    if min(wrong, seldom_right) < max(3, plain.total() / 20):
        return None

    trust, known = trust_in(sample, as_given(sample)), _listed(sample, listed)
    lying, uses = _lying(sample, trust), Counter(sample.confident().detections.labels)
    odds = Odds(sample, lying, trust, known if listed else known | {*given.values()})
    strays = sum(count for label, count in uses.items() if given[label] not in known)
    is_undeclared = any(given[label] not in listed for label, _ in plain) if listed else False

    def weigh(reading: _Reading) -> _Trial:
        if reading.learnt:
            return _Trial(reading, odds.of(None), strays)
        outside = sum(count for label, count in uses.items() if label not in reading.classes)
        moved, lead = _moved(plain, reading, given), odds.of(reading.classes)
        # A few boxes are enough where they all agree, and some label is not even in the list.
        is_unanimous = not outside and _agreeing(plain, reading.classes) == plain.total()
        is_plain = is_undeclared and is_unanimous
        if strays >= 2 and outside <= 0.02 * uses.total():
            lead += _STRAY_ODDS if listed else _stray_odds(sample, odds.novelty)
            # Labels foretell nothing where there is one class, so there the strays decide.
            least = max(0.8 * moved.total(), FEWEST_HITS / odds.novelty)
            is_plain |= min(_agreeing(moved, reading.classes), strays) >= least
        return _Trial(reading, lead, outside, is_plain)

    def matters(reading: _Reading) -> bool:
        moved = _moved(plain, reading, given)
        touched = {id_ for label, cls in moved for id_ in (cls, given[label])}
        is_evaluated = evaluated is None or not touched.isdisjoint(evaluated)
        return is_evaluated and _changes_much(odds.pairs, reading, given)

    learnt = _Reading(odds.learnt, "the classes look to be in another order", learnt=True)
    trials = [weigh(each) for each in (*_conventions(odds.pairs, known), learnt) if matters(each)]
    best = max((each.odds for each in trials), default=0)
    sure = _SURE_ODDS + 1.2 * max(0, math.log(50 / len(sample.keys) / odds.novelty))
    if best < sure and not any(each.is_plain for each in trials):
        return None
    # A convention is exact, and also places the classes that no box shows.
    close = (each for each in trials if each.odds > best - 5)
    chosen = min(close, key=lambda each: (each.outside, each.reading.learnt, -each.odds))
    most = trust[list(lying.values())].max()
    pairs = _pairs(sample, {at: row for at, row in lying.items() if 4 * trust[row] > most})
    return _finding(sample, chosen.reading, pairs, scene, known, is_complete=bool(listed))


def _finding(
    sample: Sample,
    reading: _Reading,
    pairs: Pairs,
    scene: Scene | None,
    known: set[Any],
    *,
    is_complete: bool,
) -> Finding:
    given = dict(zip(sample.detections.labels, sample.detections.classes, strict=True))
    evidence = (
        f"Of {pairs.total():,} confident detections that lie on an object, "
        f"{_agreeing(pairs, given):,} have its class as given and "
        f"{_agreeing(pairs, reading.classes):,} do when read that way."
    )
    labels = set(scene.detections.table.cls.values if scene else given)
    classes: dict[Any, Any] = {k: v for k, v in reading.classes.items() if v in known}
    caveat = ""
    if reading.learnt:
        if scene and len(sample.keys) == MOST_IMAGES:  # the others say more about rare classes
            classes = one_to_one(_pairs(draw(scene, most_images=20_000)))
        unplaced, free = labels - classes.keys(), known - set(classes.values())
        if len(unplaced) == len(free) == 1:
            classes[unplaced.pop()] = free.pop()
        caveat = "The map comes from the boxes alone, so check it against the model's class list."
        caveat += f" It lacks {len(unplaced):,} labels that lie on no object." * bool(unplaced)
    elif scene and is_complete:
        classes |= dict.fromkeys(labels - classes.keys())  # they stand for no class
    else:
        classes = dict(reading.classes)
    fix = {label: classes[label] for label in in_order(classes)}
    remedy = reading.remedy or f"Change each label by the map {spelt(fix)}"
    keywords = {"class_map": reading.name or fix}
    return Finding(sample.detections.name, reading.claim, evidence, remedy, keywords, caveat)
