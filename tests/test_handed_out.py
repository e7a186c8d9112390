"""A COCO object builds records on request and forgets them, yet behaves as pycocotools' does."""

import copy
import json
import multiprocessing
import pickle
import pickletools
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scenes import (
    PYCOCOTOOLS,
    assert_both_agree,
    coco_scene,
    finish,
    load,
    numbers_of,
    quiet,
    score,
)

import boxscore
from boxscore.runtime import collector_paused


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    paths = [tmp_path_factory.mktemp("scene") / name for name in ("gt.json", "dt.json")]
    truth, results = coco_scene(3, "segm", images=30)
    results = [each | {"bbox": [8, 8, 40, 40 + at]} for at, each in enumerate(results)]
    for path, content in zip(paths, (truth, results), strict=True):
        path.write_text(json.dumps(content))
    return paths


def epoch(coco):
    """As torchvision's CocoDetection reads. It keeps no record."""
    return [
        json.dumps([coco.loadImgs(id_), coco.loadAnns(coco.getAnnIds(id_))])
        for id_ in sorted(coco.imgs.keys())
    ]


def image_of(coco, id_):
    return coco.anns[id_]["image_id"]


def edit_later(coco, id_):
    """Only a part of the record is held while everything else is read."""
    box = coco.loadAnns(id_)[0]["bbox"]
    epoch(coco)
    box[2] += 9


STEPS = {
    "field": lambda coco, id_: coco.loadAnns([id_])[0].update(iscrowd=1),
    "new field": lambda coco, id_: coco.anns[id_].update(note=[id_]),
    "class": lambda coco, id_: coco.anns[id_].update(category_id=min(coco.cats)),
    "box": lambda coco, id_: coco.anns[id_]["bbox"].__setitem__(0, 3.5),
    "held part": edit_later,
    "image": lambda coco, id_: coco.loadImgs(image_of(coco, id_))[0].update(name="edited"),
    "image's list": lambda coco, id_: coco.imgToAnns[image_of(coco, id_)].reverse(),
    "index": lambda coco, id_: coco.anns.update({id_: coco.anns[id_] | {"area": 5}}),
    "whole list": lambda coco, id_: coco.dataset["annotations"][id_].update(area=2000),
    "info": lambda coco, id_: coco.dataset.update(info={"id": id_}),
    "values": lambda coco, id_: list(coco.anns.values()),
    "reindexed": lambda coco, id_: coco.createIndex(),
    "epoch": lambda coco, id_: epoch(coco),
    "copied": None,
}


@given(steps=st.lists(st.tuples(st.sampled_from(list(STEPS)), st.integers(1, 9)), max_size=4))
def test_edits_are_seen_by_reads_copies_and_evaluations(files, steps):
    def client(api):
        gt = api.COCO(str(files[0]))
        for name, id_ in steps:
            if STEPS[name]:
                STEPS[name](gt, id_)
            else:
                gt = pickle.loads(pickle.dumps(gt))
        images, classes = sorted({image_of(gt, id_) for id_ in range(1, 10)}), [min(gt.cats)]
        answers = [
            epoch(gt),
            gt.getAnnIds(images, iscrowd=False),
            gt.getAnnIds(catIds=classes, areaRng=[50, 5000]),
            gt.getImgIds(catIds=classes),
            json.dumps(gt.dataset),
        ]
        evaluator = api.COCOeval(gt, gt.loadRes(str(files[1])), "bbox")
        evaluator.params.imgIds, evaluator.params.catIds = images[:6], classes
        return answers, numbers_of(finish(evaluator))

    assert_both_agree(client)


