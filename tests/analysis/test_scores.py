"""Analyses of scores: thresholds, calibration, LRP and suspect labels."""

import math

import numpy as np
import pytest
import worlds
from hypothesis import given, strategies

import boxscore

TRUTH = {"a": [[20 * at, 0, 20 * at + 10, 10, 0, name] for at, name in enumerate("xxxyz")]}
DETECTIONS = {
    "a": [
        [0, 0, 10, 9, 0.9, "x"],  # IoU 0.9
        [0, 50, 10, 60, 0.8, "x"],  # nothing
        [20, 0, 30, 8, 0.7, "x"],  # IoU 0.8
        [20, 50, 30, 60, 0.4, "x"],  # nothing
        [60, 0, 70, 6, 0.6, "y"],  # IoU 0.6
    ]
}


@pytest.fixture
def result():
    return boxscore.evaluate(TRUTH, DETECTIONS)


def test_macro_averages(result):
    assert result.at_score(0.5).macro == pytest.approx([(2 / 3 + 1 + 0) / 3] * 3)
    assert result.at_score(0.85).macro == pytest.approx((1 / 3, 1 / 9, 1 / 6))
    assert result.best_f1().macro.f1 == pytest.approx((2 / 3 + 1 + 0) / 3)


@given(
    worlds.records(),
    strategies.sampled_from(["precision", "recall"]),
    strategies.sampled_from([0.2, 0.5, 1]),
)
def test_the_threshold_for_a_wanted_ratio_is_the_best_of_all(records, measure, wanted):
    result = worlds.evaluate(*records)
    points = [result.at_score(score).overall for score in {each["score"] for each in records[1]}]
    good = [each for each in points if getattr(each, measure) >= wanted]
    found = result.threshold_for(**{measure: wanted}).overall
    if good:
        assert found == max(good, key=lambda p: (p.tp * (measure == "precision"), p.threshold))
    else:
        assert math.isnan(found.threshold)


@pytest.mark.parametrize("wanted", [{}, {"precision": 0.5, "recall": 0.5}, {"recall": 90}])
def test_bad_wanted_ratios(result, wanted):
    with pytest.raises(boxscore.InputError, match="recall"):
        result.threshold_for(**wanted)


def test_lrp_by_hand(result):
    # For x, LRP at 0.9, 0.8, 0.7 and 0.4 is 2.2 / 3, 3.2 / 4, 2.6 / 4 and 3.6 / 5.
    lrp = result.lrp()
    assert lrp.per_class["x"] == pytest.approx((0.65, 0.15, 1 / 3, 1 / 3, 0.7))
    assert lrp.per_class["y"] == pytest.approx((0.8, 0.4, 0, 0, 0.6))
    assert lrp.per_class["z"] == pytest.approx((1, math.nan, math.nan, 1, math.nan), nan_ok=True)
    assert lrp.value == pytest.approx((0.65 + 0.8 + 1) / 3)
    assert lrp.location == pytest.approx((0.15 + 0.4) / 2)
    assert lrp.thresholds["x"] == 0.7


def test_calibration_by_hand(result):
    found = result.calibration(score=0.3, bins=2)
    assert found.bins == [(0, 0.5, 1, 0.4, 0), (0.5, 1, 4, pytest.approx(0.75), 0.75)]
    assert found.d_ece == pytest.approx(0.4 / 5)
    # For x, the upper bin claims 2.4 and its IoUs add up to 1.7. y claims exactly its IoU.
    assert found.la_ece == pytest.approx(((0.7 + 0.4) / 4 + 0) / 2)
    assert "scores of 0.3 or more" in str(found)
    assert math.isnan(result.calibration(score=0.95).d_ece)
    line = result.plot.calibration(bins=2).axes[0].lines[-1]
    assert line.get_xydata() == pytest.approx(np.array([[0.4, 0], [0.75, 0.75]]))


@pytest.mark.parametrize("count", [-1, 2.5])
def test_bad_counts(result, count):
    for call in (result.suspect_labels, result.errors().confused_pairs):
        with pytest.raises(boxscore.InputError, match="count must be 0 or more"):
            call(count)


def test_calibration_refuses_logits():
    with pytest.raises(boxscore.InputError, match="from 0 to 1, but one is 7"):
        boxscore.evaluate(TRUTH, {"a": [[0, 0, 10, 9, 7, "x"]]}).calibration()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(("score", "bins"), [(0.3, 10), (0, 25)])
def test_calibration_equals_netcal(reference_data, score, bins):
    metrics = pytest.importorskip("netcal.metrics")
    folder = reference_data / "voc07-300"
    result = boxscore.evaluate(folder, folder / "results", "voc07")
    table = result.matches()
    counted = (table["score"] >= score) & (table["outcome"] != "ignored")
    scores, right = table["score"][counted], table["outcome"][counted] == "true positive"
    expected = metrics.ECE(bins, detection=True).measure(scores, right.astype(int))
    assert result.calibration(score, bins=bins).d_ece == pytest.approx(expected, abs=1e-12)


def test_an_evaluators_result_has_what_needs_no_geometry():
    evaluator = boxscore.Evaluator()
    boxes = np.array([[0, 0, 10, 10], [50, 50, 60, 60]])
    evaluator.update(
        truth=[{"boxes": boxes[:1], "labels": [1]}],
        detections=[{"boxes": boxes, "labels": [1, 1], "scores": [0.95, 0.45]}],
    )
    result = evaluator.compute()
    assert (result.calibration().d_ece, result.calibration().la_ece) == (pytest.approx(0.25), None)
    assert result.threshold_for(precision=1).overall.threshold == 0.95
    for analysis in (result.errors, result.lrp, result.suspect_labels):
        with pytest.raises(boxscore.InputError, match="needs the geometry"):
            analysis()


@pytest.mark.parametrize("setting", worlds.SETTINGS, ids=" ".join)
def test_each_kind_of_suspect(setting):
    def record(image, cls, x, **more):
        return {"image_id": image, "category_id": cls, "bbox": (x, 0, 30, 30), **more}

    objects = [record(3, 1, 0), record(3, 2, 100), record(5, 1, 0), record(5, 1, 0)]
    detections = [
        record(3, 1, 0, score=0.99),
        record(3, 1, 1, score=0.98),  # the model's duplicate, which is no fault of the labels
        record(3, 1, 100, score=0.9),
        record(3, 3, 100, score=0.3),
        record(5, 1, 0, score=0.9),
        record(8, 2, 0, score=0.8),
        record(8, 3, 1, score=0.7),
        record(8, 2, 100, score=0.1),
    ]
    suspects = worlds.evaluate(objects, detections, setting).suspect_labels()
    assert [(each.kind, each.image) for each in suspects] == [
        ("duplicated", 5),
        ("mislabelled", 3),
        ("missing", 8),
    ]
    twice, wrong, missing = suspects
    assert {twice.truth.row, twice.twin.row} == {2, 3}
    assert (wrong.truth.row, wrong.detection.row, missing.detection.row) == (1, 2, 5)
    assert "labelled 2, but 1 is detected with score 0.90" in wrong.evidence
    assert missing.detection.box == pytest.approx((0, 0, 30, 30), abs=1.5)


@given(worlds.records(), worlds.settings)
def test_a_model_that_repeats_the_labels_contradicts_none(records, setting):
    objects = [each | {"iscrowd": 0} for each in records[0]]
    result = worlds.evaluate(objects, [each | {"score": 0.9} for each in objects], setting)
    assert {each.kind for each in result.suspect_labels()} <= {"duplicated"}
