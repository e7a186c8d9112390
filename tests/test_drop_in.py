"""What real clients do with pycocotools, run under both libraries."""

import copy
import pickle
import re
from collections import defaultdict

import numpy as np
import pytest
from scenes import (
    PYCOCOTOOLS,
    assert_both_agree,
    assert_same,
    coco_scene,
    finish,
    load,
    numbers_of,
    quiet,
    score,
)

import boxscore


@pytest.fixture(params=["bbox", "segm", "keypoints"])
def iou_type(request):
    return request.param


@pytest.fixture
def files(write, iou_type):
    truth, results = coco_scene(3, iou_type, images=14)
    return write("gt.json", truth), write("dt.json", results)


def by_evaluate(evaluator):
    evaluator.evaluate()
    return evaluator.evalImgs


def by_hand(evaluator, meddle=lambda evaluator: None):
    """As DETR does."""
    params = evaluator.params
    evaluator._prepare()
    overlap = evaluator.computeOks if params.iouType == "keypoints" else evaluator.computeIoU
    evaluator.ious = {(i, c): overlap(i, c) for i in params.imgIds for c in params.catIds}
    meddle(evaluator)
    return [
        evaluator.evaluateImg(image, category, size, params.maxDets[-1])
        for category in params.catIds
        for size in params.areaRng
        for image in params.imgIds
    ]


def with_edited_overlaps(evaluator):
    def meddle(evaluator):
        for matrix in evaluator.ious.values():
            matrix *= 0.9 if len(matrix) else 1

    return by_hand(evaluator, meddle)


def with_edited_tables(evaluator):
    def meddle(evaluator):
        for annotations in evaluator._gts.values():
            for annotation in annotations[:1]:
                annotation["ignore"] = 1

    return by_hand(evaluator, meddle)


def with_edited_records(evaluator):
    records = by_evaluate(evaluator)
    next(filter(None, records))["dtIgnore"][:] = True
    return records


def with_dropped_records(evaluator):
    return [None if at % 7 == 0 else each for at, each in enumerate(by_evaluate(evaluator))]


def through_pickle(evaluator):
    return pickle.loads(pickle.dumps(by_evaluate(evaluator)))


@pytest.mark.parametrize(
    "cells",
    [
        by_evaluate,
        by_hand,
        with_edited_overlaps,
        with_edited_tables,
        with_edited_records,
        with_dropped_records,
        through_pickle,
    ],
)
@pytest.mark.filterwarnings("ignore:.*'ignore' is set")
def test_batches_stitched_together(iou_type, cells):
    truth, results = coco_scene(3, iou_type, images=14)
    ids = sorted(each["id"] for each in truth["images"])

    def client(api):
        gt, _ = load(api, truth, results)
        evaluator, slabs, seen = api.COCOeval(gt, iouType=iou_type), [], []
        for batch in (ids[9:], ids[:4], ids[4:9], ids[:2]):
            mine = [dict(each) for each in results if each["image_id"] in batch]
            evaluator.cocoDt = api.COCO.loadRes(gt, mine) if batch[0] != ids[4] else api.COCO()
            evaluator.params.imgIds = batch
            slabs.append(
                np.asarray(cells(evaluator)).reshape(-1, len(evaluator.params.areaRng), len(batch))
            )
            seen += batch
        kept, where = np.unique(seen, return_index=True)
        evaluator.evalImgs = list(np.concatenate(slabs, 2)[..., where].flatten())
        evaluator.params.imgIds = list(kept)
        evaluator._paramsEval = copy.deepcopy(evaluator.params)
        evaluator.accumulate(), evaluator.summarize()
        if api is boxscore and cells is not with_dropped_records:
            assert evaluator.to_result().map == evaluator.stats[0]
        return numbers_of(evaluator), evaluator.evalImgs

    assert_both_agree(client)


def test_an_entry_of_evalimgs_is_a_dict_in_every_use():
    expected = next(filter(None, score(PYCOCOTOOLS, *coco_scene(3)).evalImgs))
    uses = [
        dict,
        copy.copy,
        copy.deepcopy,
        len,
        list,
        lambda e: {**e},
        lambda e: {} | e,
        lambda e: e.get("dtIds"),
    ]
    for use in (
        *uses,
        lambda e: "gtIds" in e,
        lambda e: list(e.values()),
        lambda e: e.pop("gtIds"),
    ):
        found = next(filter(None, score(boxscore, *coco_scene(3)).evalImgs))
        assert_same(use(dict(expected)), use(found))


def shrunk(self, image, category, original):
    return np.asarray(original(self, image, category)) * 0.9


