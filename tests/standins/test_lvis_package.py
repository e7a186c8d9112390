"""The stand-in for lvis, against the real package."""

import copy

import numpy as np
import packages
import pytest
from drawn import data_sets, federated
from hypothesis import given, settings
from hypothesis import strategies as st
from packages import assert_agree
from scenes import coco_scene

pytestmark = pytest.mark.filterwarnings(
    "ignore::boxscore.InputWarning", "ignore:The 'warn' method:DeprecationWarning"
)


@pytest.fixture
def pair(monkeypatch):
    return packages.lvis(monkeypatch)


@pytest.fixture
def files(write):
    truth, results = coco_scene(4, images=9)
    ids = [each["id"] for each in truth["categories"]]
    for at, each in enumerate(truth["categories"]):
        each["frequency"] = "rcf"[at]
    for at, each in enumerate(truth["images"]):
        each |= {"neg_category_ids": ids, "not_exhaustive_category_ids": ids[: at % 2]}
    return str(write("gt.json", truth)), str(write("dt.json", results))


def numbers_of(evaluator):
    evaluator.print_results()
    arrays = [evaluator.eval[key] for key in ("precision", "recall", "counts")]
    return [*arrays, dict(evaluator.get_results()), evaluator.freq_groups]


@settings(max_examples=max(settings().max_examples // 2, 1))
@given(st.data(), st.sampled_from(["bbox", "segm"]), st.sampled_from([300, 2, -1]), st.booleans())
def test_numbers_and_summary(pair, write, data, iou_type, cap, from_file):
    truth, results = data.draw(federated(data_sets(iou_type, most=3)))
    classes = st.sampled_from([each["id"] for each in truth["categories"]])
    class_ids = data.draw(st.none() | st.lists(classes, min_size=1, unique=True))

    def client(api):
        gt = api.LVIS(str(write("gt.json", truth)))
        found = str(write("dt.json", results)) if from_file else copy.deepcopy(results)
        evaluator = api.LVISEval(gt, api.LVISResults(gt, found, max_dets=cap), iou_type)
        evaluator.params.max_dets = cap
        evaluator.params.cat_ids = class_ids or evaluator.params.cat_ids
        evaluator.run()
        return numbers_of(evaluator)

    assert_agree(pair, client)


def test_pycocotools_settings_have_no_effect(pair, files):
    """mmdet sets them."""

    def client(api):
        evaluator = api.LVISEval(*files, "bbox")
        vars(evaluator.params).update(imgIds=[], useCats=0, maxDets=[1])
        evaluator.run()
        return numbers_of(evaluator)

    assert_agree(pair, client)


def test_eval_imgs_of_batches_can_be_joined(pair, files):
    def client(api):
        evaluator, parts = api.LVISEval(*files, "bbox"), []
        params, ids = evaluator.params, evaluator.params.img_ids
        params.cat_ids = params.cat_ids[::-1]
        for params.img_ids in (ids[:4], ids[4:]):
            evaluator.evaluate()
            parts.append(np.reshape(evaluator.eval_imgs, (len(params.cat_ids), 4, -1)))
        params.img_ids, evaluator.eval_imgs = ids, list(np.concatenate(parts, 2).flatten())
        evaluator.accumulate()
        evaluator.summarize()
        shown = [
            each and [list(each), each["gt_ids"], each["dt_scores"]] for each in evaluator.eval_imgs
        ]
        return numbers_of(evaluator), shown

    assert_agree(pair, client)


def test_getters(pair, files):
    def client(api):
        gt = api.LVIS(files[0])
        first, best = gt.load_anns()[0], api.LVISResults(files[0], files[1], max_dets=1)
        image, classes = first["image_id"], [first["category_id"]]
        return [
            [gt.get_ann_ids(), gt.get_ann_ids([]), gt.get_ann_ids([image], [])],
            [gt.get_ann_ids([image]), gt.get_ann_ids(None, classes, [50, 9216])],
            [gt.get_cat_ids(), gt.get_img_ids(), gt.load_cats(None), gt.load_imgs([image])],
            [gt.load_anns([]), dict(gt.cat_img_map), gt.img_ann_map[image]],
            [(each["id"], each["score"]) for each in best.load_anns()],
            [best.ann_to_mask(each) for each in best.get_top_results(image, 0.1)],
        ]

    assert_agree(pair, client)


def test_a_step_that_would_never_be_called_is_refused(pair, files):
    class Own(pair[1].LVISEval):
        def compute_iou(self, img_id, cat_id):
            return []

    with pytest.raises(NotImplementedError, match=r"compute_iou replaced.*real lvis back"):
        Own(*files, "bbox").run()


def test_a_subclass_may_load_the_data_its_own_way(pair, files):
    def client(api):
        class Halved(api.LVIS):
            def _load_json(self, path):
                dataset = super()._load_json(path)
                return dataset | {"annotations": dataset["annotations"][::2]}

        evaluator = api.LVISEval(Halved(files[0]), files[1], "bbox")
        evaluator.run()
        return numbers_of(evaluator)

    assert_agree(pair, client)


def test_own_frequency_groups_and_an_own_cap(pair, files):
    def client(api):
        class Results(api.LVISResults):
            def limit_dets_per_image(self, anns, max_dets):
                return anns[::2]

        class Evaluator(api.LVISEval):
            def _prepare_freq_group(self):
                return super()._prepare_freq_group()[::-1]

        truth = api.LVIS(files[0])
        evaluator = Evaluator(truth, Results(truth, files[1]), "bbox")
        evaluator.run()
        first = numbers_of(evaluator)
        evaluator.freq_groups = [[0, 1], [], [1]]
        evaluator.summarize()
        return first, numbers_of(evaluator)

    assert_agree(pair, client)
