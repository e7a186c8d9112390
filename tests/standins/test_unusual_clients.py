"""Clients that reach further into the real packages than frameworks usually do."""

import copy
from types import SimpleNamespace

import numpy as np
import packages
import pytest
from packages import assert_agree
from scenes import PYCOCOTOOLS, assert_both_agree, coco_scene, finish, load, numbers_of, score

pytestmark = pytest.mark.filterwarnings(
    "ignore::boxscore.InputWarning", "ignore:The 'warn' method:DeprecationWarning"
)


def scene(iou_type="bbox"):
    return coco_scene(8, iou_type, images=12)


def other_params(evaluator):
    evaluator.params = copy.deepcopy(evaluator.params)
    evaluator.params.areaRngLbl = ["all", "large", "medium", "small"]


def one_class(evaluator):
    evaluator.eval["precision"] = evaluator.eval["precision"][:, :, 1:2]


AFTER_ACCUMULATE = {
    "other params": other_params,
    "one class": one_class,
    "a further cap": lambda evaluator: evaluator.params.maxDets.append(300),
    "no first point": lambda evaluator: evaluator.eval["precision"][:, 0].fill(-1),
}


@pytest.mark.parametrize("change", AFTER_ACCUMULATE)
def test_summarize_sees_a_change_after_accumulate(change):
    def client(api):
        evaluator = score(api, *scene())
        AFTER_ACCUMULATE[change](evaluator)
        evaluator.summarize()
        return evaluator.stats

    assert_both_agree(client)


def test_params_with_properties_and_methods():
    def client(api):
        class Own(api.Params):
            maxDets = property(lambda self: [1, 2, 100], lambda self, value: None)

            def cap(self):
                return self.maxDets[1]

        evaluator, params = api.COCOeval(*load(api, *scene()), "bbox"), Own("bbox")
        params.imgIds, params.catIds = evaluator.params.imgIds, evaluator.params.catIds
        evaluator.params = params
        return numbers_of(finish(evaluator)), evaluator.eval["params"].cap()

    assert_both_agree(client)


@pytest.mark.parametrize("ids", [np.arange(400)[:, None], [[*range(200)], [*range(200, 400)]]])
def test_nested_image_ids(ids):
    assert_both_agree(lambda api: numbers_of(score(api, *scene(), imgIds=ids)))


def test_a_subclass_with_private_names_of_its_own():
    names = "_class_ids _match _cell _show _protocol _evaluated _summary _samples _statistics"

    def client(api):
        evaluator = api.COCOeval(*load(api, *scene()), "bbox")
        vars(evaluator).update(dict.fromkeys(names.split(), "mine"))
        return finish(evaluator).stats, [getattr(evaluator, name) for name in names.split()]

    assert_both_agree(client)


def test_views_can_be_deleted_unread(write):
    def client(api):
        evaluator = score(api, write("gt.json", scene()[0]), scene()[1])
        del evaluator.ious, evaluator.evalImgs, evaluator.cocoGt.dataset, evaluator.stats
        return hasattr(evaluator, "stats"), evaluator.cocoGt.getImgIds()

    assert_both_agree(client)


@pytest.mark.parametrize("iou_type", ["bbox", "segm"])
def test_objects_that_only_look_like_a_coco(iou_type):
    def client(api):
        truth, results = scene(iou_type)
        real = load(PYCOCOTOOLS, truth, results)[0]
        names = "getImgIds", "getCatIds", "getAnnIds", "loadAnns", "annToRLE"
        sides = [
            SimpleNamespace(**{name: getattr(side, name) for name in names})
            for side in (load(api, truth, results)[0], api.COCO.loadRes(real, results))
        ]
        return numbers_of(finish(api.COCOeval(*sides, iou_type)))

    assert_both_agree(client)


def faster_evaluator(api, iou_type="bbox", kind=None, **keywords):
    truth, results = scene(iou_type)
    gt = (kind or api.COCO)(truth)
    return api.COCOeval_faster(gt, gt.loadRes(results), iou_type, **keywords)


