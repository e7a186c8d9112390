"""One dict per image, through `evaluate` and `Evaluator`: input that once gave a wrong number."""

import gc
import pickle
import weakref

import numpy as np
import pytest

import boxscore
from boxscore import Evaluator, InputError, InputWarning

NEAR, FAR = [0, 0, 40, 40], [100, 100, 140, 140]
HALF = pytest.approx(51 / 101)  # one object of two is found


def truth_of(id_, *boxes, **more):
    return {
        "image_id": id_,
        "boxes": np.array(boxes, float),
        "labels": np.zeros(len(boxes), int),
    } | more


def found_in(id_, *boxes, score=0.9, **more):
    return truth_of(id_, *boxes, scores=np.full(len(boxes), score)) | more


def at_once(truth, detections, **options):
    return boxscore.evaluate(truth, detections, **options)


def fed(truth, detections, **options):
    evaluator = Evaluator(**options)
    for objects, found in zip(truth, detections, strict=True):
        evaluator.update([found], [objects])
    return evaluator


def one_by_one(truth, detections, **options):
    return fed(truth, detections, **options).compute()


def rank_by_rank(truth, detections, **options):
    merged = Evaluator(**options)
    for objects, found in zip(truth, detections, strict=True):
        merged.merge(pickle.loads(pickle.dumps(fed([objects], [found], **options))))
    return merged.compute()


every_path = pytest.mark.parametrize("score", [at_once, one_by_one, rank_by_rank])


@every_path
@pytest.mark.parametrize(
    "other", [{"boxes": np.array([FAR], float)}, {"labels": np.ones(1, int)}, {"iscrowd": [1]}]
)
def test_one_id_for_different_ground_truth_is_refused(score, other):
    truth = [truth_of(id_, NEAR) for id_ in (1, 2, 3)]
    with pytest.raises(InputError, match="image_id 2 is given to images with different ground"):
        score([*truth, truth[1] | other], [found_in(id_, NEAR) for id_ in (1, 2, 3, 2)])


def test_a_refused_repeat_changes_nothing():
    evaluator = fed([truth_of(id_, NEAR) for id_ in range(4)], [found_in(None, NEAR)] * 4)
    with pytest.raises(InputError):
        evaluator.update([found_in(None, FAR)] * 2, [truth_of(9, NEAR), truth_of(3, FAR)])
    assert evaluator.compute().to_dict()["images"] == 4
    assert evaluator.compute().map == pytest.approx(1)


@every_path
def test_a_samplers_repeat_counts_once_even_if_rounding_differs(score):
    again = found_in(1, np.add(NEAR, 0.01), score=0.901)
    truth = [truth_of(1, NEAR, FAR), truth_of(1, FAR, NEAR)]
    assert score(truth, [found_in(1, NEAR), again]).map == HALF


@pytest.mark.parametrize("truths", [1, 2])
def test_the_tiles_of_an_image_are_joined(truths):
    truth, tiles = [truth_of(1, NEAR, FAR)] * truths, [found_in(1, NEAR), found_in(1, FAR)]
    evaluator = Evaluator()
    evaluator.update(tiles, truth)
    assert evaluator.compute().map == at_once(truth, tiles).map == pytest.approx(1)


def test_tiles_of_masks_and_of_named_classes_are_joined():
    masks = np.zeros((2, 20, 20), bool)
    masks[0, :5, :5] = masks[1, 9:14, 9:14] = True
    truth = [{"image_id": "a", "masks": masks, "labels": ["cat", "cat"]}]
    tiles = [{"image_id": "a", "masks": [m], "labels": ["cat"], "scores": [1]} for m in masks]
    assert at_once(truth, tiles, iou_type="segm").map == pytest.approx(1)
    by_class = [found_in(1, NEAR, labels=[name]) for name in ("cat", "dog")]
    truth = [truth_of(1, NEAR, NEAR, labels=["cat", "dog"])]
    assert at_once(truth, by_class).map == pytest.approx(1)


@pytest.mark.parametrize("score", [one_by_one, rank_by_rank])
def test_tiles_in_separate_batches_are_refused(score):
    with pytest.raises(InputError, match="in one update"):
        score([truth_of(1, NEAR, FAR)] * 2, [found_in(1, NEAR), found_in(1, FAR)])


def test_a_padded_rank_whose_model_differs_only_warns():
    def rank(ids, score):
        return fed([truth_of(i, NEAR) for i in ids], [found_in(i, NEAR, score=score) for i in ids])

    with pytest.warns(InputWarning, match="image_id 0 comes again"):
        result = rank([0, 2, 4], 0.9).merge(rank([1, 3, 0], 0.6)).compute()
    assert result.to_dict()["images"] == 5


def disc(convert):
    y, x = np.mgrid[:60, :60]
    logits = (12 - np.hypot(x - 30.2, y - 30.2))[None] / 4
    truth = [{"masks": logits > 0, "labels": [0]}]
    return truth, [{"masks": convert(logits), "labels": [0], "scores": [1]}]


def sigmoid(logits):
    return 1 / (1 + np.exp(-logits))


@every_path
@pytest.mark.parametrize(
    "convert",
    [np.array, lambda x: sigmoid(x) * 255, lambda x: (sigmoid(x) * 255).astype(np.uint8)],
)
def test_masks_with_no_plain_cut_are_refused(score, convert):
    with pytest.raises(InputError, match="look like logits"):
        score(*disc(convert), iou_type="segm")


