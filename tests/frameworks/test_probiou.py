"""Probiou of single pairs, against Ultralytics' own functions."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import boxscore

metrics = pytest.importorskip("ultralytics.utils.metrics")
ops = pytest.importorskip("ultralytics.utils.ops")

LEAST = 0.001
rectangles = st.tuples(*[st.floats(0, 60)] * 2, *[st.floats(2, 80)] * 2, st.floats(-4, 4))
dents = st.lists(st.floats(-0.2, 0.2), min_size=8, max_size=8)


def probiou(label, found):
    common = {"image_id": 1, "category_id": 1}
    truth = {"annotations": [common | label], "images": [{"id": 1}], "categories": [{"id": 1}]}
    results = [common | {"rbox": found, "score": 1}]
    result = boxscore.evaluate(truth, results, "ultralytics@8.4.190", iou_type="obb")
    return result.matches(iou=LEAST)["iou"][0]


def assert_close(found, label, detection):
    expected = metrics.batch_probiou(np.array([label]), np.array([detection])).item()
    assert found == pytest.approx(expected, abs=1e-4) or (found == 0 and expected < LEAST + 1e-4)


@given(rectangles, rectangles)
def test_rectangles(label, found):
    assert_close(probiou({"rbox": label}, found), label, found)
    assert_close(probiou({"rbox": label}, label), label, label)


@given(rectangles, dents, rectangles)
def test_a_label_becomes_its_smallest_rectangle(box, dent, found):
    corners = ops.xywhr2xyxyxyxy(np.array([box])) + np.reshape(dent, (4, 2)) * min(box[2:4])
    points = corners[0] @ [1, 1j]
    turned = [points * abs(side) / side for side in points - np.roll(points, 1)]
    least, second = sorted(np.ptp(each.real) * np.ptp(each.imag) for each in turned)[:2]
    assume(second > least * 1.0001)  # or rounding decides which rectangle OpenCV takes
    assert_close(
        probiou({"poly": corners[0].tolist()}, found), ops.xyxyxyxy2xywhr(corners)[0], found
    )
