"""One input has one outcome on every path: the same numbers and warnings, or a refusal."""

import copy
import functools
import json
import math
import pickle
import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scenes import finish, load, quiet, rle_of, stats_of

import boxscore

SIGMAS = [0.1, 0.2]
SIZE = {"height": 170, "width": 190}

corners, sides = st.sampled_from([0, 4, 8, 40]), st.sampled_from([32, 8, 36, 100])
places = st.fixed_dictionaries({"image_id": st.integers(1, 2), "category_id": st.integers(1, 2)})
boxes = st.tuples(corners, corners, sides, sides).map(list)


def geometry_in(box, iou_type, is_truth):
    x, y, width, height = box
    polygon = [x, y, x + width, y, x + width, y + height, x, y + height / 2]
    if iou_type in ("segm", "boundary"):
        return {"segmentation": [polygon] if is_truth else rle_of([polygon])}
    if iou_type == "keypoints":
        return {"keypoints": [x, y, 2, x + width, y + height, 2]}
    return {"obb": [*box, 0.25]} if iou_type == "obb" else {"bbox": box}


def as_text(record):
    for key in record.keys() & {"bbox", "area", "score", "iscrowd"}:
        record[key] = list(map(str, record[key])) if key == "bbox" else str(record[key])


def spoil(record):
    """Puts NaN into whichever geometry it has."""
    for key in record.keys() & {"bbox", "keypoints", "obb"}:
        record[key] = [math.nan, *record[key][1:]]
    if "segmentation" in record:
        record["segmentation"] = [[math.nan, 0, 9, 0, 9, 9]]


def hide_points(record):
    if "keypoints" in record:
        record["keypoints"] = [0] * 6


def only_box(record):
    for key in ("segmentation", "keypoints", "obb"):
        record.pop(key, None)
    record["bbox"] = [4, 4, 32, 32]


def with_(**fields):
    return lambda record: record.update(copy.deepcopy(fields))


def without(key):
    return lambda record: record.pop(key, None)


# Arrays can say the same as a record after these edits.
IN_ARRAYS = {
    "object: crowd": with_(iscrowd=1),
    "object: id 0": with_(id=0),
    "object: long id": with_(id=2**62),
    "object: no id": without("id"),
    "object: no iscrowd": without("iscrowd"),
    "object: no visible point": hide_points,
    "object: text": as_text,
    "result: text": as_text,
    "result: NaN score": with_(score=math.nan),
    "result: own area": with_(area=5),
}
EDITS = IN_ARRAYS | {
    "object: no area": without("area"),
    "object: no box": without("bbox"),
    "object: wordy area": with_(area="large"),
    "object: ignore": with_(ignore=1),
    "object: unlisted class": with_(category_id=77),
    "object: unlisted image": with_(image_id=99),
    "object: NaN": spoil,
    "result: NaN": spoil,
    "result: negative box": with_(bbox=[40, 40, -32, -32]),
    "result: five numbers": with_(bbox=[4, 4, 32, 32, 1]),
    "result: box too": with_(bbox=[0, 0, 100, 100]),
    "result: only a box": only_box,
    "result: polygon": with_(segmentation=[[0, 0, 32, 0, 32, 32, 0, 16]]),
    "result: no score": without("score"),
    "result: unlisted class": with_(category_id=77),
    "result: unknown image": with_(image_id=99),
}


@st.composite
def scenes(draw, iou_type, edits):
    objects, results = [], []
    for place, box in draw(st.lists(st.tuples(places, boxes), min_size=1, max_size=4)):
        area = draw(st.sampled_from([box[2] * box[3], 1024, 50]))
        fields = {"id": len(objects) + 1, "bbox": list(box), "area": area, "iscrowd": 0}
        objects.append(place | fields | geometry_in(box, iou_type, True))
    aims = st.sampled_from(objects).map(
        lambda each: ({key: each[key] for key in ("image_id", "category_id")}, list(each["bbox"]))
    )
    for place, box in draw(st.lists(aims | st.tuples(places, boxes), min_size=1, max_size=5)):
        box[0] += draw(st.sampled_from([0, 2, 6]))
        score = draw(st.sampled_from([0.5, 0.25, 0.75]))
        results.append(place | {"score": score} | geometry_in(box, iou_type, False))
    for name in draw(st.lists(st.sampled_from(sorted(edits)), max_size=3)):
        side = objects if name.startswith("object") else results
        for at in draw(st.sets(st.integers(0, len(side) - 1), min_size=1)):
            edits[name](side[at])
    images, classes = [SIZE | {"id": 1}, SIZE | {"id": 2}], [{"id": 1}, {"id": 2}]
    return {"images": images, "categories": classes, "annotations": objects}, results


