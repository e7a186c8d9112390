"""Answers at the edges, where a plain formula would mislead."""

import json
import math

import numpy as np
import pytest
import worlds
from hypothesis import given, settings

import boxscore


@pytest.fixture(scope="module")
def only_cats():
    """Every cat is found, one dog of two, and no fox or owl."""
    names = "cat", "dog", "dog", "fox", "owl"
    truth = [[20 * at, 0, 20 * at + 10, 10, 0, name] for at, name in enumerate(names)]
    found = [[0, 0, 10, 10, 0.9, "cat"], [20, 0, 30, 10, 0.4, "dog"]]
    return boxscore.evaluate({"street": truth}, {"street": found}, "voc12")


def test_classes_that_are_never_found_have_their_own_cost(only_cats):
    errors = only_cats.errors()
    assert errors.gains["missed"] == pytest.approx(0.5 / 4)
    assert (errors.unfound, errors.unfound_cost) == ({"fox": 1, "owl": 1}, 2 / 4)
    assert "| classes never found |     2 |           0.5000 |" in str(errors)
    assert json.loads(json.dumps(errors.to_dict()))["unfound"] == {"fox": 1, "owl": 1}


def test_the_report_ranks_them_among_the_costs(only_cats, tmp_path):
    only_cats.write_report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.index("Classes never found") < page.index("costs 0.500") < page.index("costs 0.125")


def test_objects_found_under_another_name_are_not_missed():
    dogs = [[20 * at, 0, 20 * at + 9, 9, 0, "dog"] for at in range(1, 5)]
    errors = boxscore.evaluate(
        {"street": [[0, 0, 9, 9, 0, "cat"], *dogs]},
        {"street": [[0, 0, 9, 9, 0.9, "cat"], [20, 0, 29, 9, 0.8, "cat"]]},
    ).errors()
    assert (errors.unfound, errors.unfound_cost) == ({"dog": 3 / 4}, 3 / 4 / 2)


def test_a_class_whose_draws_are_all_the_same_has_no_interval():
    truth = [{"boxes": [[0, 0, 9, 9]] * 3, "labels": [1, 2, 3]}] * 20
    found = [
        {"boxes": [[0, 0, 9, 9], [0, 0, 9, 5 + at % 5]], "labels": [1, 2], "scores": [0.9, 0.5]}
        for at in range(20)
    ]
    perfect, mixed, unfound = (
        boxscore.evaluate(truth, found).confidence_interval().per_class.values()
    )
    assert math.isnan(perfect.low) and math.isnan(unfound.high) and mixed.low < mixed.high


def test_any_recall_is_reached_at_the_highest_threshold(only_cats):
    assert only_cats.threshold_for(recall=0).overall.threshold == 0.9
    assert only_cats.threshold_for(precision=0).overall.threshold == 0.4


@pytest.mark.parametrize(("level", "least"), [(0.9, 10), (0.95, 20), (0.99, 100)])
def test_too_few_resamples_give_no_interval(level, least):
    truth = [{"boxes": [[0, 0, 10, 10]], "labels": [1]}] * 30
    found = [
        {"boxes": [[0, 0, 10, 5 + at % 6]], "labels": [1], "scores": [0.5]} for at in range(30)
    ]
    result = boxscore.evaluate(truth, found)
    assert math.isnan(result.confidence_interval(level, least - 1).low)
    assert result.confidence_interval(level, least).low < result.map


@settings(max_examples=60)
@given(worlds.records(), worlds.settings)
def test_la_ece_uses_the_overlaps_of_the_match_table(records, setting):
    result = worlds.evaluate(*records, setting)
    table = result.matches()
    hit = table["outcome"] == "true positive"
    counted = (hit | (table["outcome"] == "false positive")) & (table["score"] >= 0.3)
    gaps = table["score"] - np.where(hit, table["iou"], 0)
    by_class = [gaps[counted & (table["class"] == name)] for name in result.per_class]
    means = [abs(each.mean()) for each in by_class if len(each)]
    expected = np.mean(means) if means else math.nan
    assert result.calibration(0.3, bins=1).la_ece == pytest.approx(expected, nan_ok=True)
