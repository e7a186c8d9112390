"""Other readings of class labels, judged on the detections that lie on an object."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine.misread.evidence import (
    FEWEST_HITS,
    SURE,
    Finding,
    Meetings,
    as_given,
    novelty,
    spelt,
    surprise,
)
from boxscore.engine.misread.sample import Sample, draw
from boxscore.engine.scene import Scene
from boxscore.engine.tables import in_order

# COCO numbers its 80 classes up to 90, with these gaps.
_GAPS = (12, 26, 29, 30, 45, 66, 68, 69, 71, 83)
COCO_IDS = tuple(id_ for id_ in range(1, 91) if id_ not in _GAPS)

Pairs = Counter[tuple[Any, Any]]
"""How many detections with each label lie on an object of each class."""


class _Reading(NamedTuple):
    classes: Mapping[Any, Any]
    """From label to class."""
    claim: str
    remedy: str = ""
    name: str = ""
    """What `class_map` calls it."""
    learnt: bool = False
    """Whether it was made from the evidence itself, and is no known convention."""


def _pairs(sample: Sample, met: Meetings, share: float = 1.0) -> Pairs:
    """One detection per object: one of its own class if there is any, and else the best.

    A detection lies on the object that it overlaps most. It tells nothing if an object of another
    class is about as close. Junk meets large objects too, so a `share` under 1 keeps only the
    pairs that score highest and fit best.
    """
    classes, found = sample.truth.classes, sample.detections
    closest: dict[int, tuple[int, float]] = {}
    unclear = set()
    order = np.lexsort((-met.ious, met.detections))
    for at, row, iou in zip(*(each[order].tolist() for each in met), strict=True):
        best, most = closest.setdefault(row, (at, iou))
        if classes[at] != classes[best] and iou > most - 0.1:
            unclear.add(row)
    chosen: dict[int, int] = {}
    for row, (at, _) in closest.items():
        if row not in unclear and (at not in chosen or found.classes[row] == classes[at]):
            chosen[at] = row
    kept = list(chosen.items())
    if share < 1 and kept:
        merits = [(found.scores[row], closest[row][1]) for _, row in kept]
        ranks = np.argsort(np.argsort(np.negative(merits), axis=0), axis=0).sum(axis=1)
        kept = [kept[at] for at in np.argsort(ranks)[: round(share * len(kept))]]
    return Counter((found.labels[row], classes[at]) for at, row in kept)


def _agreeing(pairs: Pairs, classes: Mapping[Any, Any]) -> int:
    return sum(count for (label, cls), count in pairs.items() if classes.get(label) == cls)


def best_numbering(scene: Scene, numberings: Sequence[Mapping[Any, Any]]) -> int | None:
    """Which {label: class} fits best, for a format with several. None if the boxes cannot tell."""
    sample = draw(scene)
    # With no class as given, no numbering is favoured.
    unpaired = sample.detections._replace(classes=[None] * len(sample.detections.labels))
    pairs = _pairs(sample._replace(detections=unpaired), as_given(sample)(0))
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


def _learnt(pairs: Pairs) -> _Reading:
    """Each label takes the class that it lies on most, and no class is taken twice."""
    classes: dict[Any, Any] = {}
    taken = set()
    for (label, cls), _ in pairs.most_common():
        if label not in classes and cls not in taken:
            classes[label] = cls
            taken.add(cls)
    return _Reading(classes, "the classes look to be in another order", learnt=True)


class _Trial:
    """A reading against the input as given, on the detections whose class it would change."""

    def __init__(self, reading: _Reading, pairs: Pairs, given: Mapping[Any, Any]) -> None:
        self.reading, self.all = reading, pairs
        self.moved: Pairs = Counter(
            {pair: n for pair, n in pairs.items() if reading.classes.get(pair[0]) != given[pair[0]]}
        )
        # A learnt reading fits each label's first detection by its making.
        self.free = (
            len({label for label, _ in self.moved} & reading.classes.keys()) * reading.learnt
        )
        self.tries = self.moved.total()
        self.hits = _agreeing(self.moved, reading.classes)
        self.given = _agreeing(self.moved, given)
        self.gain = self.hits - self.free - self.given

    def luck(self) -> float:
        """The rate of hits for labels that have nothing to do with the objects."""
        sizes: Counter[Any] = Counter()
        for (_, cls), count in self.all.items():
            sizes[cls] += count
        classes = self.reading.classes
        hits = sum(count * sizes[classes.get(label)] for (label, _), count in self.moved.items())
        return max(hits / (self.moved.total() * self.all.total()), 0.01)

    def is_overwhelming(self, weight: float, strays: int) -> bool:
        """`strays` counts labels that are no class at all, which mere confusion never gives."""
        learnt, purity = (
            self.reading.learnt,
            (self.hits - self.free) / (self.tries - self.free or 1),
        )
        if self.tries < self.all.total() * (0.3 if learnt else 0.15):
            return False
        hits, given = self.hits * weight, self.given * weight
        informed = weight * surprise(self.hits - self.free, self.tries - self.free, self.luck())
        if not learnt and max(strays, self._leaps()) >= 2 and hits >= 2 * given + 5:
            of_one_class = hits >= FEWEST_HITS and min(self.hits, strays) >= 0.8 * self.tries
            if informed >= SURE / 2 or of_one_class:
                return True
        # A model that mistakes one class for another still gets it right now and then.
        is_minor = learnt and self.tries < self.all.total() / 2
        rate, sure = (0.9, 3.5) if is_minor else (0.7, SURE / 2)
        never_right = hits >= 4 * given and surprise(hits, hits + given, rate) >= sure
        if learnt and max(self._hits_by_pair().values(), default=0) >= 0.95 * self.hits:
            return False  # one class that is taken for another is no reordering
        return never_right and informed >= SURE / 2 and purity >= 0.3

    def explains(self, other: "_Trial") -> bool:
        """Whether this reading has all of the other's hits, but for those that junk may give."""
        mine = self.reading.classes
        lost = [
            count - self.all[label, mine.get(label)]
            for (label, cls), count in other._hits_by_pair().items()
            if mine.get(label) != cls
        ]
        return max(lost, default=0) <= 2 and self.gain >= 0.8 * other.gain

    def _hits_by_pair(self) -> dict[tuple[Any, Any], int]:
        classes = self.reading.classes
        return {pair: n for pair, n in self.moved.items() if classes.get(pair[0]) == pair[1]}

    def _leaps(self) -> int:
        """The hits outside the two commonest shifts. No mistaking of neighbours gives them."""
        shifts: Counter[int] = Counter()
        for (label, cls), count in self._hits_by_pair().items():
            shifts[cls - label] += count
        return shifts.total() - sum(count for _, count in shifts.most_common(2))


