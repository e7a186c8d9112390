"""What a result and a comparison show, in Python and on the command line."""

import json
import math
import tracemalloc

import pytest
from scenes import PYCOCOTOOLS, coco_scene, score

import boxscore
from boxscore.cli import main

CAT, DOG = [0, 0, 10, 10, 0.9, "cat"], [20, 0, 30, 10, 0.8, "<b>$dog$"]


def test_flat():
    result = boxscore.evaluate({"a": [CAT, DOG]}, {"a": [CAT]}, "voc12")
    expected = {"val/AP": 0.5, "val/AP50": 0.5, "val/AR": 0.5}
    assert result.flat("val", per_class=False) == expected
    assert result.flat("val/") == expected | {"val/AP/cat": 1, "val/AP/<b>$dog$": 0}
    assert {type(each) for each in result.flat().values()} == {float}
    assert "<tr><td>AP50</td><td>0.5000</td></tr>" in result._repr_html_()
    assert "&lt;b&gt;<span>$</span>dog" in result.lrp()._repr_html_()


def test_a_statistic_by_class():
    truth, detections = coco_scene(6, images=20)
    recall = score(PYCOCOTOOLS, truth, detections).eval["recall"][:, :, 0, 0].mean(axis=0)
    found = boxscore.evaluate(truth, detections).by_class("AR1")
    assert list(found.values()) == pytest.approx(recall.tolist())
    header, rows = boxscore.evaluate({"a": [CAT, DOG]}, {"a": [CAT]}, "ultralytics").class_table()
    assert header[-2:] == ["P", "R"]
    assert {row[0]: row[-2:] for row in rows} == {"cat": [1, 1], "<b>$dog$": [0, 0]}


def test_compare_names_what_changed_most():
    truth = {f"image {at}": [CAT, DOG] for at in range(4)}
    worse = truth | {"image 1": [CAT], "image 2": [CAT, [50, 0, 60, 10, 0.85, DOG[-1]]]}
    found = boxscore.compare(*(boxscore.evaluate(truth, each) for each in (truth, worse)))
    assert list(found.changed_classes) == [DOG[-1]]
    assert found.changed_images == [("image 2", 0, 2), ("image 1", 0, 1)]
    assert found.to_dict()["changed_images"][0]["errors_b"] == 2
    assert "image 2" in str(found)


def test_a_class_with_under_five_objects_has_no_interval():
    truth = {at: [CAT] + [DOG] * (at < 4) + [[*DOG[:5], "owl"]] * (at < 5) for at in range(200)}
    result = boxscore.evaluate(truth, {at: truth[at] for at in range(0, 200, 2)}, "voc12")
    for found in (result.confidence_interval(resamples=100), boxscore.compare(result, result)):
        withheld = [name for name, each in found.per_class.items() if math.isnan(each.low)]
        assert withheld == [DOG[-1]]


def test_the_interval_allows_for_the_bias_of_lone_objects():
    # Each class has one object, and one false positive that outranks its hit half of the time.
    # So a set this small has AP 3/4. With many such images, hits and false positives mix evenly,
    # precision is 1/2 throughout, and the true AP is 1/2.
    truth = {at: [[0, 0, 10, 10, 0, at]] for at in range(20)}
    found = {at: [[0, 0, 10, 10, 0.5, at], [50, 0, 60, 10, at % 2, at]] for at in range(20)}
    interval = boxscore.evaluate(truth, found, "voc12").confidence_interval()
    assert interval.low < 0.5 and interval.value == 0.75


def test_listed_classes_that_are_empty_cost_no_memory():
    truth, detections = coco_scene(6, images=20)
    few = boxscore.evaluate(truth, detections)
    truth["categories"] += [{"id": id_} for id_ in range(10, 100_000)]
    many = boxscore.evaluate(truth, detections)
    tracemalloc.start()
    try:
        assert many.errors().gains == pytest.approx(few.errors().gains)
        assert many.confusion_matrix().labels == few.confusion_matrix().labels
        assert (many.confusion_matrix().matrix == few.confusion_matrix().matrix).all()
        assert many.best_f1() == few.best_f1()
        assert str(many.confidence_interval()) == str(few.confidence_interval())
        assert tracemalloc.get_traced_memory()[1] < 60e6
    finally:
        tracemalloc.stop()


def test_errors_and_slices_on_the_command_line(write, capsys):
    truth, detections = coco_scene(3, images=6)
    for at, image in enumerate(truth["images"]):
        image["camera"] = "left" if at < 2 else "right"
    files = str(write("gt.json", truth)), str(write("dt.json", detections))
    assert main(["eval", *files, "--errors", "--slice-by", "camera", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    left = score(PYCOCOTOOLS, truth, detections, imgIds=[e["id"] for e in truth["images"][:2]])
    assert (found["slices"]["left"]["images"], found["slices"]["left"]["ap"]) == (2, left.stats[0])
    assert found["errors"]["ap"] == pytest.approx(found["stats"]["AP50"])
    assert main(["eval", *files, "--errors", "--slice-by", "camera"]) == 0
    printed = capsys.readouterr().out
    assert "| background" in printed and "| right" in printed
    assert main(["eval", *files, "--slice-by", "lens"]) == 1
    assert "no image has a field 'lens'" in capsys.readouterr().err