def test_faster_coco_eval_goes_by_getanns():
    def client(api):
        class Odd(api.COCO):
            def getAnns(self, imgIds=None, catIds=None):
                return [each for each in super().getAnns(imgIds, catIds) if each["id"] % 2]

        evaluator, truth = finish(faster_evaluator(api, kind=Odd)), scene()[0]
        for each in truth["annotations"]:
            each["id"] = 1
        boxes = [each["bbox"] for each in api.COCO(truth).getAnns()]
        return evaluator.stats, boxes, api.COCO(truth).getCatIds(supNms=["none"])

    assert_agree(packages.faster_coco_eval(), client, 1e-12)


def test_getanns_builds_only_the_annotations_asked_for(write):
    truth, (real, ours) = scene()[0], packages.faster_coco_eval()
    path, first = str(write("gt.json", truth)), truth["categories"][0]["id"]
    gt = ours.COCO(path)
    found = gt.getAnns(catIds=first)
    assert found == real.COCO(path).getAnns(catIds=first)
    assert len(gt._source.annotations.ledger) == len(found) < len(truth["annotations"])


@pytest.mark.parametrize(
    ("iou_type", "params"),
    [
        ("keypoints", {"areaRngLbl": ["all", "small", "medium"]}),
        ("bbox", {"imgIds": []}),
        ("bbox", {"catIds": []}),
    ],
)
def test_faster_coco_eval_with_unusual_params(iou_type, params):
    def client(api):
        evaluator = faster_evaluator(api, iou_type, separate_eval=True)
        vars(evaluator.params).update(copy.deepcopy(params))
        if iou_type == "keypoints":
            evaluator.params.areaRng.append([0, 5000])
            evaluator.params.areaRngLbl.append("large")
        return finish(evaluator).stats_as_dict, evaluator.eval["params"].max_dets

    assert_agree(packages.faster_coco_eval(), client, 1e-12)


def test_faster_coco_eval_names_the_stats_of_an_own_summarize():
    def client(api):
        evaluator = faster_evaluator(api)
        evaluator.evaluate()
        evaluator.all_stats = [evaluator._summarize(catIds=[0, 0, -1])] * 14
        return evaluator.stats_as_dict

    assert_agree(packages.faster_coco_eval(), client, 1e-12)


def xtcoco_evaluator(api, truth, results, iou_type):
    gt = api.COCO("unread.json", None, copy.deepcopy(truth))
    return api.COCOeval(gt, gt.loadRes(copy.deepcopy(results)), iou_type)


def test_xtcocotools_marks_no_match_with_minus_one(monkeypatch):
    pair, (truth, results) = packages.xtcocotools(monkeypatch), scene("keypoints")
    for each in truth["annotations"]:
        each["id"] -= 1
    real = finish(xtcoco_evaluator(pair[0], truth, results, "keypoints"))

    def client(api):
        evaluator = finish(xtcoco_evaluator(api, truth, results, "keypoints"))
        evaluator.score_key, params = "score", evaluator.params
        own = list(evaluator.evalImgs)
        _ = evaluator._gts  # from now on, cells are matched from their dicts
        own += [evaluator.evaluateImg(i, params.catIds[0], [0, 1e10], 20) for i in params.imgIds]
        evaluator.evalImgs = real.evalImgs  # as from a subclass's copy of evaluateImg
        evaluator.accumulate()
        marks = [each[key].tolist() for each in own if each for key in ("dtMatches", "gtMatches")]
        return marks, evaluator.eval["precision"]

    assert_agree(pair, client)


def test_xtcocotools_sizes_a_box_without_an_area_by_a_share_of_it(monkeypatch):
    truth, results = scene()
    for each in truth["annotations"][::2]:
        del each["area"]
    assert_agree(
        packages.xtcocotools(monkeypatch),
        lambda api: numbers_of(finish(xtcoco_evaluator(api, truth, results, "bbox"))),
    )


def test_lvis_with_other_frequency_labels_and_assigned_overlaps(monkeypatch, write):
    truth, results = scene()
    for each, letter in zip(truth["categories"], "rcf", strict=False):
        each["frequency"] = letter
    for each in truth["images"]:
        each |= {"neg_category_ids": [], "not_exhaustive_category_ids": []}

    def client(api):
        evaluator = api.LVISEval(str(write("gt.json", truth)), copy.deepcopy(results), "bbox")
        evaluator.params.img_count_lbl.reverse()
        evaluator.run()
        evaluator.ious = {}
        return dict(evaluator.results)

    assert_agree(packages.lvis(monkeypatch), client)
