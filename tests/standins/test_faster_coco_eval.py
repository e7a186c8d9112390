"""The stand-in for faster_coco_eval, against the real package."""

import copy
import pickle
import pickletools
import re

import numpy as np
import packages
import pytest
from drawn import data_sets, federated, of_any
from hypothesis import given, settings
from hypothesis import strategies as st
from packages import assert_agree
from scenes import HEIGHT, WIDTH, assert_same, coco_scene, finish, quiet

import boxscore

pytestmark = pytest.mark.filterwarnings("ignore::boxscore.InputWarning")
few = settings(max_examples=max(settings().max_examples // 3, 1))


@pytest.fixture
def pair():
    return packages.faster_coco_eval()


def evaluated(api, truth, results, iou_type="bbox", params=(), **options):
    gt = api.COCO(truth, use_deepcopy=True)
    evaluator = api.COCOeval_faster(
        gt, gt.loadRes(results), iou_type, print_function=print, **options
    )
    vars(evaluator.params).update(copy.deepcopy(params))
    return finish(evaluator)


def numbers_of(evaluator):
    arrays = [evaluator.eval[key] for key in ("precision", "recall", "scores", "counts")]
    return [*arrays, evaluator.stats, evaluator.all_stats, evaluator.stats_as_dict]


@given(
    of_any("bbox", "segm", "boundary", "keypoints", most=3),
    st.sampled_from([{}, {"maxDets": [1, 2, 300]}, {"maxDets": [3]}, {"iouThrs": np.array([0.6])}]),
    st.sampled_from(
        [
            {},
            {"separate_eval": True},
            {"ranges": {"tiny": [0, 300], "rest": [300, 1e10]}},
            {"use_area": False, "boundary_dilation_ratio": 0.01},
        ]
    ),
)
def test_numbers_and_summary(pair, data, params, options):
    iou_type, truth, results = data
    if iou_type == "keypoints":
        options = options | {"kpt_oks_sigmas": [0.1] * 17}
    assert_agree(
        pair, lambda api: numbers_of(evaluated(api, truth, results, iou_type, params, **options))
    )


@few
@given(federated(data_sets()), st.sampled_from([[1, 10, 100], [2], [1, 2, 3, 4]]))
def test_lvis_style(pair, data, caps):
    params = {"maxDets": caps}
    del data[0]["images"][0]["neg_category_ids"]
    assert_agree(
        pair, lambda api: numbers_of(evaluated(api, *data, "bbox", params, lvis_style=True))
    )


@pytest.mark.parametrize("separate", [False, True])
def test_without_categories(pair, separate):
    data = coco_scene(4, images=9)
    assert_agree(
        pair,
        lambda api: numbers_of(
            evaluated(api, *data, "bbox", {"useCats": 0}, separate_eval=separate)
        ),
    )


def test_crowdpose(pair, reference_data):
    files = [str(reference_data / "crowdpose-4" / name) for name in ("gt.json", "results.json")]
    options = {"kpt_oks_sigmas": boxscore.get_protocol("crowdpose").parameters, "use_area": False}
    assert_agree(
        pair, lambda api: evaluated(api, *files, "keypoints_crowd", **options).stats_as_dict
    )


def test_only_the_print_function_hears_anything(pair, capsys, write):
    truth, results = coco_scene(1)
    heard = []
    for api in pair:
        gt, lines = api.COCO(write("gt.json", truth)), []
        api.COCOeval_faster(
            gt, gt.loadRes(write("dt.json", results)), "bbox", None, lines.append
        ).run()
        heard.append([re.sub(r"t=[\d.]+", "", line) for line in lines])
    assert heard[0] == heard[1] and capsys.readouterr() == ("", "")


def test_evaluate_also_accumulates_and_can_be_repeated_class_by_class(pair):
    """As torchmetrics does."""

    def client(api):
        evaluator, found = evaluated(api, *coco_scene(4, images=9)), []
        for id_ in list(evaluator.params.catIds):
            evaluator.params.catIds = [id_]
            evaluator.evaluate()
            evaluator.summarize()
            found += [evaluator.stats, sorted(evaluator.ious.items())]
            found.append(evaluator._summarize(0, 0.6, maxDets=10, catIds=[0]))
        return found

    assert_agree(pair, client)


def test_getters_and_copies(pair, tmp_path):
    truth, results = coco_scene(4, images=9)
    image, category = (truth["annotations"][0][key] for key in ("image_id", "category_id"))
    truth["images"] = [each | {"id": str(each["id"])} for each in truth["images"]]

    def client(api):
        gt = api.COCO(truth, use_deepcopy=True)
        strong = api.COCO.loadRes(gt, results, min_score=0.5)
        gt.anns[1]["fn"] = True
        gt.dump(tmp_path / "dump.json")
        return [
            [gt.get_img_ids(), gt.get_cat_ids(), gt.getAnnIds(None, None), gt.loadAnns(None)],
            [gt.get_ann_ids([image, image], category), gt.getAnns(image), gt.load_imgs([image])],
            [gt.load_cats([category]), dict(gt.cat_img_map), gt.img_ann_map[image]],
            [dict(gt), gt.to_dict(separate_fn=True), api.COCO.load_json(tmp_path / "dump.json")],
            [sorted(each.items()) for each in strong.load_anns(strong.get_ann_ids())],
        ]

    assert_agree(pair, client)
    assert not any("id" in each for each in results)


@few
@given(data_sets("segm", most=2), st.sampled_from([0.001, 0.02, 0.9]))
def test_masks(pair, data, ratio):
    forms = [each["segmentation"] for each in data[0]["annotations"]]
    forms += [{"size": [HEIGHT, WIDTH], "counts": [0, 900, HEIGHT * WIDTH - 900]}]

    def client(api):
        rles = [api.mask.segmToRle(each, WIDTH, HEIGHT) for each in forms]
        return rles + [api.mask.rleToBoundary(each, ratio) for each in rles]

    assert_agree(pair, client)


def in_batches(api, truth, results, ranks):
    """D-FINE's habit. It sorts the ids, but leaves the entries in the order they came in."""
    gt = copy.deepcopy(api.COCO(truth, use_deepcopy=True))
    evaluator = api.COCOeval_faster(gt, iouType="bbox", print_function=print, separate_eval=True)
    params, gathered = evaluator.params, []
    for batches in ranks:
        entries = []
        for batch in batches:
            found = [each for each in results if each["image_id"] in batch]
            evaluator.cocoDt = gt.loadRes(found) if found else api.COCO()
            params.imgIds = list(np.unique(batch))
            evaluator.evaluate()
            shape = len(params.catIds), len(params.areaRng), len(params.imgIds)
            entries.append(np.array(evaluator._evalImgs_cpp).reshape(shape))
        gathered += pickle.loads(pickle.dumps(entries))
    params.imgIds = np.unique([id_ for rank in ranks for batch in rank for id_ in batch]).tolist()
    evaluator._paramsEval = copy.deepcopy(params)
    evaluator._evalImgs_cpp = np.concatenate(gathered, axis=2).ravel().tolist()
    evaluator.accumulate()
    evaluator.summarize()
    return evaluator


@few
@given(data_sets())
def test_batches_from_several_ranks(pair, data):
    ids = [each["id"] for each in data[0]["images"]]
    ranks = [[ids[:2]], [[id_] for id_ in ids[2:]]]
    assert_agree(pair, lambda api: numbers_of(in_batches(api, *data, ranks)))


def test_an_image_that_pads_a_rank_counts_once(pair):
    real, ours = pair
    data = coco_scene(4, images=9)
    ids = sorted(each["id"] for each in data[0]["images"])
    with quiet():
        padded = in_batches(ours, *data, [[ids[:5]], [[*ids[5:], ids[0]]]])
        assert_same(numbers_of(evaluated(real, *data)), numbers_of(padded))


def test_batches_joined_end_to_end_are_refused(pair):
    with quiet():
        evaluator = evaluated(pair[1], *coco_scene(4, images=9), separate_eval=True)
        first = list(evaluator._evalImgs_cpp)
        evaluator.evaluate()
        evaluator._evalImgs_cpp = first + list(evaluator._evalImgs_cpp)
        with pytest.raises(boxscore.InputError, match="join the batches along the last"):
            evaluator.accumulate()


def test_what_a_trainer_saves_does_not_name_boxscore(pair):
    with quiet():
        saved = pickle.dumps(evaluated(pair[1], *coco_scene(4)).eval)
    assert not any("boxscore" in str(value) for _, value, _ in pickletools.genops(saved))
    assert pickle.loads(saved)["params"].maxDets == [1, 10, 100]


def test_an_evaluator_survives_pickling(pair):
    with quiet():
        expected = evaluated(pair[0], *coco_scene(4))
        evaluator = pickle.loads(pickle.dumps(evaluated(pair[1], *coco_scene(4))))
        assert_same(numbers_of(expected), numbers_of(finish(evaluator)))


def test_a_subclass_may_replace_the_overlaps(pair):
    truth, results = coco_scene(4, images=9)

    def client(api, **options):
        class Lenient(api.COCOeval_faster):
            def computeIoU(self, *cell):
                return np.sqrt(super().computeIoU(*cell))

        gt = api.COCO(truth, use_deepcopy=True)
        return finish(Lenient(gt, gt.loadRes(results), "bbox", **options)).stats

    assert_agree(pair, client)
    with pytest.raises(NotImplementedError, match="real faster_coco_eval back"):
        client(pair[1], lvis_style=True)


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints"])
def test_the_torch_evaluator(pair, iou_type):
    torch = pytest.importorskip("torch")
    from boxscore.compat.faster_coco_eval.torch_evaluator import FasterCocoEvaluator

    truth, results = coco_scene(4, iou_type, images=5)
    results = [
        {key: each[key] for key in each if key != "bbox" or iou_type == "bbox"} for each in results
    ]

    def prediction(image):
        found = [each for each in results if each["image_id"] == image]
        keys = {
            "labels": "category_id",
            "scores": "score",
            "boxes": "bbox",
            "keypoints": "keypoints",
        }
        made = {
            name: torch.tensor(np.array([each[key] for each in found]))
            for name, key in keys.items()
            if found and key in found[0]
        }
        if "boxes" in made:
            made["boxes"][:, 2:] += made["boxes"][:, :2]
        if iou_type == "segm" and found:
            masks = pair[0].mask.decode([each["segmentation"] for each in found])
            made["masks"] = torch.tensor(masks).permute(2, 0, 1)[:, None] * 0.9
        return made

    evaluator = FasterCocoEvaluator(pair[1].COCO(truth, use_deepcopy=True), [iou_type])
    ids = [each["id"] for each in truth["images"]]
    with quiet():
        for batch in (ids[:3], ids[2:]):
            evaluator.update({id_: prediction(id_) for id_ in batch})
        evaluator.synchronize_between_processes()
        evaluator.accumulate()
        evaluator.summarize()
        expected = evaluated(pair[0], truth, results, iou_type).stats_as_dict
    assert evaluator.stats_as_dict[iou_type] == expected