def passing_through(base, *names):
    def forward(name):
        return lambda self, *given, **named: getattr(base, name)(self, *given, **named)

    return type("PassThrough", (base,), {name: forward(name) for name in names})


def read_everything(*objects):
    for each in objects:
        for name in ("dataset", "anns", "imgs", "cats", "imgToAnns", "catToImgs"):
            list(getattr(each, name).values())


def classic(truth, results, iou_type, steps=(), getters=(), before=None):
    class api:
        COCO = passing_through(boxscore.COCO, *getters)

    evaluator = passing_through(boxscore.COCOeval, *steps)(*load(api, truth, results), iou_type)
    evaluator.params.kpt_oks_sigmas = SIGMAS
    if before:
        before(evaluator)
    return finish(evaluator).stats


def read_views(evaluator):
    read_everything(evaluator.cocoGt, evaluator.cocoDt)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        evaluator.evaluate()
    for name in ("_gts", "_dts", "ious", "evalImgs"):
        copy.deepcopy(getattr(evaluator, name))


def read_and_pickle(evaluator):
    read_everything(evaluator.cocoDt)
    pair = evaluator.cocoGt, evaluator.cocoDt
    pair[0].__class__ = boxscore.COCO
    evaluator.cocoGt, evaluator.cocoDt = pickle.loads(pickle.dumps(pair))


def options(iou_type):
    return {"iou_type": iou_type} | ({"sigmas": SIGMAS} if iou_type == "keypoints" else {})


def one_call(truth, results, iou_type):
    return stats_of(boxscore.evaluate(truth, results, **options(iou_type)))


RECORD_PATHS = {
    "evaluate": one_call,
    "COCOeval": classic,
    "own evaluateImg": functools.partial(classic, steps=["evaluateImg"]),
    "own steps": functools.partial(classic, steps=["_prepare", "computeIoU", "computeOks"]),
    "own getters": functools.partial(classic, getters=["getAnnIds", "loadAnns", "annToRLE"]),
    "own index": functools.partial(classic, getters=["createIndex"]),
    "views read": functools.partial(classic, before=read_views),
    "pickled": functools.partial(classic, before=read_and_pickle),
}


def outcome(path, *given):
    """Each path has its own way to point at a record, so a message counts from its cause on."""
    with quiet(), warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            numbers = np.asarray(path(*copy.deepcopy(given))).tolist()
        except boxscore.InputError:
            return "refused"
    return numbers, sorted(str(each.message).split(": ", 1)[-1][:24] for each in caught)


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "boundary", "keypoints", "obb"])
@settings(max_examples=settings().max_examples // 3)
@given(data=st.data())
def test_records_and_files(tmp_path_factory, iou_type, data):
    scene = data.draw(scenes(iou_type, EDITS))
    files = [tmp_path_factory.getbasetemp() / name for name in ("gt.json", "dt.json")]
    for path, content in zip(files, scene, strict=True):
        path.write_text(json.dumps(content))
    expected = outcome(one_call, *scene, iou_type)
    for name, path in RECORD_PATHS.items():
        assert outcome(path, *scene, iou_type) == expected, name
        assert outcome(path, *files, iou_type) == expected, f"{name}, from files"


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "keypoints", "obb"])
def test_each_edit_alone(iou_type):
    """Drawn scenes leave some edits out, and which ones varies with the source code."""
    place, box = {"image_id": 1, "category_id": 1}, [4, 4, 32, 32]
    for edit, apply in EDITS.items():
        fields = place | {"bbox": box, "area": 1024, "iscrowd": 0}
        objects = [fields | {"id": id_} | geometry_in(box, iou_type, True) for id_ in (1, 2)]
        results = [place | {"score": 0.5} | geometry_in(box, iou_type, False)]
        apply(objects[0] if edit.startswith("object") else results[0])
        truth = {"images": [SIZE | {"id": 1}], "categories": [{"id": 1}], "annotations": objects}
        found = {
            name: outcome(path, truth, results, iou_type) for name, path in RECORD_PATHS.items()
        }
        assert found == dict.fromkeys(found, found["evaluate"]), edit


