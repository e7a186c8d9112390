import json
import math
import pickle

import numpy as np
import pytest
import worlds
from hypothesis import given, strategies
from scenes import coco_scene, per_image

import boxscore


def assert_identical(found, expected):
    assert found.to_dict() == expected.to_dict()
    assert np.array_equal(found.curves.precision, expected.curves.precision)


@given(
    worlds.records(),
    worlds.settings,
    strategies.lists(strategies.sampled_from(worlds.IMAGES), min_size=1),
)
def test_a_subset_equals_evaluating_those_images(records, setting, images):
    found = worlds.evaluate(*records, setting).subset(images)
    kept = ([each for each in side if each["image_id"] in images] for side in records)
    expected = worlds.evaluate(*kept, setting, set(images))
    assert_identical(found, expected)
    assert found.errors().to_dict() == expected.errors().to_dict()
    assert found.per_class_at(0.33) == expected.per_class_at(0.33)
    assert np.array_equal(found.confusion_matrix().matrix, expected.confusion_matrix().matrix)


def test_a_subset_has_its_own_parts(reference_data):
    paths = sorted((reference_data / "crowdpose-4").glob("*.json"))
    loaded = [json.loads(path.read_text()) for path in paths]
    truth = next(each for each in loaded if "images" in each)
    detections = next(each for each in loaded if isinstance(each, list))
    whole = boxscore.evaluate(truth, detections, "crowdpose")
    truth["images"] = truth["images"][1:3]
    ids = [each["id"] for each in truth["images"]]
    truth["annotations"] = [each for each in truth["annotations"] if each["image_id"] in ids]
    detections = [each for each in detections if each["image_id"] in ids]
    assert_identical(whole.subset(ids), boxscore.evaluate(truth, detections, "crowdpose"))


def test_a_subset_of_an_evaluators_result():
    truth, detections = per_image(*coco_scene(4, images=8), corners=True)
    evaluator = boxscore.Evaluator()
    evaluator.update(truth=truth, detections=detections)
    found = evaluator.compute().subset(np.array([each["image_id"] for each in truth[:3]]))
    assert_identical(found, boxscore.evaluate(truth[:3], detections[:3]))
    assert [row.images for row in found.slices(lambda image: image["id"]).rows] == [1, 1, 1]


@pytest.fixture
def result():
    fields = [{"sky": "clear", "tags": ["a", "b"]}, {"sky": "<rain>", "tags": ["a"]}, {"odd": {}}]
    boxes = [{"image_id": at, "category_id": 1, "bbox": [0, 0, 9, 9]} for at in range(3)]
    truth = {
        "images": [{"id": at, **each} for at, each in enumerate(fields)],
        "annotations": boxes,
        "categories": [{"id": 1, "name": "cat"}],
    }
    elsewhere = boxes[1] | {"bbox": [50, 50, 9, 9], "score": 0.5}
    return boxscore.evaluate(truth, [boxes[0] | {"score": 0.9}, elsewhere], "voc12")


def test_the_three_ways_to_slice(result):
    def maps(by):
        return {name: each.map for name, each in result.slices(by).items()}

    assert maps("sky") == {"<rain>": 0, "clear": 1}
    assert maps("tags") == {"a": 0.5, "b": 1}
    assert maps(lambda image: "sky" in image) == {False: 0, True: 0.5}
    assert maps({"first": [0], "all": range(3)}) == {"first": 1, "all": result.map}
    assert result.subset([0, 2]).slices("sky").keys() == {"clear"}
    assert pickle.loads(pickle.dumps(result.subset([0, 2]))).map == 0.5
    assert math.isnan(result.subset([]).map)


def test_sizes_are_fields_in_every_format(reference_data):
    folder = reference_data / "voc07-300"
    slices = boxscore.evaluate(folder, folder / "results", "voc07").slices("width")
    files = (folder / "Annotations").glob("*.xml")
    wide = sum("<width>500</width>" in file.read_text() for file in files)
    assert slices[500].to_dict()["images"] == wide


def test_the_table_gives_sizes_and_no_interval_for_a_small_slice(result):
    slices = result.slices("sky")
    expected = {"images": 1, "objects": 1, "ap": 1, "low": None, "high": None}
    assert slices.to_dict()["clear"] == expected
    assert "| clear   |      1 |       1 | 1.0000 |     n/a |      n/a |" in str(slices)
    assert "<td>&lt;rain&gt;</td>" in slices._repr_html_()


@pytest.mark.parametrize(
    ("by", "message"),
    [
        ("skies", "no image has a field 'skies'. The fields are: id, odd, sky, tags"),
        ("odd", "image 2: a dict cannot name a slice"),
        ({"a": [7]}, "there is no image 7"),
        ({"a": 1}, "must be a list"),
        ([0, 1], "not list"),
    ],
)
def test_bad_slices(result, by, message):
    with pytest.raises(boxscore.InputError, match=message):
        result.slices(by)