@pytest.mark.parametrize("how", ["subclass", "instance", "class"])
def test_an_overridden_overlap_takes_effect(files, iou_type, how, monkeypatch):
    name = "computeOks" if iou_type == "keypoints" else "computeIoU"

    def client(api):
        original = getattr(api.COCOeval, name)
        method = {name: lambda self, image, category: shrunk(self, image, category, original)}
        kind = type("Custom", (api.COCOeval,), method) if how == "subclass" else api.COCOeval
        evaluator = kind(*load(api, *files), iou_type)
        if how == "instance":
            setattr(evaluator, name, method[name].__get__(evaluator))
        if how == "class":
            monkeypatch.setattr(kind, name, method[name])
        return numbers_of(finish(evaluator))

    assert_both_agree(client)


def test_a_patched_mask_iou_takes_effect(monkeypatch):
    def client(api):
        original = api.mask.iou
        monkeypatch.setattr(api.mask, "iou", lambda *given: np.asarray(original(*given)) * 0.9)
        return numbers_of(score(api, *coco_scene(3)))

    assert_both_agree(client)


def test_a_subclass_with_an_iou_type_of_its_own():
    class Everything(boxscore.COCOeval):
        def computeIoU(self, image, category):
            return np.ones((len(self._dts[image, category]), len(self._gts[image, category])))

    truth, _ = coco_scene(3, crowds=0)
    results = [each | {"score": 1, "bbox": [900, 900, 5, 5]} for each in truth["annotations"]]
    evaluator = Everything(*load(boxscore, truth, results))
    evaluator.params.iouType = "anything"
    assert finish(evaluator).stats[0] == pytest.approx(1)


def test_overridden_prepare_and_getters(files, iou_type):
    def client(api):
        class Odd(api.COCO):
            def getAnnIds(self, *filters, **named):
                return [id_ for id_ in super().getAnnIds(*filters, **named) if id_ % 3]

        class Strict(api.COCOeval):
            def _prepare(self):
                super()._prepare()
                self._dts = defaultdict(list, {key: found[:2] for key, found in self._dts.items()})

        gt = Odd(str(files[0]))
        kinds = api.COCOeval, Strict
        return [numbers_of(finish(kind(gt, gt.loadRes(str(files[1])), iou_type))) for kind in kinds]

    assert_both_agree(client)


def test_a_subclass_that_overrides_no_step_builds_no_dicts(files, iou_type):
    class Quiet(boxscore.COCOeval):
        def summarize(self):
            self.stats = [self.eval["recall"].max()]

    gt, dt = load(boxscore, *files)
    finish(Quiet(gt, dt, iou_type))
    assert not any(len(each._source.annotations.ledger) for each in (gt, dt))


def test_another_schema_through_create_index(write):
    truth, results = coco_scene(3)
    path = write(
        "gt.json",
        {
            "frames": truth["images"],
            "things": truth["annotations"],
            "categories": truth["categories"],
        },
    )

    def client(api):
        class Frames(api.COCO):
            def createIndex(self):
                self.dataset |= {
                    "images": self.dataset["frames"],
                    "annotations": self.dataset["things"],
                }
                super().createIndex()

        gt = Frames(str(path))
        return numbers_of(finish(api.COCOeval(gt, gt.loadRes(copy.deepcopy(results)), "bbox")))

    assert_both_agree(client)


EDITS = {
    "annotation": lambda gt, dt: gt.dataset["annotations"][0].update(iscrowd=1),
    "loaded": lambda gt, dt: gt.loadAnns(1)[0].update(area=5),
    "replaced": lambda gt, dt: gt.anns.update({1: gt.anns[1] | {"iscrowd": 1}}),
    "index": lambda gt, dt: setattr(gt, "imgToAnns", dict(list(gt.imgToAnns.items())[::2])),
    "list without reindexing": lambda gt, dt: gt.dataset["annotations"].clear(),
    "reindexed": lambda gt, dt: (gt.dataset["annotations"].pop(), gt.createIndex()),
    "scores": lambda gt, dt: [each.update(score=-each["score"]) for each in dt.anns.values()],
    "shallow copy": lambda gt, dt: copy.copy(gt).anns[1].update(iscrowd=1),
}


@pytest.mark.parametrize("edit", EDITS)
def test_the_next_evaluation_sees_an_edit(files, iou_type, edit):
    def client(api):
        evaluator = api.COCOeval(*load(api, *files), iou_type)
        before = numbers_of(finish(evaluator))
        EDITS[edit](evaluator.cocoGt, evaluator.cocoDt)
        return before, numbers_of(finish(evaluator))

    assert_both_agree(client)


