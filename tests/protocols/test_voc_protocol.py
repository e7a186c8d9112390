import numpy as np
import plain
import pytest
from drawn import data_sets
from hypothesis import given, strategies
from scenes import per_image

import boxscore

protocols = strategies.sampled_from(["voc07", "voc12"])


def rows_of(records, last):
    def corners(x, y, width, height):
        return [x, y, x + width, y + height]

    return [
        (each["image_id"], each["category_id"], corners(*each["bbox"]), each[last])
        for each in records
    ]


@given(data_sets(most=12), protocols, strategies.sampled_from([0.5, 0.25, 0.75]))
def test_against_the_plain_reference(data, protocol, threshold):
    truth, results = data
    objects, detections = rows_of(truth["annotations"], "iscrowd"), rows_of(results, "score")

    # COCO files give widths, so there is no +1, and ties keep the order of the file.
    found = boxscore.evaluate(truth, results, protocol, iou_thresholds=threshold)
    expected = plain.voc(objects, detections, protocol, threshold, extra=0)
    assert found.per_class == pytest.approx(
        {f"class {k}": ap for k, ap in expected.items()}, abs=1e-12
    )
    assert found.map == pytest.approx(np.mean(list(expected.values())), abs=1e-12)

    found = boxscore.evaluate(
        *per_image(truth, results, corners=True), protocol, iou_thresholds=threshold
    )
    expected = plain.voc(objects, sorted(detections, key=lambda each: each[0]), protocol, threshold)
    assert found.per_class == pytest.approx(expected, abs=1e-12)


@given(data_sets(), protocols, strategies.booleans())
def test_rows_by_image_keep_their_order_on_ties(data, protocol, as_arrays):
    truth, results = data
    truth["annotations"] = [each | {"iscrowd": 0} for each in truth["annotations"]]
    objects, detections = rows_of(truth["annotations"], "iscrowd"), rows_of(results, "score")
    sides = {each["id"]: [] for each in truth["images"]}, {}
    for side, rows in zip(sides, (objects, detections), strict=True):
        for image, label, box, last in rows:
            side.setdefault(image, []).append([*box, last, label])
    detections.sort(key=lambda each: list(sides[1]).index(each[0]))
    if as_arrays:
        sides = [{image: np.array(rows) for image, rows in side.items()} for side in sides]
    expected = plain.voc(objects, detections, protocol)
    assert boxscore.evaluate(*sides, protocol).per_class == pytest.approx(expected, abs=1e-12)


def test_a_detection_never_falls_back_to_its_second_best():
    # Both detections lie on the first object, and overlap the second by 80 / 120.
    truth = {0: [[0, 0, 10, 10, 0, "cat"], [2, 0, 12, 10, 0, "cat"]]}
    detections = {0: [[0, 0, 10, 10, 0.9, "cat"], [0, 0, 10, 10, 0.8, "cat"]]}
    assert boxscore.evaluate(truth, detections, "voc12").per_class == {"cat": 0.5}
    assert boxscore.evaluate(truth, detections, "voc07").map == pytest.approx(6 / 11)
    assert boxscore.evaluate(truth, detections, "coco").stats["AP50"] == pytest.approx(1)


def test_the_ground_truth_decides_on_the_extra_pixel():
    # 10 x 5 of 10 x 10 pixels is exactly 0.5 with the +1; without it, 9 x 4 of 9 x 9 is less.
    truth, detections = {0: [[1, 1, 10, 10, 0, 0]]}, {0: [[1, 1, 10, 5, 1, 0]]}
    assert boxscore.evaluate(truth, detections, "voc12").map == 1
    assert boxscore.evaluate(truth, detections, "voc12", pixel_inclusive=False).map == 0
    widths = {0: [[1, 1, 9, 9, 0, 0]]}
    assert boxscore.evaluate(widths, detections, "voc12", truth_box_format="xywh").map == 0
    relative, apart = {0: [[0.1, 0.1, 0.2, 0.2, 0, 0]]}, {0: [[0.2, 0.2, 0.3, 0.3, 1, 0]]}
    assert boxscore.evaluate(relative, apart, "voc12").map == 0


def test_voc07_recall_points_are_multiples_of_a_tenth_in_floating_point():
    # Recall stops at 3 / 5 = 0.6, which is below 6 * 0.1, so only 6 of the 11 points count.
    boxes = [[20 * k, 0, 20 * k + 10, 10, 1, 0] for k in range(5)]
    assert boxscore.evaluate({0: boxes}, {0: boxes[:3]}, "voc07").map == pytest.approx(6 / 11)


def test_difficult_objects_and_classes_without_detections():
    boxes = [[0, 0, 9, 9], [20, 0, 29, 9], [40, 0, 49, 9]]
    truth = [{"boxes": boxes, "labels": [0, 1, 2], "difficult": [0, 0, 1]}]
    detections = [{"boxes": [boxes[0], boxes[2]], "labels": [0, 2], "scores": [1, 1]}]
    names = ["found", "missed", "hard"]
    assert boxscore.evaluate(truth, detections, "voc12", class_names=names).per_class == {
        "found": 1,
        "missed": 0,
    }
    assert boxscore.evaluate(truth, detections, class_names=names).per_class[
        "hard"
    ] == pytest.approx(1)
