"""Ultralytics' protocol: worked examples, and answers that Ultralytics gave on real data.

tests/frameworks has the comparison with its own functions.
"""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import boxscore

FIRST, SECOND, THIRD = "ultralytics@8.4.36", "ultralytics@8.4.37", "ultralytics@8.4.176"
A, B, FAR = [0, 0, 100, 100], [0, 20, 100, 120], [500, 500, 600, 600]


def stats(protocol, objects, boxes, **truth):
    found = {"boxes": boxes, "labels": [0] * len(boxes), "scores": [0.9, 0.8, 0.7][: len(boxes)]}
    truth |= {"boxes": objects, "labels": [0] * len(objects)}
    return boxscore.evaluate([truth], [found], protocol).stats


@pytest.mark.parametrize("protocol", ["ultralytics@v7.0", FIRST, SECOND, "ultralytics@8.4.190"])
def test_a_perfect_detector_loses_the_last_half_trapezoid(protocol):
    assert stats(protocol, [A], [A])["AP"] == pytest.approx(0.995)


def test_the_end_of_the_curve():
    """One of two objects is found, and a false positive then leaves a precision of 1/2."""
    up_to_half = 0.49 + 0.005  # the sample at recall 0.5 belongs to what follows
    assert stats(SECOND, [A, B], [A, FAR])["AP50"] == pytest.approx(up_to_half)
    ramp = 0.5 * 0.005 + 0.5 * 0.5 / 2
    assert stats(FIRST, [A, B], [A, FAR])["AP50"] == pytest.approx(up_to_half + ramp)


@pytest.mark.parametrize("protocol", ["ultralytics", "ultralytics@8.4.255", "ultralytics@8.4.260"])
def test_the_newest_versions_average_101_steps(protocol):
    assert stats(protocol, [A], [A])["AP"] == 1
    assert stats(protocol, [A, B], [A, FAR])["AP50"] == pytest.approx(51 / 101)


def test_rotated_labels_become_their_smallest_rectangles():
    """A corner of a square is cut away. Half of the whole square is found."""
    truth = [{"boxes": [[0, 0, 100, 0, 100, 100, 0, 90]], "labels": [0]}]
    found = [{"boxes": [[50, 25, 100, 50, 0]], "labels": [0], "scores": [1]}]
    result = boxscore.evaluate(truth, found, "ultralytics", iou_type="obb")
    assert result.matches(iou=0.1)["iou"][0] == pytest.approx(0.5)


@pytest.mark.parametrize(("version", "expected"), [("8.4.257", 51 / 101 / 2), ("8.4.277", 1)])
def test_a_pose_with_no_visible_point(version, expected):
    """The better detection is of that pose: a miss and a false positive, or later neither."""
    poses = [[[50, 50, 2]], [[550, 550, 0]]]
    truth = [{"boxes": [A, FAR], "keypoints": poses, "labels": [0, 0]}]
    found = [{"keypoints": poses, "labels": [0, 0], "scores": [0.5, 0.9]}]
    result = boxscore.evaluate(truth, found, f"ultralytics@{version}", iou_type="keypoints")
    assert result.map == pytest.approx(expected)


@pytest.mark.parametrize(
    ("version", "iou_type", "known"),
    [
        ("8.4.191", "bbox", "8.4.190"),
        ("8.4.254", "keypoints", "8.4.255"),
        ("8.4.258", "keypoints", "8.4.277"),
    ],
)
def test_a_version_whose_rules_are_not_known_is_refused(version, iou_type, known):
    image = [{"boxes": [A], "keypoints": [[[50, 50, 2]]], "labels": [0], "scores": [1]}]
    with pytest.raises(boxscore.InputError, match=f"'ultralytics@{known}'"):
        boxscore.evaluate(image, image, f"ultralytics@{version}", iou_type=iou_type)


def test_the_third_era_falls_back_to_a_free_object():
    """A second box on A overlaps B by 2/3."""
    assert stats(SECOND, [A, B], [A, A])["AP50"] == pytest.approx(0.495)
    assert stats(THIRD, [A, B], [A, A])["AP50"] == pytest.approx(0.995)


def test_a_crowd_is_neither_found_nor_an_excuse():
    assert stats(THIRD, [A, FAR], [FAR, A], iscrowd=[0, 1])["AP50"] == pytest.approx(0.995 / 2)


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("ultralytics@8.4.190", {"AP50": 0.688103, "AP": 0.389851, "P": 0.809900, "R": 0.643267}),
        ("ultralytics@8.4.0", {"AP50": 0.700254, "AP": 0.403630}),
    ],
)
def test_real_data(reference_data, protocol, expected):
    folder = reference_data / "voc07-300"
    found = boxscore.evaluate(folder, folder / "results", protocol).stats
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["ultralytics@latest", "ultralytics@8.4", "coco@2017", "yolo"])
def test_unknown_names(name):
    with pytest.raises(boxscore.InputError, match="protocol"):
        boxscore.get_protocol(name)


GRID = np.linspace(0, 1, 1000)
SCORES = st.floats(-0.5, 1.5).map(lambda score: round(score, 6)) | st.sampled_from(
    GRID[::111].tolist()
)


@given(st.lists(st.tuples(st.integers(0, 2), SCORES, st.booleans()), min_size=1, max_size=30))
def test_precision_and_recall_are_those_of_sorted_curves(rows):
    """Each detection has an object of its own, which it meets or misses."""
    labels, scores, is_hit = map(np.array, zip(*rows, strict=True))
    boxes = np.arange(len(rows))[:, None] * [40, 0, 40, 0] + [0, 0, 10, 10]
    found = boxes + np.outer(~is_hit, [0, 50, 0, 50])
    result = boxscore.evaluate(
        [{"boxes": boxes, "labels": labels}],
        [{"boxes": found, "labels": labels, "scores": scores}],
        "ultralytics",
        as_given=True,
    )

    precision, recall = np.zeros((2, len(set(labels)), len(GRID)))
    for at, label in enumerate(sorted(set(labels))):
        order = np.argsort(-scores[labels == label], kind="stable")
        hits, falling = is_hit[labels == label][order].cumsum(), -scores[labels == label][order]
        recall[at] = np.interp(-GRID, falling, hits / len(hits), left=0)
        precision[at] = np.interp(-GRID, falling, hits / np.arange(1, len(hits) + 1), left=1)
    f1 = (2 * precision * recall / (precision + recall + 1e-16)).mean(axis=0)
    smoothed = np.convolve(np.pad(f1, 50, mode="edge"), np.ones(101) / 101, "valid")
    # Where the curve is flat at its top, rounding may pick any of those scores.
    best = smoothed > smoothed.max() - 1e-12
    points = np.c_[precision.mean(axis=0), recall.mean(axis=0)][best]
    assert np.abs(points - [result.stats["P"], result.stats["R"]]).max(axis=1).min() < 1e-9