@pytest.mark.parametrize(
    "duplicate", [copy.deepcopy, lambda each: pickle.loads(pickle.dumps(each))]
)
def test_copies_outlive_their_files(files, iou_type, duplicate):
    expected = score(PYCOCOTOOLS, *files, iou_type)
    evaluator = duplicate(boxscore.COCOeval(*duplicate(load(boxscore, *files)), iou_type))
    files[0].unlink(), files[1].write_text("[]")
    evaluator.evaluate()
    assert len(evaluator.evalImgs) == len(expected.evalImgs)
    evaluator = duplicate(evaluator)
    evaluator.accumulate(), evaluator.summarize()
    assert_same(numbers_of(expected), numbers_of(evaluator))
    assert_same(list(expected.cocoDt.anns), list(evaluator.cocoDt.anns))


@pytest.mark.parametrize("read_first", [False, True])
def test_accumulating_a_part_equals_evaluating_it(read_first):
    truth, results = coco_scene(8, images=12)
    evaluator = score(boxscore, truth, results)
    part = {"imgIds": evaluator.params.imgIds[3::2], "catIds": evaluator.params.catIds[-1:]}
    params = copy.deepcopy(evaluator.params)
    vars(params).update(part)
    if read_first:
        evaluator.evalImgs = copy.deepcopy(evaluator.evalImgs)
    evaluator.accumulate(params), evaluator.summarize()
    assert_same(numbers_of(score(PYCOCOTOOLS, truth, results, **part)), numbers_of(evaluator))


def test_views_getters_and_printed_text(files, iou_type):
    def client(api):
        with quiet() as text:
            gt, dt = load(api, *files)
            images, classes = gt.getImgIds(), gt.getCatIds()
            views = [
                getattr(each, name)
                for each in (gt, dt)
                for name in ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs")
            ]
            answers = [
                gt.getAnnIds(images[:5], classes[:1]),
                gt.getAnnIds(images[0], iscrowd=False),
                gt.getAnnIds(areaRng=[50, 9216], iscrowd=0),
                gt.getImgIds(images[:9], classes[:2]),
                gt.getImgIds(catIds=classes[0]),
                gt.getCatIds(catNms=[f"class {classes[0]}"]),
                gt.loadImgs(images[0]),
                gt.loadCats(np.array(classes)),
                [
                    (gt.annToRLE(each), gt.annToMask(each))
                    for each in gt.anns.values()
                    if iou_type == "segm"
                ],
                gt.loadNumpyAnnotations(np.array([[images[0], 1, 2, 3, 4, 0.5, 3]])),
                gt.loadRes([{"image_id": images[1], "caption": "a cat"}]).dataset,
            ]
            found = copy.deepcopy((views, answers))
            finish(api.COCOeval(gt, dt, iou_type))
        return found, re.sub(r"t=[\d.]+", "", text.getvalue())

    assert_both_agree(client)


def test_a_real_pycocotools_object_can_be_evaluated(files, iou_type):
    found = finish(boxscore.COCOeval(*load(PYCOCOTOOLS, *files), iou_type))
    assert_same(numbers_of(score(PYCOCOTOOLS, *files, iou_type)), numbers_of(found))


def test_show_anns(files, iou_type):
    pyplot = pytest.importorskip("matplotlib.pyplot")
    pyplot.switch_backend("agg")
    gt, _ = load(boxscore, *files)
    plain = [each for each in gt.anns.values() if not each["iscrowd"]][:3]
    gt.showAnns(plain, draw_bbox=True)
    outlines = sum(len(each.get("segmentation", ())) + 1 for each in plain)
    assert len(pyplot.gca().collections[0].get_paths()) == outlines
    pyplot.close("all")


def test_download_stays_in_its_folder(write, tmp_path):
    gt = boxscore.COCO()
    url = write("source.jpg", b"pixels").as_uri()
    gt.imgs = {
        id_: {"id": id_, "file_name": name, "coco_url": url}
        for id_, name in enumerate(["a.jpg", "../b.jpg"])
    }
    with pytest.raises(boxscore.InputError, match="leads out"):
        gt.download(tmp_path / "out")
    assert (tmp_path / "out/a.jpg").read_bytes() == b"pixels"
    assert not (tmp_path / "b.jpg").exists()


def test_scores_are_those_of_the_accumulation_whenever_they_are_read():
    def client(api):
        evaluator = score(api, *coco_scene(3, images=8))
        accumulated = evaluator.eval
        accumulated["precision"][:] = 0
        evaluator.params.maxDets, evaluator.params.catIds = [1], evaluator.params.catIds[:1]
        evaluator.evaluate()
        rebuilt = type(accumulated)(pickle.loads(pickle.dumps(accumulated)))
        return [
            list(rebuilt),
            rebuilt.get("nothing"),
            {**accumulated}["scores"],
            rebuilt["precision"],
        ]

    assert_both_agree(client)
