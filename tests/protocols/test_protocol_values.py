"""A Protocol that a user varies, and the options that change one."""

from dataclasses import replace

import numpy as np
import pytest
from drawn import data_sets
from hypothesis import given
from scenes import PYCOCOTOOLS, assert_same, per_image, score, stats_of

import boxscore

A, B = [0, 0, 100, 100], [0, 20, 100, 120]
TRUTH = [{"boxes": [A, B], "labels": [0, 0]}]


def test_one_rule_at_a_time():
    """A second box on A overlaps B by 2/3, which only a rule that falls back can use."""
    twice = [{"boxes": [A, A], "labels": [0, 0], "scores": [0.9, 0.8]}]
    voc = boxscore.get_protocol("voc12", pixel_inclusive=False)
    falling_back = replace(voc, match_rule="best_free")
    assert boxscore.evaluate(TRUTH, twice, voc).map == 0.5
    assert boxscore.evaluate(TRUTH, twice, falling_back).map == 1
    evaluator = boxscore.Evaluator(falling_back)
    evaluator.update(twice, TRUTH)
    assert evaluator.compute().map == 1
    at_two_thirds = replace(falling_back, iou_thresholds=[2 / 3])
    assert boxscore.evaluate(TRUTH, twice, at_two_thirds).map == 1
    assert boxscore.evaluate(TRUTH, twice, replace(at_two_thirds, strictly_above=True)).map == 0.5


@pytest.mark.parametrize(
    "rule",
    [
        {"match_rule": "hungarian"},
        {"iou_type": "circle"},
        {"similarity": "probiou"},
        {"ignored": ("occluded",)},
        {"iou_thresholds": ()},
        {"caps": (0,)},
        {"size_names": ("all",)},
        {"size_ranges": ((9, 1),) * 4},
        {"statistics": ()},
        {"recall_points": 11},
        {"float32": "no"},
        {"epsilon": -1},
        {"interpolation": "ramp", "recall_points": ()},
    ],
    ids=lambda rule: next(iter(rule)),
)
def test_a_rule_with_no_meaning_is_named(rule):
    with pytest.raises(boxscore.InputError, match=next(iter(rule))):
        boxscore.Evaluator(boxscore.Protocol(**rule))


@given(data_sets())
def test_class_agnostic_is_pycocotools_without_categories(data):
    expected = score(PYCOCOTOOLS, *data, useCats=0).stats
    assert_same(expected, stats_of(boxscore.evaluate(*data, class_agnostic=True)))
    evaluator = boxscore.Evaluator(class_agnostic=True, box_format="xywh")
    for objects, found in zip(*per_image(*data), strict=True):
        evaluator.update([found], [objects])
    assert_same(expected, stats_of(evaluator.compute()))


@given(data_sets())
def test_size_ranges_of_ones_own(data):
    sizes = {"tiny": (0, 256), "tall": (256, 1600), "large": (1600, np.inf)}
    expected = score(PYCOCOTOOLS, *data, areaRng=[[0, 1e10], *sizes.values()]).stats
    result = boxscore.evaluate(*data, size_ranges=sizes)
    assert list(result.stats)[3:6] == ["AP_tiny", "AP_tall", "APl"]
    assert_same(expected, stats_of(result))
