import pickle

import numpy as np
import pytest
from hypothesis import given, settings, strategies
from scenes import assert_same, coco_scene, iou_types, per_image, seeds

import boxscore
from boxscore import Evaluator, InputError

protocols = strategies.sampled_from(["coco", "voc07", "voc12"])


def assert_same_result(expected, found):
    assert found.to_dict() == expected.to_dict()
    assert_same(list(expected.curves), list(found.curves))


def fed(truth, detections, order, random, **options):
    """Evaluators of random batches, merged in a random tree that keeps the order."""
    evaluators = [Evaluator(**options)]
    for batch in np.split(order, np.sort(random.integers(0, len(order) + 1, random.integers(50)))):
        if random.random() < 0.2:
            evaluators.append(Evaluator(**options))
        evaluators[-1].update([detections[at] for at in batch], [truth[at] for at in batch])
    while len(evaluators) > 1:
        at = random.integers(len(evaluators) - 1)
        evaluators[at].merge(pickle.loads(pickle.dumps(evaluators.pop(at + 1))))
    return evaluators[0]


@settings(max_examples=100)
@given(seeds, protocols, iou_types, strategies.booleans(), strategies.booleans())
def test_any_split_order_and_merge_tree(seed, protocol, iou_type, with_ids, thinned):
    random = np.random.default_rng(seed)
    truth, detections = per_image(
        *coco_scene(seed, iou_type, images=12), ids=with_ids, corners=True
    )
    options = {"protocol": protocol, "iou_type": iou_type}
    options |= {"min_score": 0.3, "nms_iou": 0.6} if thinned else {}
    order = (
        np.append(random.permutation(12), random.integers(0, 12, 3)) if with_ids else np.arange(12)
    )
    evaluator = fed(truth, detections, order, random, **options)
    for _ in range(2):
        assert_same_result(boxscore.evaluate(truth, detections, **options), evaluator.compute())


def test_many_small_batches():
    truth, detections = per_image(*coco_scene(1, images=300), corners=True)
    evaluator = Evaluator()
    for found, objects in zip(detections, truth, strict=True):
        evaluator.update([found], [objects])
    assert_same_result(boxscore.evaluate(truth, detections), evaluator.compute())


def as_arrays(item):
    return {key: value if key == "image_id" else np.array(value) for key, value in item.items()}


def frame(random, image, poses=False):
    """One image's detections and truth, as a validation loop has them."""
    boxes, labels = random.uniform(5, 200, (4, 4)), random.integers(3, size=4)
    truth = {"image_id": image, "boxes": boxes, "labels": labels}
    found = {"boxes": boxes + random.uniform(-4, 9, (4, 4)), "scores": random.random(4).round(1)}
    if poses:
        truth["keypoints"] = random.uniform(1, 200, (4, 17, 3))
        found["keypoints"] = truth["keypoints"] + random.normal(0, 8, (4, 17, 3))
    return as_arrays(truth | found), truth


@given(seeds, protocols, strategies.booleans(), strategies.booleans())
def test_small_batches_in_buffers_that_are_reused(seed, protocol, poses, with_ids):
    random = np.random.default_rng(seed)
    options = {"box_format": "xywh"} | (
        {"iou_type": "keypoints"} if poses else {"protocol": protocol}
    )
    ids = random.integers(80, size=90).tolist() if with_ids else [None] * 90
    by_id = {image: frame(random, image, poses) for image in ids}
    frames = [by_id[image] if with_ids else frame(random, None, poses) for image in ids]
    evaluator, other = Evaluator(**options), Evaluator(**options)
    for at, pair in enumerate(frames):
        found, truth = map(as_arrays, pair)
        (evaluator if at < 80 else other).update([found], [truth])
        for each in (found, truth):
            each["boxes"][:] = each["labels"][:] = 0
            each.clear()
    detections, truth = zip(*frames, strict=True)
    expected = boxscore.evaluate(truth, detections, **options)
    assert_same_result(expected, evaluator.merge(other).compute())


@pytest.mark.parametrize(
    ("side", "change"),
    [
        (1, {"boxes": np.full((4, 4), np.nan)}),
        (1, {"boxes": np.full((4, 4), 1e200)}),
        (1, {"boxes": np.ones((4, 5))}),
        (1, {"boxes": np.ones((3, 4))}),
        (1, {"labels": np.full(4, 0.5)}),
        (1, {"keypoints": np.ones((4, 16, 3))}),
        (1, {"keypoints": np.full((4, 17, 3), np.inf)}),
        (0, {"scores": np.ones(3)}),
        (0, {"scores": None}),
        (0, {"image_id": 99}),
        (0, {"image_id": np.arange(2)}),
    ],
)
def test_a_bad_small_batch_is_refused_at_once(side, change):
    random, options = np.random.default_rng(0), {"iou_type": "keypoints", "box_format": "xywh"}
    good = [frame(random, image, poses=True) for image in range(5)]
    evaluator = Evaluator(**options)
    for found, truth in good:
        evaluator.update([found], [truth])
    bad = frame(random, 5, poses=True)
    bad[side].update(change)
    for _ in range(2):
        with pytest.raises(InputError):
            evaluator.update([bad[0]], [bad[1]])
    detections, truth = zip(*good, strict=True)
    assert_same_result(boxscore.evaluate(truth, detections, **options), evaluator.compute())


