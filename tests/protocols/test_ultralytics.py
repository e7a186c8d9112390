"""Ultralytics' protocol: worked examples, and answers that Ultralytics gave on real data.

tests/frameworks has the comparison with its own functions.
"""

import pytest

import boxscore

FIRST, SECOND, THIRD = "ultralytics@8.4.36", "ultralytics@8.4.37", "ultralytics@8.4.176"
A, B, FAR = [0, 0, 100, 100], [0, 20, 100, 120], [500, 500, 600, 600]


def stats(protocol, objects, boxes, **truth):
    found = {"boxes": boxes, "labels": [0] * len(boxes), "scores": [0.9, 0.8, 0.7][: len(boxes)]}
    truth |= {"boxes": objects, "labels": [0] * len(objects)}
    return boxscore.evaluate([truth], [found], protocol).stats


@pytest.mark.parametrize("protocol", ["ultralytics", "ultralytics@v7.0", FIRST, SECOND])
def test_a_perfect_detector_loses_the_last_half_trapezoid(protocol):
    assert stats(protocol, [A], [A])["AP"] == pytest.approx(0.995)


def test_the_end_of_the_curve():
    """One of two objects is found, and a false positive then leaves a precision of 1/2."""
    up_to_half = 0.49 + 0.005  # the sample at recall 0.5 belongs to what follows
    assert stats(SECOND, [A, B], [A, FAR])["AP50"] == pytest.approx(up_to_half)
    ramp = 0.5 * 0.005 + 0.5 * 0.5 / 2
    assert stats(FIRST, [A, B], [A, FAR])["AP50"] == pytest.approx(up_to_half + ramp)


def test_only_the_last_era_falls_back_to_a_free_object():
    """A second box on A overlaps B by 2/3."""
    assert stats(SECOND, [A, B], [A, A])["AP50"] == pytest.approx(0.495)
    assert stats(THIRD, [A, B], [A, A])["AP50"] == pytest.approx(0.995)


def test_a_crowd_is_neither_found_nor_an_excuse():
    assert stats(THIRD, [A, FAR], [FAR, A], iscrowd=[0, 1])["AP50"] == pytest.approx(0.995 / 2)


@pytest.mark.parametrize(
    ("protocol", "expected"),
    [
        ("ultralytics", {"AP50": 0.688103, "AP": 0.389851, "P": 0.809900, "R": 0.643267}),
        ("ultralytics@8.4.0", {"AP50": 0.700254, "AP": 0.403630}),
    ],
)
def test_real_data(reference_data, protocol, expected):
    folder = reference_data / "voc07-300"
    found = boxscore.evaluate(folder, folder / "results", protocol).stats
    assert {name: found[name] for name in expected} == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["ultralytics@latest", "coco@2017", "yolo"])
def test_unknown_names(name):
    with pytest.raises(boxscore.InputError, match="protocol"):
        boxscore.get_protocol(name)
