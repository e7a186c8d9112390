import csv
import math
import warnings
from collections import Counter

import numpy as np
import plain
import pytest
from hypothesis import given, strategies
from scenes import PYCOCOTOOLS, coco_scene, iou_types, per_image, score, seeds
from sklearn import metrics

import boxscore
from boxscore.analysis import bootstrap

protocols = strategies.sampled_from(["coco", "voc07", "voc12"])

TRUTH = {
    "street": [[0, 0, 10, 10, 0, "cat"], [20, 0, 30, 10, 0, "dog"], [40, 0, 50, 10, 0, "cat"]],
    "sky": [],
}
DETECTIONS = {
    "street": [
        [0, 0, 10, 10, 0.9, "cat"],  # a hit
        [0, 0, 10, 8, 0.8, "cat"],  # the same cat again
        [20, 0, 30, 10, 0.7, "cat"],  # the dog
        [40, 0, 50, 3, 0.6, "cat"],  # 0.3 of the other cat
    ],
    "sky": [[0, 0, 10, 10, 0.5, "dog"]],
}


@pytest.fixture
def result():
    return boxscore.evaluate(TRUTH, DETECTIONS)


def test_the_match_table_by_hand(result):
    table = result.matches()
    assert table["outcome"].tolist() == [
        "true positive",
        *["false positive"] * 4,
        "missed",
        "missed",
    ]
    assert table["reason"].tolist()[1:5] == [
        "duplicate",
        "wrong class",
        "poorly placed",
        "background",
    ]
    assert table["class"].tolist() == ["cat"] * 4 + ["dog", "cat", "dog"]
    assert table["truth"].tolist() == [0, 0, 1, 2, -1, 2, 1]
    assert table["iou"].tolist()[:5] == [1, 0.8, 1, 0.3, 0]
    assert table["precision"].tolist()[:5] == [1, 1 / 2, 1 / 3, 1 / 4, 0]
    assert table.to_pandas()["image"].tolist()[3:5] == ["street", "sky"]
    assert result.matches(iou=0.25)["tp"].tolist()[:4] == [1, 1, 1, 2]


def test_operating_points_by_hand(result):
    assert result.at_score(0.7).overall == (0.7, 1, 2, 2, 1 / 3, 1 / 3, 1 / 3)
    assert result.at_score(0.5).per_class["dog"] == (0.5, 0, 1, 1, 0, 0, 0)
    assert result.best_f1().overall == (0.9, 1, 0, 2, 1, 1 / 3, 0.5)
    assert result.best_f1().per_class["dog"].threshold == math.inf
    assert result.worst_images(score=0) == [("street", 3, 2, 1), ("sky", 1, 0, 0)]
    matrix, labels = result.confusion_matrix(score=0)
    assert labels == ["cat", "dog", "background"]
    assert matrix.tolist() == [[1, 0, 1], [1, 0, 0], [2, 1, 0]]
    curve = result.pr_curve("cat", iou=0.25)
    assert curve.smoothed.tolist() == [1, 0.5, 0.5, 0.5]
    assert curve.ap == result.per_class_at(0.25)["cat"] == pytest.approx((51 + 50 * 0.5) / 101)


@given(seeds, strategies.sampled_from([0, 0.4]), strategies.sampled_from([0.2, 0.5]))
def test_confusion_matrix(seed, least_score, iou):
    random, expected = np.random.default_rng(seed), Counter()

    def rows(count):
        low = random.uniform(0, 12, (count, 2))
        boxes = np.hstack([low, low + random.uniform(8, 16, (count, 2))])
        return np.column_stack(
            [boxes, random.random(count), random.integers(3, size=count)]
        ).tolist()

    truth, detections = ({image: rows(count) for image in range(5)} for count in (5, 9))
    for image in truth:
        found = [(row[:4], row[5], row[4]) for row in detections[image] if row[4] >= least_score]
        expected += plain.confusions([(row[:4], row[5]) for row in truth[image]], found, iou)
    matrix, labels = boxscore.evaluate(truth, detections).confusion_matrix(least_score, iou)
    assert matrix.tolist() == [[expected[real, seen] for seen in labels] for real in labels]