def test_unedited_records_are_forgotten_and_never_pickled(files):
    with quiet():
        gt = boxscore.COCO(files[0])
    gt.by_image, gt.by_class = gt.imgToAnns, gt.catToImgs  # as mmdet does
    assert gt.dataset["categories"] and "annotations" in gt.dataset
    gt.dataset.setdefault("info", {})
    before = len(pickle.dumps(gt))
    expected = epoch(gt)
    [gt.annToMask(each) for id_ in gt.imgs for each in gt.by_image[id_]]
    epoch(gt)
    assert len(gt._source.annotations.ledger) < len(gt.anns)
    held = gt.anns[1]
    copied, its_own = pickle.loads(pickle.dumps((gt, held)))
    assert copied.anns[1] is its_own and copied.by_image is copied.imgToAnns
    assert epoch(copied) == expected
    assert len(pickle.dumps(gt)) < 1.1 * before


@pytest.mark.parametrize(
    "new_id", [lambda id_: id_ - 1, lambda id_: id_ // 2, str, (2**70).__add__]
)
def test_getters_with_unusual_ids(write, new_id):
    truth, _ = coco_scene(3, images=6)
    for each in truth["annotations"]:
        each["id"] = new_id(each["id"])
    path = str(write("gt.json", truth))
    assert_both_agree(lambda api: (epoch(gt := api.COCO(path)), dict(gt.anns), -5 in gt.anns))


def test_views_are_dicts_in_every_use(files):
    def client(api):
        uses = (
            json.dumps,
            dict,
            copy.copy,
            copy.deepcopy,
            lambda each: {**each},
            lambda each: list(each.items()),
        )
        names = "dataset", "anns", "imgs", "imgToAnns"
        return [use(getattr(api.COCO(str(files[0])), name)) for use in uses for name in names]

    assert_both_agree(client)


@pytest.mark.parametrize("source", ["file", "list"])
def test_loops_over_images_and_classes_see_edited_results(files, source):
    def client(api):
        results = files[1] if source == "file" else json.loads(files[1].read_text())
        gt, dt = load(api, files[0], results)
        dt.anns[2].update(score=7, area=10, category_id=max(gt.cats))
        found = []
        for name, ids in (
            ("catIds", list(gt.cats)),
            ("imgIds", [image_of(dt, 1), image_of(dt, 2)]),
        ):
            for id_ in ids:
                evaluator = api.COCOeval(gt, dt, "segm")
                setattr(evaluator.params, name, [id_])
                found.append(numbers_of(finish(evaluator)))
        return found

    assert_both_agree(client)


def test_boxes_do_not_become_masks_by_being_read():
    truth, _ = coco_scene(3, "segm")
    results = [
        {key: each[key] for key in ("image_id", "category_id", "bbox")} | {"score": 1}
        for each in truth["annotations"]
    ]
    with quiet():
        assert (
            load(boxscore, truth, [])[0].loadRes(results).dataset["annotations"][0]["segmentation"]
        )
    with pytest.raises(boxscore.InputError, match="masks were asked for"):
        boxscore.evaluate(truth, results, iou_type="segm")


@pytest.mark.parametrize("method", ["fork", "spawn"])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_worker_sees_the_edits_of_its_parent(files, method):
    if method not in multiprocessing.get_all_start_methods():
        pytest.skip(f"no {method} here")
    with quiet():
        gt = boxscore.COCO(files[0])
    gt.loadAnns(3)[0]["bbox"][0] = -7
    with multiprocessing.get_context(method).Pool(1) as pool:
        assert pool.apply(boxscore.COCO.loadAnns, (gt, 3))[0]["bbox"][0] == -7


def test_a_view_is_built_while_another_thread_builds_one(files):
    """So no lock is held, which a forked child would inherit."""
    entered, released = threading.Event(), threading.Event()

    class Slow(dict):
        def __getitem__(self, key):
            entered.set()
            assert released.wait(20)
            return super().__getitem__(key)

    with quiet():
        gt, other = boxscore.COCO(files[0]), boxscore.COCO(files[0])
    gt._source.sections["categories"] = [Slow(id=1)]
    with ThreadPoolExecutor(1) as pool:
        building = pool.submit(lambda: gt.cats)
        assert entered.wait(20) and other.cats
        released.set()
        assert list(building.result()) == [1]


def test_evalimgs_as_json_from_threads_and_with_long_ids():
    truth, results = coco_scene(3, images=20)
    for each in truth["annotations"]:
        each["id"] += 2**60

    def client(api):
        evaluator = score(api, truth, results)
        with ThreadPoolExecutor(4) as pool:
            ids = list(
                pool.map(lambda _: [each["gtIds"] for each in evaluator.evalImgs if each], range(8))
            )
        text = json.dumps(score(api, truth, results).evalImgs, default=lambda each: each.tolist())
        return ids, json.loads(text)

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        assert_both_agree(client)
    finally:
        sys.setswitchinterval(interval)


def test_pickles_name_only_public_classes(files):
    evaluator = score(boxscore, *files, "segm")
    evaluator.cocoGt.anns[1]["note"] = evaluator.cocoDt.anns[1]["id"]
    texts = {
        text for _, text, _ in pickletools.genops(pickle.dumps(evaluator)) if isinstance(text, str)
    }
    assert {text for text in texts if text.startswith("boxscore")} == {"boxscore"}


def test_a_saved_eval_loads_without_boxscore(files):
    saved = score(boxscore, *files).eval
    assert type(saved) is dict
    code = (
        "import pickle, sys; sys.modules['boxscore'] = None; saved = pickle.load(sys.stdin.buffer);"
        "print(saved['params'].maxDets, saved['scores'].sum())"
    )
    printed = subprocess.check_output([sys.executable, "-c", code], input=pickle.dumps(saved))
    assert (
        printed.decode().strip()
        == f"[1, 10, 100] {score(PYCOCOTOOLS, *files).eval['scores'].sum()}"
    )


def test_a_coco_takes_over_the_attributes_of_another(files):
    def client(api):
        pair = api.COCO(), api.COCO()
        for new, loaded in zip(pair, load(api, *files), strict=True):
            new.__dict__.update(loaded.__dict__)
        return epoch(pair[0]), finish(api.COCOeval(*pair, "bbox")).stats

    assert_both_agree(client)


def test_a_batch_of_results_is_freed_without_the_collector(files):
    class Result(dict):
        pass

    with quiet(), collector_paused():
        truth = boxscore.COCO(files[0])
        batch = [Result(each) for each in json.loads(files[1].read_text())]
        first = weakref.ref(batch[0])
        finish(boxscore.COCOeval(truth, truth.loadRes(batch), "bbox"))
        del batch
        assert first() is None


def test_an_own_anntorle_is_not_asked_about_unlisted_images(files):
    truth = json.loads(files[0].read_text())
    polygon = {"segmentation": [[0, 0, 9, 0, 9, 9]], "image_id": 999, "id": 10**6}
    truth["annotations"].append(truth["annotations"][0] | polygon)

    def client(api):
        class Own(api.COCO):
            def annToRLE(self, ann):
                return super().annToRLE(ann)

        pair = load(SimpleNamespace(COCO=Own), truth, files[1])
        return finish(api.COCOeval(*pair, "segm")).stats

    with pytest.warns(UserWarning, match="999"):
        assert_both_agree(client)


def test_subclasses_that_delegate_or_have_a_load_of_their_own(files):
    def client(api):
        class Loading(api.COCO):
            def _load(self, image):
                return self.loadAnns(self.getAnnIds(image))

        truth = Loading(str(files[0]))

        class Delegating(api.COCO):
            def __init__(self):
                pass

            def __getattr__(self, name):
                return getattr(truth, name)

        evaluator = api.COCOeval(Delegating(), truth.loadRes(str(files[1])), "bbox")
        return finish(evaluator).stats, copy.deepcopy(api.COCO()).anns

    assert_both_agree(client)


@pytest.mark.parametrize("is_read", [False, True])
def test_an_area_written_into_the_callers_dicts_after_loadres_counts(files, is_read):
    def client(api):
        truth, results = api.COCO(str(files[0])), json.loads(files[1].read_text())
        found = truth.loadRes(results)
        for each in results[1::2]:
            each["area"] = 5
        areas = is_read and [each["area"] for each in found.anns.values()]
        return areas, finish(api.COCOeval(truth, found, "bbox")).stats

    assert_both_agree(client)
