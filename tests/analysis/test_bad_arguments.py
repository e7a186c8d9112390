"""An argument of the wrong type gets a message that names it."""

import numpy as np
import pytest

import boxscore


@pytest.fixture(scope="module")
def result():
    image = {"boxes": [[0, 0, 10, 10]], "labels": [1]}
    return boxscore.evaluate([image], [image | {"scores": [0.9]}])


@pytest.mark.parametrize("iou", ["0.5", "high", None, [0.5, 0.75]])
def test_an_iou_that_is_no_number(result, iou):
    plain = "per_class_at", "matches", "errors", "lrp", "best_f1", "confusion_matrix"
    for name in (*plain, "calibration", "suspect_labels"):
        with pytest.raises(boxscore.InputError, match="iou must be a number"):
            getattr(result, name)(iou=iou)
    for method in (result.pr_curve, result.at_score):
        with pytest.raises(boxscore.InputError, match="iou must be a number"):
            method(1, iou)


def test_a_prefix_that_is_no_text(result):
    with pytest.raises(boxscore.InputError, match="prefix must be text"):
        result.flat(None)


@pytest.mark.parametrize("count", [-1, 1.5, "all"])
def test_a_count_of_images_that_is_none(result, count):
    with pytest.raises(boxscore.InputError, match="count must be"):
        result.worst_images(count)


@pytest.mark.parametrize("seed", [None, -1, np.random.default_rng(0)])
def test_a_seed_that_cannot_give_the_same_draws_twice(result, seed):
    with pytest.raises(boxscore.InputError, match="seed must be"):
        boxscore.compare(result, result, seed=seed)
