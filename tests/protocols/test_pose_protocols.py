"""CrowdPose and WholeBody, against xtcocotools."""

import copy
import json
import sys
import warnings

import numpy as np
import pycocotools._mask
import pytest
from drawn import data_sets, tied_scores
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import assert_same, finish, per_image, quiet, stats_of

import boxscore
from boxscore.protocols.wholebody import POINTS, SIGMAS

CROWDPOSE_SIGMAS = np.array([79, 79, 72, 72, 62, 62, 107, 107, 87, 87, 89, 89, 79, 79]) / 1000
LEVELS = {"easy": (0, 0.2), "medium": (0.2, 0.8), "hard": (0.8, 2)}


@pytest.fixture
def xtcocotools(monkeypatch, write):
    """Evaluates and accumulates with the real package."""
    package = pytest.importorskip("xtcocotools")
    # Its own compiled module does not load under numpy 2.
    monkeypatch.setitem(sys.modules, "xtcocotools._mask", pycocotools._mask)
    monkeypatch.setattr(package, "_mask", pycocotools._mask, raising=False)
    from xtcocotools.coco import COCO
    from xtcocotools.cocoeval import COCOeval

    def run(truth, results, *arguments, images=None):
        with quiet(), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            loaded = COCO(str(write("their_gt.json", truth)))
            evaluator = COCOeval(loaded, loaded.loadRes(copy.deepcopy(results)), *arguments)
            if images is None:
                return finish(evaluator).stats
            evaluator.params.imgIds = images
            evaluator.evaluate()
            evaluator.accumulate()
        precision = evaluator.eval["precision"][..., 0, -1]
        return precision[precision > -1].mean() if (precision > -1).any() else -1

    return run


def crowdpose_stats(xtcocotools, truth, results):
    """Its own summary rounds the last three numbers, so they are taken from its arrays."""
    arguments = truth, results, "keypoints_crowd", CROWDPOSE_SIGMAS, False
    stats = list(xtcocotools(*arguments)[:6])
    for low, high in LEVELS.values():
        images = [each["id"] for each in truth["images"] if low <= each["crowdIndex"] < high]
        stats.append(xtcocotools(*arguments, images=images) if images else -1)
    return np.array(stats, float)


def streamed(protocol, truth, results):
    evaluator = boxscore.Evaluator(protocol, box_format="xywh")
    images = sorted(truth["images"], key=lambda each: each["id"])
    for image, objects, found in zip(images, *per_image(truth, results), strict=True):
        evaluator.update([found], [objects | image])
    return evaluator.compute()


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@settings(max_examples=30)
@given(data_sets("keypoints", points=14), st.data())
def test_crowdpose(xtcocotools, data, more):
    truth, results = data
    for image in truth["images"]:
        image["crowdIndex"] = more.draw(st.sampled_from([0, 0.2, 0.5, 0.8, 1]))
    expected = crowdpose_stats(xtcocotools, truth, results)
    assert_same(expected, stats_of(boxscore.evaluate(truth, results, "crowdpose")), 1e-12)
    assert_same(expected, stats_of(streamed("crowdpose", truth, results)), 1e-12)


def test_crowdpose_on_real_data(xtcocotools, reference_data):
    paths = [reference_data / f"crowdpose-4/{name}.json" for name in ("gt", "results")]
    expected = crowdpose_stats(xtcocotools, *(json.loads(path.read_bytes()) for path in paths))
    assert_same(expected, stats_of(boxscore.evaluate(*paths, "crowdpose")), 1e-12)


def in_parts(record):
    pose = record["keypoints"]
    fields = {f"{part}_kpts": pose[3 * at.start : 3 * at.stop] for part, at in POINTS.items()}
    return record | {"keypoints": fields.pop("body_kpts")} | fields


@pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
@settings(max_examples=20)
@given(data_sets("keypoints", points=133, most=3), st.data())
def test_wholebody(xtcocotools, write, data, more):
    joined = boxscore.evaluate(*data, "wholebody").stats
    assert streamed("wholebody", *data).stats == joined
    truth = data[0] | {"annotations": list(map(in_parts, data[0]["annotations"]))}
    results = list(map(in_parts, data[1]))
    assert boxscore.evaluate(truth, results, "wholebody").stats == joined

    for each in results:
        keys = st.sampled_from(["wholebody_score", "foot_score", "face_score", "lefthand_score"])
        each |= more.draw(st.dictionaries(keys, tied_scores, max_size=2))
    inputs = (truth, results), (write("gt.json", truth), write("dt.json", results))
    found = [boxscore.evaluate(*each, "wholebody") for each in inputs]
    for part, points in {"wholebody": range(133), **POINTS}.items():
        expected = xtcocotools(truth, results, f"keypoints_{part}", np.take(SIGMAS, points), True)
        for result in found:
            assert_same(expected, stats_of(result.parts.get(part, result))[:10], 1e-12)


def test_wholebody_names_a_missing_part():
    person = {"image_id": 1, "category_id": 1, "keypoints": [1, 1, 2] * 17, "score": 1}
    truth = {"images": [{"id": 1}], "annotations": [person]}
    with pytest.raises(boxscore.InputError, match=r"annotation 0: .* 18 numbers in 'foot_kpts'"):
        boxscore.evaluate(truth, [person], "wholebody")
