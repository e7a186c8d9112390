"""COCO's numbers, against pycocotools' bit for bit."""

import numpy as np
import pytest
from drawn import data_sets, of_any
from hypothesis import given, settings, strategies
from scenes import (
    PYCOCOTOOLS,
    assert_both_agree,
    assert_same,
    coco_scene,
    numbers_of,
    per_image,
    score,
    seeds,
    stats_of,
)

import boxscore

odd_params = strategies.fixed_dictionaries(
    {},
    optional={
        "iouThrs": strategies.sampled_from(
            [[0.5], [0.0, 1.0], [0.75, 0.3, 0.5], np.arange(1, 38) / 40]
        ).map(np.array),
        "recThrs": strategies.sampled_from([[0.0], [0.3, 1.0], np.linspace(0, 1, 11)]).map(
            np.array
        ),
        "maxDets": strategies.sampled_from([[1, 2, 100], [100, 3, 0], [100, 300, 1000]]),
        "areaRng": strategies.just([[0, 1e10], [0, 256], [256, 256], [200, 9216]]),
        "useCats": strategies.integers(0, 1),
    },
)


@given(of_any("bbox", "segm", "keypoints"))
def test_files_and_memory_give_pycocotools_arrays(write, data):
    iou_type, truth, results = data
    expected = numbers_of(score(PYCOCOTOOLS, truth, results, iou_type))
    for inputs in ((truth, results), (write("gt.json", truth), write("dt.json", results))):
        assert_same(expected, numbers_of(score(boxscore, *inputs, iou_type)))
        result = boxscore.evaluate(*inputs, iou_type=iou_type)
        assert_same([expected[0], expected[3]], [result.curves.precision, stats_of(result)])


@given(of_any("bbox", "segm"), odd_params, strategies.booleans())
def test_odd_parameters(write, data, params, some):
    iou_type, truth, results = data
    if some:
        params["imgIds"] = [each["id"] for each in truth["images"]][::5]
        params["catIds"] = [each["id"] for each in truth["categories"]][:2]
    expected = score(PYCOCOTOOLS, truth, results, iou_type, **params)
    found = score(boxscore, write("gt.json", truth), results, iou_type, **params)
    assert_same(numbers_of(expected), numbers_of(found))
    assert_same(expected.ious, found.ious)
    assert_same(expected.evalImgs, found.evalImgs)


@given(data_sets("keypoints"))
def test_pose_views(data):
    expected, found = (score(api, *data, "keypoints") for api in (PYCOCOTOOLS, boxscore))
    assert_same(expected.ious, found.ious, 1e-13)
    assert_same(expected.evalImgs, found.evalImgs)


@settings(max_examples=6)
@given(seeds)
def test_dense_images(seed):
    truth, results = coco_scene(seed, images=2, most=130)
    expected, found = (
        score(api, truth, results, maxDets=[1, 100, 300]) for api in (PYCOCOTOOLS, boxscore)
    )
    assert_same(numbers_of(expected), numbers_of(found))


@given(of_any("bbox", "segm", "keypoints"))
def test_one_dict_an_image(data):
    iou_type, truth, results = data
    result = boxscore.evaluate(*per_image(truth, results), iou_type=iou_type, box_format="xywh")
    assert_same(score(PYCOCOTOOLS, truth, results, iou_type).stats, stats_of(result))


@given(data_sets(), strategies.sampled_from([np.float64, np.float32]))
def test_result_array(data, dtype):
    truth, results = data
    rows = [
        [each["image_id"], *each["bbox"], each["score"], each["category_id"]] for each in results
    ]
    array = np.array(rows, dtype)
    expected = score(PYCOCOTOOLS, truth, array)
    assert_same(numbers_of(expected), numbers_of(score(boxscore, truth, array)))
    assert_same(expected.stats, stats_of(boxscore.evaluate(truth, array)))


@given(of_any("segm", "keypoints"))
def test_boxes_of_results_that_have_only_masks_or_poses(data):
    _, truth, results = data
    results = [{key: value for key, value in each.items() if key != "bbox"} for each in results]
    assert_same(*(numbers_of(score(api, truth, results)) for api in (PYCOCOTOOLS, boxscore)))


def test_iou_exactly_on_a_threshold_matches():
    # The detection is the top half of the object, so IoU is 0.5: a hit at 1 of 10 thresholds.
    result = boxscore.evaluate({1: [[0, 0, 40, 100, 0, 7]]}, {1: [[0, 0, 40, 50, 0.9, 7]]})
    assert result.stats["AP50"] == pytest.approx(1)
    assert result.stats["AP75"] == 0
    assert result.per_class == {7: pytest.approx(0.1)}


def test_box_iou():
    a, b = [[0, 0, 10, 10], [0, 0, np.nan, 5]], [[5, 0, 15, 10], [10, 10, 20, 20], [0, 0, 10, 10]]
    assert boxscore.box_iou(a, b).tolist() == [[50 / 150, 0, 1], [0, 0, 0]]
    # With the last row and column, the first pair shares 6 x 11 of 11 x 11 pixels each.
    assert boxscore.box_iou(a, b, pixel_inclusive=True)[0, :2].tolist() == [66 / 176, 1 / 241]
    assert boxscore.box_iou([[5, 5, 10, 10]], [[10, 5, 10, 10]], box_format="cxcywh") == 50 / 150
    assert boxscore.box_iou([], b).shape == (0, 3)
    with pytest.raises(boxscore.InputError, match="N x 4"):
        boxscore.box_iou([[1, 2, 3]], b)


@given(data_sets(scores=strategies.floats(allow_nan=False)))
def test_scores_from_anywhere_among_the_doubles(data):
    truth, results = data
    assert_both_agree(lambda api: numbers_of(score(api, truth, results)))


@pytest.mark.parametrize("decimals", [2, 9])
def test_a_class_large_enough_to_be_split_among_threads(decimals):
    random = np.random.default_rng(decimals)
    boxes = random.uniform(10, 120, (300, 100, 4))
    annotations = [
        {"id": 4 * image + at + 1, "image_id": image, "category_id": 1, "iscrowd": 0}
        | {"bbox": box, "area": box[2] * box[3]}
        for image in range(300)
        for at, box in enumerate((boxes[image, :4] + random.normal(0, 1, (4, 4))).tolist())
    ]
    images = [{"id": image} for image in range(300)]
    truth = {"images": images, "annotations": annotations, "categories": [{"id": 1}]}
    results = [
        {
            "image_id": image,
            "category_id": 1,
            "bbox": box,
            "score": round(random.random(), decimals),
        }
        for image in random.permutation(300).tolist()
        for box in boxes[image].tolist()
    ]
    assert_both_agree(lambda api: numbers_of(score(api, truth, results, maxDets=[1, 7, 30, 100])))