def map_from_tables(result):
    aps = []
    for threshold in result.protocol.iou_thresholds:
        table = result.matches(threshold)
        for name in result.per_class:
            outcomes = table["outcome"][(table["class"] == name) & (table["outcome"] != "ignored")]
            hits = np.cumsum(outcomes[outcomes != "missed"] == "true positive")
            recall = hits / np.count_nonzero(outcomes != "false positive")
            precision = hits / np.arange(1, len(hits) + 1)
            if result.protocol.name == "coco":
                aps.append(
                    np.mean([precision[recall >= r].max(initial=0) for r in np.linspace(0, 1, 101)])
                )
            else:
                aps.append(plain.voc_ap(recall.tolist(), precision.tolist(), result.protocol.name))
    return np.mean(aps)


@given(seeds, protocols, iou_types)
def test_analyses_agree_with_the_match_table(seed, protocol, iou_type):
    result = boxscore.evaluate(
        *coco_scene(seed, iou_type), protocol, iou_type=iou_type, max_detections=4
    )
    assert map_from_tables(result) == pytest.approx(result.map, abs=1e-12)

    table, points, (matrix, labels) = (
        result.matches(),
        result.at_score(0.5),
        result.confusion_matrix(0.5),
    )
    for name, point in points.per_class.items():
        kept = table["outcome"][(table["class"] == name) & (table["score"] >= 0.5)].tolist()
        assert (point.tp, point.fp) == (kept.count("true positive"), kept.count("false positive"))
        at = labels.index(name)
        assert (matrix[at, at], matrix[:, at].sum(), matrix[at].sum()) == (
            point.tp,
            point.tp + point.fp,
            point.tp + point.fn,
        )
    assert matrix.min() == 0
    tried = [
        result.at_score(each).overall.f1 for each in set(table["score"][table["detection"] >= 0])
    ]
    assert result.best_f1().overall.f1 == max(tried)


@pytest.mark.parametrize("protocol", ["coco", "voc07", "voc12"])
def test_ap_from_the_match_table_on_real_data(reference_data, protocol):
    folder = reference_data / "voc07-300"
    result = boxscore.evaluate(folder, folder / "results", protocol)
    assert map_from_tables(result) == pytest.approx(result.map, abs=1e-12)


def test_cocoeval_hands_over_its_result():
    expected = score(PYCOCOTOOLS, *coco_scene(3))
    result = score(boxscore, *coco_scene(3)).to_result()
    assert map_from_tables(result) == pytest.approx(expected.stats[0], abs=1e-12)


@given(seeds, strategies.sampled_from([0, 0.3, 0.5, 1]), strategies.sampled_from([7, 100]))
def test_nms(seed, threshold, most):
    truth, detections = per_image(*coco_scene(seed, images=2, most=most), corners=True)
    thinned = []
    for each in detections:
        columns = each["boxes"], each["scores"], each["labels"]
        kept = plain.nms(*columns, threshold)
        assert boxscore.nms(*columns, threshold).tolist() == kept
        kept = sorted(at for at in kept if each["scores"][at] >= 0.3)
        thinned.append(each | {key: each[key][kept] for key in ("boxes", "scores", "labels")})
    found = boxscore.evaluate(truth, detections, min_score=0.3, nms_iou=threshold)
    assert found.stats == boxscore.evaluate(truth, thinned).stats


@given(seeds, protocols)
def test_a_weighted_resample_equals_repeating_the_images(seed, protocol):
    truth, detections = per_image(*coco_scene(seed, images=6), ids=False, corners=True)
    weights = np.random.default_rng(seed).integers(0, 4, (1, 6))
    result = boxscore.evaluate(truth, detections, protocol)
    (found,) = bootstrap.weighted_average_precisions(result._matches, result.protocol, weights, 2)
    repeated = (
        [side[at] for at in np.repeat(range(6), weights[0])] for side in (truth, detections)
    )
    defined = {name: ap for name, ap in zip(result.classes, found, strict=True) if not np.isnan(ap)}
    assert defined == pytest.approx(boxscore.evaluate(*repeated, protocol).per_class, abs=1e-12)