def per_image(records, iou_type, *fields):
    """One dict of arrays for each image."""
    images = []
    for image in (1, 2):
        mine = [each for each in records if each["image_id"] == image]

        def column(key, *shape, mine=mine):
            return np.array([each.get(key, 0) for each in mine], float).reshape(-1, *shape)

        item = {"labels": column("category_id").astype(int)}
        item |= {"scores" if key == "score" else key: column(key) for key in fields}
        if iou_type in ("segm", "boundary"):
            masks = (each["segmentation"] for each in mine)
            item["masks"] = [each if isinstance(each, dict) else rle_of(each) for each in masks]
        elif iou_type == "obb":
            item["boxes"] = column("obb", 5)
        elif iou_type == "keypoints":
            item["keypoints"] = column("keypoints", 2, 3)
        if iou_type in ("bbox", "keypoints") and "bbox" in records[0]:
            item["boxes"] = column("bbox", 4)
        images.append(item)
    return images


def as_arrays(truth, results, iou_type):
    objects = per_image(truth["annotations"], iou_type, "area", "iscrowd")
    return objects, per_image(results, iou_type, "score")


def array_options(iou_type):
    return options(iou_type) | ({"box_format": "xywh"} if iou_type in ("bbox", "keypoints") else {})


def arrays(truth, results, iou_type):
    return stats_of(
        boxscore.evaluate(*as_arrays(truth, results, iou_type), **array_options(iou_type))
    )


def streamed(truth, results, iou_type):
    evaluator = boxscore.Evaluator(**array_options(iou_type))
    for objects, found in zip(*as_arrays(truth, results, iou_type), strict=True):
        evaluator.update([found], [objects])
    return stats_of(evaluator.compute())


def matrix(truth, results, iou_type):
    rows = [
        [each["image_id"], *each["bbox"], each["score"], each["category_id"]] for each in results
    ]
    return classic(truth, np.array(rows, float), iou_type, before=read_views)


@pytest.mark.parametrize("iou_type", ["bbox", "segm", "boundary", "keypoints", "obb"])
@settings(max_examples=settings().max_examples // 2)
@given(data=st.data())
def test_arrays(iou_type, data):
    scene = data.draw(scenes(iou_type, IN_ARRAYS))
    expected = outcome(one_call, *scene, iou_type)
    for path in [arrays, streamed] + [matrix] * (iou_type == "bbox"):
        assert outcome(path, *scene, iou_type) == expected, path.__name__


@settings(max_examples=settings().max_examples // 2)
@given(scene=scenes("bbox", IN_ARRAYS))
def test_the_metric(scene):
    torch = pytest.importorskip("torch")
    from boxscore.torch import MeanAveragePrecision

    def metric(truth, results, iou_type):
        objects, found = (
            [{key: torch.as_tensor(column) for key, column in each.items()} for each in side]
            for side in as_arrays(truth, results, iou_type)
        )
        # Its own thresholds are torchmetrics', which are rounded to float32.
        usual = boxscore.Params("bbox")
        measure = MeanAveragePrecision(
            "xywh", iou_thresholds=usual.iouThrs.tolist(), rec_thresholds=usual.recThrs.tolist()
        )
        measure.update(found, objects)
        return [float(value) for value in list(measure.compute().values())[:12]]

    numbers, warned = outcome(one_call, *scene, "bbox")
    assert outcome(metric, *scene, "bbox") == (pytest.approx(numbers, abs=1e-6), warned)
