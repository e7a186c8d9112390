"""The stand-in for xtcocotools, against the real package."""

import copy

import numpy as np
import packages
import pytest
from drawn import data_sets, of_any
from hypothesis import given, settings
from hypothesis import strategies as st
from packages import assert_agree
from scenes import coco_scene, finish, numbers_of

import boxscore

pytestmark = pytest.mark.filterwarnings(
    "ignore::boxscore.InputWarning",
    "ignore:.*not found, use 'score'",
    "ignore::ResourceWarning",
    "ignore::pytest.PytestUnraisableExceptionWarning",
)
few = settings(max_examples=max(settings().max_examples // 2, 1))
PARTS = {
    "body": (0, 17),
    "foot": (17, 23),
    "face": (23, 91),
    "lefthand": (91, 112),
    "righthand": (112, 133),
}


@pytest.fixture
def pair(monkeypatch):
    return packages.xtcocotools(monkeypatch)


def evaluated(api, truth, results, *arguments, kind=None):
    gt = api.COCO("unread.json", None, copy.deepcopy(truth))
    return finish((kind or api.COCOeval)(gt, gt.loadRes(copy.deepcopy(results)), *arguments))


@few
@given(of_any("keypoints", "bbox", "segm", most=3), st.booleans())
def test_numbers_and_summary(pair, data, use_area):
    iou_type, truth, results = data
    truth["annotations"][0]["num_keypoints"] = 0  # which only keypoints_crowd reads
    assert_agree(
        pair, lambda api: numbers_of(evaluated(api, truth, results, iou_type, None, use_area))
    )


@few
@given(
    data_sets("keypoints", points=133, most=2), st.sampled_from([*PARTS, "wholebody"]), st.data()
)
def test_parts_of_the_body(pair, data, part, more):
    truth, results = data
    for each in truth["annotations"] + results:
        whole = each["keypoints"]
        for name, (first, end) in PARTS.items():
            each["keypoints" if name == "body" else f"{name}_kpts"] = whole[3 * first : 3 * end]
    for each in results[::2]:
        each[f"{part}_score"] = more.draw(st.sampled_from([0.1, 0.9]))
    sigmas = np.linspace(0.02, 0.2, 133)[slice(*PARTS.get(part, (0, 133)))]
    arguments = f"keypoints_{part}", sigmas, more.draw(st.booleans())
    assert_agree(pair, lambda api: numbers_of(evaluated(api, truth, results, *arguments)))


def test_crowdpose(pair, reference_data):
    files = [str(reference_data / "crowdpose-4" / name) for name in ("gt.json", "results.json")]
    sigmas = np.array(boxscore.get_protocol("crowdpose").parameters)

    def client(api):
        gt = api.COCO(files[0])
        return finish(
            api.COCOeval(gt, gt.loadRes(files[1]), "keypoints_crowd", sigmas, False)
        ).stats

    assert_agree(pair, client)


def test_replaced_annotations_count(pair, write):
    """mmpose converts the skeleton by assigning to `anns`."""
    truth, results = coco_scene(4, "keypoints", images=9)
    results = [each | {"keypoints": each["keypoints"][:15]} for each in results]

    def client(api):
        gt = api.COCO(str(write("gt.json", truth)))
        for id_, each in gt.anns.items():
            gt.anns[id_] = each | {"keypoints": each["keypoints"][:15]}
        found = gt.loadRes(str(write("dt.json", results)))
        return numbers_of(finish(api.COCOeval(gt, found, "keypoints", np.full(5, 0.1), True)))

    assert_agree(pair, client)


@pytest.mark.parametrize("step", ["_prepare", "computeOks", "evaluateImg"])
def test_a_subclass_that_changes_nothing(pair, step):
    truth, results = coco_scene(4, "keypoints", images=9)
    results[0]["keypoints"] = [0] * 51

    def client(api):
        method = getattr(api.COCOeval, step)
        kind = type("Own", (api.COCOeval,), {step: lambda *arguments: method(*arguments)})
        return numbers_of(evaluated(api, truth, results, "keypoints", None, False, kind=kind))

    assert_agree(pair, client)


def test_loading(pair, write):
    truth, _ = coco_scene(4, "keypoints", images=9)
    for each in truth["annotations"]:
        del each["iscrowd"]

    def client(api):
        gt = api.COCO(str(write("gt.json", truth)), [4, 0])
        return gt.loadAnns(gt.getAnnIds(areaRng=[1024, 9216])), gt.anno_file

    assert_agree(pair, client)