def test_intervals():
    truth, results = coco_scene(6, images=150)
    good = boxscore.evaluate(truth, results)
    worse = boxscore.evaluate(truth, results[: len(results) // 2])
    interval = good.confidence_interval(resamples=200)
    assert interval.low < good.map < interval.high
    assert (
        interval
        == good.confidence_interval(resamples=200)
        != good.confidence_interval(resamples=200, seed=1)
    )
    difference = boxscore.compare(good, worse, resamples=200)
    assert 0 < difference.low < difference.value == good.map - worse.map
    assert list(difference.per_class) == list(good.per_class)
    assert boxscore.compare(good, good, resamples=20)[:3] == (0, 0, 0)
    truth["annotations"] = [each for each in truth["annotations"] if each["id"] != 1]
    with pytest.raises(boxscore.InputError, match="different ground truth"):
        boxscore.compare(good, boxscore.evaluate(truth, results))


@given(seeds, strategies.integers(2, 6), strategies.sampled_from([None, 255, -1]))
def test_pixel_metrics(seed, count, ignore_index):
    random = np.random.default_rng(seed)
    labels = [*range(count - 1), *([] if ignore_index is None else [ignore_index])]
    truth = [random.choice(labels, random.integers(3, 9, 2)) for _ in range(3)]
    predicted = [random.integers(0, count, each.shape) for each in truth]
    found = boxscore.pixel_metrics(truth, iter(predicted), count, ignore_index)

    true, guessed = (np.concatenate(side, axis=None) for side in (truth, predicted))
    pairs = true[true != ignore_index], guessed[true != ignore_index]
    assert (found.confusion_matrix == metrics.confusion_matrix(*pairs, labels=range(count))).all()
    precision, recall, *_ = metrics.precision_recall_fscore_support(
        *pairs, average=None, labels=range(count), zero_division=np.nan
    )
    np.testing.assert_allclose([found.precision, found.recall], [precision, recall])
    assert found.mean_iou == pytest.approx(metrics.jaccard_score(*pairs, average="macro"))


def test_bad_label_maps():
    with pytest.raises(boxscore.InputError, match=r"truth map 0: label 255 .* ignore_index"):
        boxscore.pixel_metrics(np.array([[255]]), np.array([[0]]), 3)
    with pytest.raises(boxscore.InputError, match="shape"):
        boxscore.pixel_metrics(np.zeros((2, 3)), np.zeros((3, 2)), 3)


@pytest.mark.parametrize("count", [1, 3, 60])
def test_names_stay_text(tmp_path, count):
    names = ["=cmd()<script>$x^$", "_hidden|猫", *(f"class {at}" for at in range(count))][:count]
    truth = {
        "@image": [[20 * at, 0, 20 * at + 9, 9, 1 - at / 99, name] for at, name in enumerate(names)]
    }
    result = boxscore.evaluate(truth, truth)
    plot = result.plot
    for figure in (plot.pr_curves(), plot.per_class_ap(), plot.f1(), plot.confusion_matrix()):
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing")
            figure.draw_without_rendering()  # "$x^$" is a broken formula, and would raise
    result.matches().to_csv(tmp_path / "matches.csv")
    with (tmp_path / "matches.csv").open(encoding="utf-8", newline="") as file:
        assert list(csv.reader(file))[1][:2] == ["'@image", "'" + names[0]]


def test_drawing_an_image(result):
    figure = result.plot.image("street", np.zeros((12, 55, 3)), score=0.7)
    legend = [text.get_text() for text in figure.axes[0].get_legend().get_texts()]
    assert legend == ["true positive", "false positive", "missed"]
    assert len(figure.axes[0].patches) == 3 + 2
