"""The core's table of ids, against a dict."""

import itertools

import numpy as np
import pytest
from hypothesis import given, strategies

from boxscore.engine.tables import Places, in_order

# Some are equal across types, and some only share a hash: -1 and -2, or 5 and 5 + 2**61 - 1.
small = strategies.integers(-3, 40)
ids = strategies.one_of(
    small,
    small.map(float),
    small.map(np.int64),
    small.map(str),
    small.map(lambda number: number + 2**61 - 1),
    small.map(lambda number: number << 64),
    strategies.sampled_from([None, True, (1, 2)]),
)


@given(strategies.lists(ids, max_size=60), strategies.lists(ids), strategies.lists(ids))
def test_places_are_those_of_a_dict(first, added, wanted):
    places, expected = Places(iter(first)), dict(zip(first, itertools.count()))
    assert [*map(places.add, added)] == [expected.setdefault(id_, len(expected)) for id_ in added]
    assert [*map(repr, places)] == [*map(repr, expected)]
    assert len(places) == len(expected)
    assert places.of(wanted).tolist() == [expected.get(id_, -1) for id_ in wanted]
    assert [id_ in places for id_ in wanted] == [id_ in expected for id_ in wanted]
    assert {id_: places[id_] for id_ in expected} == expected


def test_places_grow():
    places = Places(())
    assert [places.add(7 * number) for number in range(5000)] == [*range(5000)]
    assert places.of([0, 7, 8, 34993]).tolist() == [0, 1, -1, 4999]


def test_an_unknown_or_unhashable_id_raises_as_in_a_dict():
    with pytest.raises(KeyError, match=r"\(1, 2\)"):
        Places([1])[1, 2]
    with pytest.raises(TypeError, match="unhashable"):
        Places([[1]])


@pytest.mark.parametrize("last", [-5, 2**63, 0.5, True, np.int64(3)])
def test_many_ids_are_sorted_and_keep_their_types(last):
    given = [*range(400, 2, -2), last]
    assert [*map(repr, in_order(given))] == [*map(repr, sorted(given))]
