"""Readings that are searched for or weighed: any scale, other image ids, and sparse evidence."""

import re
from contextlib import suppress
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import per_image, score
from test_misread import boxes_as, changed, misreadings, refusal, right, street

import boxscore

pytestmark = pytest.mark.filterwarnings("ignore::boxscore.InputWarning")


def times(x, y):
    return lambda record: {"bbox": (np.array(record["bbox"]) * (x, y, x, y)).tolist()}


@pytest.mark.parametrize("scale", [(1 / 3, 1 / 3), (1.37, 1.37), (0.41, 0.83), (7.7, 2)])
def test_the_advised_factors_undo_any_scale(scale):
    clean = street()
    truth, results = changed(*clean, None, times(*scale))
    # Arrays do not tell the images' sizes, so no known resizing can fit.
    advice = refusal(boxscore.evaluate, *per_image(truth, results, corners=True), match="resized")
    factors = [float(Fraction(each)) for each in re.findall(r"by ([\d./]*\d)", advice)]
    assert factors == [3] if scale[0] == 1 / 3 else len(factors) == len(set(scale))
    mended = changed(truth, results, None, times(factors[0], factors[-1]))
    assert boxscore.evaluate(*mended).map == pytest.approx(right(*clean).expected, abs=0.015)


@pytest.mark.parametrize("growth", [(0.6, 0.6), (0.7, 0.7), (1.4, 1.4), (1.6, 1.6), (2, 1)])
def test_boxes_that_are_all_too_tight_or_loose_are_scored(growth):
    def grown(record):
        start, size = np.reshape(record["bbox"], (2, 2))
        return {"bbox": np.ravel([start + size / 2 - size * growth / 2, size * growth]).tolist()}

    sides = changed(*street(images=120), None, grown)
    assert boxscore.evaluate(*sides).map == right(*sides)


def test_corners_in_the_pixels_of_the_models_input():
    sides = changed(*changed(*street(), None, times(1, 640 / 480)), None, boxes_as("xyxy"))
    advice = refusal(boxscore.evaluate, *sides, match="stretched to 640 x 640")
    assert "from corners (x1, y1, x2, y2) to x, y, width, height. Multiply x" in advice


@pytest.mark.parametrize(("height", "padding"), [(486, 13), (500, 6)])
def test_padding_to_a_multiple_of_32(height, padding):
    def padded(record):
        return {"bbox": np.add(record["bbox"], (0, padding, 0, 0)).tolist()}

    truth, results = changed(*street(), None, padded)
    truth["images"] = [each | {"height": height} for each in truth["images"]]
    refusal(boxscore.evaluate, truth, results, match="side of 640 and padded .* multiple of 32")


def test_places_that_are_no_ids():
    truth, results = street()
    truth, _ = changed(truth, [], ids_as(lambda id_: 7 * id_ + 100))
    truth["images"] = [{"id": 7 * each["id"] + 100} for each in truth["images"]]
    with pytest.raises(boxscore.InputError, match="places in its list of images, counted from 0"):
        boxscore.evaluate(truth, results)


def ids_as(function):
    return lambda record: {"image_id": function(record["image_id"])}


@pytest.mark.parametrize(("step", "message"), [(1, "1 too high.*"), (-1, "1 too low.*")])
def test_image_ids_that_are_off_by_one(step, message):
    truth, results = changed(*street(), None, ids_as(lambda id_: id_ + step))
    with pytest.raises(
        boxscore.InputError, match="off by one. If so, " + {1: "subtract", -1: "add"}[step]
    ):
        boxscore.evaluate(truth, results)
    known = [each for each in results if 0 <= each["image_id"] < 40]
    advice = refusal(boxscore.evaluate, truth, known, match=message)
    mend = {"next": 1, "previous": -1}[re.search(r"id of the (\w+) image", advice)[1]]
    assert mend == -step
    refusal(score, boxscore, truth, known, "bbox", match=message)


@pytest.mark.parametrize("order", ["as it lists them", "by file name"])
@pytest.mark.parametrize("first", [0, 1])
def test_image_ids_that_are_places(order, first):
    truth, results = street()
    truth["images"].append({"id": 40, "width": 640, "height": 480})
    ids = np.random.default_rng(0).permutation(41).tolist()
    for image in truth["images"]:
        image["file_name"] = f"a{ids.index(image['id']):02}.jpg"
    if order == "as it lists them":
        truth["images"].sort(key=lambda image: image["file_name"])
    results = changed(truth, results, None, ids_as(lambda id_: ids.index(id_) + first))[1]
    known = [each for each in results if each["image_id"] <= 40]
    refusal(boxscore.evaluate, truth, known, match=f"places.*{order} and counted from {first}")


@pytest.mark.parametrize("seed", range(5))
def test_two_swapped_classes_with_one_large_object_per_image(seed):
    random, ids = np.random.default_rng(seed), np.arange(2)
    world, objects = misreadings.make_world(random, 50, ["portraits"], 2)
    found = misreadings.detect(random, world, objects, 0.7, 0.05, lambda classes: classes)
    sides = misreadings.Writing(False, ids, ids[::-1]).inputs(world, objects, found)
    assert misreadings.refusal(*sides).fix == {"class_map": {0: 1, 1: 0}}


def test_a_model_that_gives_each_image_one_wrong_class_is_scored():
    truth, results = street(range(10), images=6)
    sides = changed(
        truth,
        results,
        lambda each: {"category_id": each["image_id"]},
        lambda each: {"category_id": (3 * each["image_id"] + 5) % 10},
    )
    assert boxscore.evaluate(*sides).map == right(*sides)


def test_a_model_that_merges_classes_is_scored():
    sides = changed(*street(), None, lambda each: {"category_id": min(each["category_id"], 3)})
    assert boxscore.evaluate(*sides).map == right(*sides)


@settings(max_examples=40)
@given(
    boxes=st.lists(
        st.tuples(*[st.sampled_from([0, 0.5, 10, 20, 1e30])] * 4), min_size=1, max_size=4
    ),
    labels=st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 4)), min_size=3, max_size=24),
    factor=st.sampled_from([1, 1, 0, -1, 2.7, 1e-3, np.nan]),
    images=st.integers(1, 12),
)
def test_odd_input_is_scored_or_refused(boxes, labels, factor, images):
    corners = np.resize(boxes, (len(labels), 4)).astype(float)
    corners[:, 2:] += corners[:, :2]
    (classes, found), truth, detections = np.transpose(labels), [], []
    for at in range(images):
        moved = corners * (1 + at) + 50 * np.arange(len(labels))[:, None] * (at % 2)
        truth.append({"boxes": moved, "labels": classes})
        detections.append({"boxes": moved * factor, "labels": found, "scores": np.ones(len(found))})
    with suppress(boxscore.InputError):
        assert not boxscore.evaluate(truth, detections).map > 1