@pytest.mark.parametrize("excuse", ["low scores", "crowds"])
def test_a_batch_that_was_excused_does_not_vouch_for_the_next(excuse):
    random, low = np.random.default_rng(0), excuse == "low scores"
    evaluator = Evaluator(iou_type="keypoints", box_format="xywh", min_score=0.5 if low else None)
    found, truth = frame(random, None, poses=True)
    (found if low else truth)["keypoints"] = np.ones((4, 5 if low else 0, 3))
    evaluator.update([found | {"scores": np.zeros(4)}], [truth | {"iscrowd": np.ones(4)}])
    with pytest.raises(InputError, match="sigmas"):
        evaluator.update([found | {"scores": np.ones(4)}], [truth | {"iscrowd": np.zeros(4)}])


def test_a_warning_gives_the_place_in_its_own_batch():
    random, evaluator = np.random.default_rng(0), Evaluator(box_format="xywh")
    for image in range(9):
        found, truth = frame(random, None)
        found["boxes"][2, 3] *= -1 if image == 6 else 1
        evaluator.update([found], [truth])
    with pytest.warns(boxscore.InputWarning, match="image 0, row 2: .* negative"):
        evaluator.compute()


def test_a_batch_that_only_looks_relative():
    # With the +1, the first pair shares 2 x 1 of 2 x 2 pixels, a hit; without it, nothing.
    truth = [{"boxes": [box], "labels": [0]} for box in ([0, 0, 1, 1], [5, 5, 20, 20])]
    detections = [
        {"boxes": [box], "labels": [0], "scores": [1]} for box in ([0, 0, 1, 0], [5, 5, 20, 20])
    ]
    evaluator = Evaluator("voc12")
    evaluator.update(detections[:1], truth[:1])
    assert evaluator.compute().map == 0
    evaluator.update(detections[1:], truth[1:])
    assert evaluator.compute().map == 1


def test_dense_masks_equal_rle():
    truth, detections = per_image(*coco_scene(4, "segm", images=5), corners=True)
    expected = boxscore.evaluate(truth, detections, iou_type="segm")
    for convert in (
        np.ascontiguousarray,
        lambda masks: masks[:, None] * 0.7 + 0.1,
        np.ndarray.tolist,
    ):
        dense = [
            [
                each | {"masks": convert(boxscore.mask.decode(each["masks"]).transpose(2, 0, 1))}
                for each in side
            ]
            for side in (truth, detections)
        ]
        assert_same_result(expected, boxscore.evaluate(*dense, iou_type="segm"))


def test_a_failed_update_changes_nothing():
    truth, detections = per_image(*coco_scene(2, images=4), corners=True)
    evaluator = Evaluator()
    evaluator.update(detections[:2], truth[:2])
    before = pickle.dumps(evaluator)
    no_id = [
        {key: value for key, value in each[2].items() if key != "image_id"}
        for each in (detections, truth)
    ]
    for batch in (
        ([detections[2], detections[3] | {"boxes": [1, 2]}], truth[2:]),
        ([no_id[0]], [no_id[1]]),
        (detections[2], truth[2]),
    ):
        with pytest.raises(InputError):
            evaluator.update(*batch)
        assert pickle.dumps(evaluator) == before
    evaluator.reset()
    assert evaluator.compute().stats["AP"] is None


@pytest.mark.parametrize(
    "other", [{"protocol": "voc07"}, {"iou_thresholds": [0.5]}, {"class_names": ["a"]}]
)
def test_merging_different_settings_is_refused(other):
    with pytest.raises(InputError, match=next(iter(other))):
        Evaluator().merge(Evaluator(**other))


def test_the_state_takes_under_32_bytes_a_detection():
    random, evaluator = np.random.default_rng(0), Evaluator(box_format="xywh", as_given=True)
    for image in range(200):
        truth = {"boxes": random.uniform(5, 200, (100, 4)), "labels": random.integers(80, size=100)}
        found = {
            "boxes": truth["boxes"] + random.normal(0, 1, (100, 4)),
            "scores": random.random(100),
        }
        evaluator.update([truth | found], [truth | {"image_id": image}])
    assert len(pickle.dumps(evaluator)) < 32 * 200 * 100


def test_analyses_that_need_geometry_say_so():
    truth, detections = per_image(*coco_scene(2, images=6), corners=True)
    evaluator = Evaluator()
    evaluator.update(detections, truth)
    streamed, whole = evaluator.compute(), boxscore.evaluate(truth, detections)
    for analysis in (
        lambda r: r.at_score(0.5),
        lambda r: r.best_f1(0.75),
        lambda r: r.worst_images(),
        lambda r: r.confidence_interval(resamples=20),
    ):
        assert analysis(streamed) == analysis(whole)
    for analysis in (
        streamed.matches,
        streamed.confusion_matrix,
        lambda: streamed.at_score(0, 0.3),
    ):
        with pytest.raises(InputError, match="needs the geometry"):
            analysis()
