"""The odds that labels stand for other classes, against those that the model is just confused.

Each explanation says how well a detection's label foretells the class of the object under it, and
they are weighed by Bayes' rule. A likelihood is a logarithm, and is 0 for labels that tell nothing.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import numpy as np

from boxscore.engine.misread.evidence import novelty
from boxscore.engine.misread.sample import Sample
from boxscore.engine.tables import Array, Places, in_order

Pairs = Counter[tuple[Any, Any]]
"""How many detections with each label lie on an object of each class."""

# An explanation has a prior; the share of detections whose label is no mere guess; the share of
# those whose label stands for another class; and the share of labels that have no other class.
_EXPLANATIONS = np.array(
    [
        # The labels are misread: all of them, or only some.
        (0.55, 0.97, 1, 0),
        (0.2, 0.8, 1, 0),
        (0.04, 0.97, 0.9, 0),
        (0.05, 0.95, 1, 0.5),
        # The model takes classes for their neighbours in the list, which are often alike.
        (0.02, 0.97, 0.45, 0),
        (0.008, 1, 0.65, 0),
        (0.003, 0.8, 0.65, 0),
        # It takes classes for any others: all of them at times, or some of them often.
        (0.01, 0.95, 0.4, 0),
        (0.002, 0.95, 0.6, 0),
        (0.002, 0.5, 0.7, 0),
        (0.01, 0.9, 0.5, 0.5),
        (0.01, 0.95, 0.8, 0.8),
        # It guesses: always, or less and less.
        (0.02, 0, 0, 0),
        (0.04, 0.2, 0, 0),
        (0.1, 0.5, 0, 0),
        (0.7, 0.9, 0, 0),
    ]
)
_MISREAD, _NEIGHBOURS, _OTHERS = slice(4), slice(4, 7), slice(7, None)
_PRIOR, _SKILL, _RATE, _SPARED = _EXPLANATIONS.T


def _codes(values: Iterable[Any]) -> Array:
    """Numbers in order of first appearance."""
    known: dict[Any, int] = {}
    return np.array([known.setdefault(each, len(known)) for each in values])


def _sums(terms: Array, groups: Array) -> Array:
    return np.stack([np.bincount(groups, column) for column in terms.T], axis=1)


def one_to_one(pairs: Pairs) -> dict[Any, Any]:
    """Each label takes the class that it lies on most, and no class is taken twice."""
    classes: dict[Any, Any] = {}
    taken = set()
    for (label, cls), _ in pairs.most_common():
        if label not in classes and cls not in taken:
            classes[label] = cls
            taken.add(cls)
    return classes


class Odds:
    """From the row of the detection on each object, and the trust in each row."""

    def __init__(
        self, sample: Sample, lying: Mapping[int, int], trust: Array, known: Collection[Any]
    ) -> None:
        found, rows, trust = sample.detections, list(lying.values()), trust[list(lying.values())]
        given = dict(zip(found.labels, found.classes, strict=True))
        each = [(found.labels[row], sample.truth.classes[at]) for at, row in lying.items()]
        labels, classes = zip(*each, strict=True)
        by_pair, by_label, by_class = _codes(each), _codes(labels), _codes(classes)
        counts = np.bincount(by_pair, trust).tolist()
        self.pairs: Pairs = Counter(dict(zip(dict.fromkeys(each), counts, strict=True)))
        """Each detection counts by the trust in it."""
        self.learnt, self.novelty = one_to_one(self.pairs), novelty(sample, np.array(list(lying)))

        # A model often makes one mistake throughout an image, so there a class counts once.
        by_image = _codes(zip(found.images()[rows].tolist(), classes, strict=True))
        weight = self.novelty / np.bincount(by_image)[by_image]
        sizes = np.bincount(by_class, weight * trust) + 0.3
        luck = sizes[by_class, None] / sizes.sum()

        def likelihood(chance: Array) -> Array:
            lift = _SKILL * trust[:, None] * (chance / luck - 1)
            return np.asarray(weight[:, None] * np.log1p(lift.clip(-0.999)))

        # A label is spared, or else has another class. If that is the class of one of its pairs,
        # the pair's gain is added to the likelihood of having missed.
        is_right = np.array([[given[label] == cls] for label, cls in each])
        own = is_right * (1 - _RATE)
        self._spared = _sums(likelihood(is_right), by_label)
        self._missed = _sums(likelihood(own), by_label)
        self._gains = _sums(likelihood(own + _RATE) - likelihood(own), by_pair)
        # In another order, no label keeps a class that a different one has.
        owners = {cls: label for label, cls in self.learnt.items()}
        is_taken = [owners.get(given[label], label) != label for label in labels]
        self._spared[by_label[is_taken], _MISREAD] = -np.inf

        firsts = np.unique(by_pair, return_index=True)[1]
        self._labels = by_label[firsts]
        self._any_order = self._likelihoods(self._gain_of_any_order(luck[firsts, 0]))
        neighbours = self._likelihoods(self._gain_of_neighbours(given, known))
        self._honest = np.logaddexp.reduce([*neighbours[_NEIGHBOURS], *self._any_order[_OTHERS]])

    def of(self, classes: Mapping[Any, Any] | None) -> float:
        """Their logarithm, for this {label: class} or for any other order."""
        likelihoods = self._any_order
        if classes is not None:
            hits = np.array([[classes.get(label) == cls] for label, cls in self.pairs])
            likelihoods = self._likelihoods(_sums(self._gains * hits, self._labels))
        return float(np.logaddexp.reduce(likelihoods[_MISREAD]) - self._honest)

    def _likelihoods(self, gains: Array) -> Array:
        """Of each explanation, with its prior, given each label's gain."""
        spared, moved = np.log(_SPARED) + self._spared, np.log(1 - _SPARED) + self._missed + gains
        return np.asarray(np.log(_PRIOR) + np.logaddexp(spared, moved).sum(axis=0))

    def _gain_of_any_order(self, luck: Array) -> Array:
        """A label's class is drawn by luck, from those that no commoner label plainly has."""
        places, chances, left = Places(self.pairs), np.zeros((len(luck), 1)), 1.0
        for pair in self.learnt.items():
            chances[places[pair]] = min(luck[places[pair]] / left, 1)
            # Any label has the class of its first object, so only a second one makes that plain.
            left -= luck[places[pair]] * min(max(self.pairs[pair] * self.novelty - 0.5, 0) / 1.5, 1)
        gains = np.logaddexp(np.log1p(-chances), np.log(chances) + self._gains)
        return _sums(gains, self._labels)

    def _gain_of_neighbours(self, given: Mapping[Any, Any], known: Collection[Any]) -> Array:
        """A label's class is the better of the two beside its own."""
        places, gains = Places(in_order(known)), np.zeros_like(self._missed)
        own = places.of([given[label] for label, _ in self.pairs])
        steps = np.where(own < 0, np.nan, own - places.of([cls for _, cls in self.pairs]))
        is_near = np.isin(abs(steps), (1, len(places) - 1))
        np.maximum.at(gains, self._labels, self._gains * is_near[:, None])
        return gains