@pytest.mark.parametrize(
    "convert",
    [sigmoid, lambda x: (x > 0) * 255.0, lambda x: (x > 0) * np.uint8(255), lambda x: (x > 0) * 7],
)
def test_masks_with_a_plain_cut_are_scored(convert):
    assert at_once(*disc(convert), iou_type="segm").map == pytest.approx(1)


@pytest.mark.parametrize("name", ["bfloat16", "float8_e4m3fn", "float8_e5m2"])
def test_probabilities_in_types_that_numpy_lacks(name):
    dtype = getattr(pytest.importorskip("ml_dtypes"), name)
    sides = disc(lambda x: np.where(x > 0, 0.9, 0.1).astype(dtype))
    assert at_once(*sides, iou_type="segm").map == pytest.approx(1)


@every_path
def test_relative_boxes_have_no_sizes(score):
    boxes = [[0.1, 0.1, 0.9, 1.001]]
    truth, found = [truth_of(1, *boxes), truth_of(2)], [found_in(1, *boxes), found_in(2)]
    stats = score(truth, found).stats
    assert (stats["AP"], stats["APs"], stats["ARs"]) == (pytest.approx(1), None, None)
    in_pixels = score([*truth, truth_of(3, NEAR)], [*found, found_in(3, NEAR)]).stats
    assert in_pixels["APs"] == in_pixels["APm"] == pytest.approx(1)


@every_path
def test_relative_detections_are_scaled_on_request(score):
    truth, found = [truth_of(1, NEAR, height=100, width=200)], [found_in(1, [0, 0, 0.2, 0.4])]
    stats = score(truth, found, detection_box_format="relative-xyxy").stats
    assert stats["APm"] == pytest.approx(1)


@every_path
def test_lvis_lists_choose_the_protocol(score):
    lists = {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    truth = [truth_of(1, NEAR, **lists), truth_of(2, **lists)]
    found = [found_in(1, NEAR, score=0.5), found_in(2, NEAR)]
    assert score(truth, found).map == pytest.approx(1)
    assert score(truth, found, protocol="coco").map == pytest.approx(0.5)


def street(images=60):
    random = np.random.default_rng(0)
    truth = []
    for id_ in range(images):
        low = random.uniform(100, 400, (5, 2))
        boxes = np.hstack([low, low + random.uniform(20, 80, (5, 2))])
        truth.append({"image_id": id_, "boxes": boxes, "labels": random.integers(1, 7, 5)})
    return truth, [each | {"scores": random.uniform(0.5, 1, 5)} for each in truth]


@every_path
@pytest.mark.parametrize(
    "change",
    [
        lambda each: {"labels": each["labels"] - 1},
        lambda each: {"boxes": each["boxes"] - each["boxes"][:, [0, 1, 0, 1]] * [0, 0, 1, 1]},
        lambda each: {"boxes": each["boxes"][:, [1, 0, 3, 2]]},
    ],
)
@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
def test_misread_input_is_refused_with_a_fix_that_works(score, change):
    truth, found = street()
    found = [each | change(each) for each in found]
    with pytest.raises(InputError, match="as_given=True") as refusal:
        score(truth, found)
    assert score(truth, found, **refusal.value.fix).map == pytest.approx(1)
    assert score(truth, found, as_given=True).map < 0.1


def test_a_result_keeps_none_of_the_callers_arrays():
    truth = [truth_of(1, NEAR, picture=np.zeros((3, 99, 99)), weather="rain")]
    found = [found_in(1, NEAR, features=np.zeros((1, 8)))]
    arrays = [value for each in truth + found for value in each.values() if np.ndim(value)]
    watched = list(map(weakref.ref, arrays))
    result = boxscore.evaluate(truth, found)
    del truth, found, arrays
    gc.collect()
    assert not any(each() is not None for each in watched)
    assert list(result.slices("weather")) == ["rain"]


@pytest.mark.parametrize(
    "change",
    [{"counts": "0"}, {"counts": "?!"}, {"counts": [1, 2]}, {"size": [30, 120]}, {"size": None}],
)
def test_a_bad_mask_in_a_small_batch_is_refused_at_once(change):
    truth, _ = disc(sigmoid)
    rle = boxscore.mask.encode(np.asfortranarray(truth[0]["masks"][0], np.uint8))
    image = {"labels": np.zeros(1, int), "scores": np.ones(1)}
    evaluator = Evaluator(iou_type="segm")
    for _ in range(3):
        reused = dict(rle)
        evaluator.update([image | {"masks": [reused]}], [image | {"masks": [rle]}])
        reused.update(change)
    with pytest.raises(InputError):
        evaluator.update([image | {"masks": [reused]}], [image | {"masks": [rle]}])
    assert evaluator.compute().map == pytest.approx(1)


@pytest.mark.parametrize("fill", [0, -1])
@pytest.mark.parametrize("names", [None, ["cat"]])
def test_padding_is_no_object(fill, names):
    truth = {"boxes": np.array([[5, 5, 50, 50], [fill] * 4]), "labels": np.array([0, -1])}
    found = {"boxes": truth["boxes"][:1], "labels": np.array([0]), "scores": np.array([0.9])}
    evaluator = boxscore.Evaluator(class_names=names)
    for _ in range(3):
        evaluator.update([found], [truth])
    for result in (evaluator.compute(), boxscore.evaluate([truth], [found], class_names=names)):
        assert result.map == pytest.approx(1)
        assert len(result.classes) == 1