def _listed(sample: Sample, listed: Collection[Any] | None) -> set[Any]:
    seen = set(sample.truth.classes)
    if listed:  # an unused class 0 is a background or a parent class
        return {id_ for id_ in listed if id_ != 0} | seen
    if all(type(id_) is int for id_ in seen) and max(seen) - min(seen) < 10_000:
        return set(range(min(seen), max(seen) + 1))
    return seen


def misread_classes(
    sample: Sample,
    met: Meetings,
    scene: Scene | None,
    listed: Collection[Any] | None,
    evaluated: Collection[Any] | None,
    share: float,
) -> Finding | None:
    found, pairs = sample.detections, _pairs(sample, met, share)
    given = dict(zip(found.labels, found.classes, strict=True))
    wrong = pairs.total() - _agreeing(pairs, given)
    seldom_right = sum(n for (label, _), n in pairs.items() if n > 2 * pairs[label, given[label]])
    if min(wrong, seldom_right) < max(3, pairs.total() / 20):
        return None

    uses = Counter(found.labels)

    def outside(trial: _Trial) -> int:
        return sum(count for label, count in uses.items() if label not in trial.reading.classes)

    known = _listed(sample, listed)
    trials = [_Trial(each, pairs, given) for each in (*_conventions(pairs, known), _learnt(pairs))]
    trials.sort(key=lambda each: (-each.gain, outside(each)))
    strays = sum(cls not in known for cls in found.classes)
    is_undeclared = listed and any(given[label] not in listed for label, _ in pairs)
    weight = novelty(sample, met.met())
    for trial in trials:
        if trial.gain < 0.8 * trials[0].gain:
            break
        cures = outside(trial) <= 0.02 * len(found.labels)
        touched = {id_ for label, cls in trial.moved for id_ in (cls, given[label])}
        matters = evaluated is None or not touched.isdisjoint(evaluated)
        # A few boxes are enough where they all agree, and some label is not even in the list.
        is_plain = is_undeclared and not outside(trial) and not trial.reading.learnt
        is_plain = is_plain and trial.hits == pairs.total() and not trial.given and share == 1
        if matters and (is_plain or trial.is_overwhelming(weight, strays * cures)):
            # A convention is exact, and also places the classes that no box shows.
            exact = (each for each in trials if not each.reading.learnt and each.explains(trial))
            best = min(exact, key=outside, default=trial)
            return _finding(sample, best, given, scene, known, is_complete=bool(listed))
    return None


def _finding(
    sample: Sample,
    trial: _Trial,
    given: Mapping[Any, Any],
    scene: Scene | None,
    known: set[Any],
    *,
    is_complete: bool,
) -> Finding:
    reading, pairs = trial.reading, trial.all
    evidence = (
        f"Of {pairs.total():,} confident detections that lie on an object, "
        f"{_agreeing(pairs, given):,} have its class as given and "
        f"{_agreeing(pairs, reading.classes):,} do when read that way."
    )
    labels = set(scene.detections.table.cls.values if scene else given)
    classes: dict[Any, Any] = {k: v for k, v in reading.classes.items() if v in known}
    caveat = ""
    if reading.learnt:
        if scene:  # all the images say more about rare classes
            sample = draw(scene, most_images=20_000)
            classes = dict(_learnt(_pairs(sample, as_given(sample)(0))).classes)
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
