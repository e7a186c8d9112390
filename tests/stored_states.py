"""Objects in every kind of state, made through the public interface alone.

There are two cats, and the detections are a hit, a false positive and a hit. A release with a new
format version keeps them for good: `stored_states.write("tests/states-v3.txt")`.
"""

import base64
import copy
import io
import json
import lzma
import os
import pickle
import tempfile
from pathlib import Path

import numpy as np

from boxscore import COCO, COCOeval, Evaluator, evaluate

HIT, ELSEWHERE = [10, 10, 20, 20], [40, 40, 20, 20]
FOUND = [(1, HIT, 0.9), (1, ELSEWHERE, 0.8), (2, HIT, 0.7), (3, HIT, 0.95)]
"""Image 3 has a third cat, and is for after loading."""

SETTINGS = {
    "coco": {},
    "segm": {"iou_type": "segm"},
    "keypoints": {"iou_type": "keypoints"},
    "voc07": {"protocol": "voc07"},
    "voc12": {"protocol": "voc12"},
    "lvis": {"protocol": "lvis"},
    "options": {
        "iou_thresholds": [0.3, 0.5],
        "max_detections": 5,
        "min_score": 0.1,
        "nms_iou": 0.9,
    },
}
METRICS = {
    "coco": {},
    "masks": {"iou_type": ("bbox", "segm"), "class_metrics": True},
    "micro": {"average": "micro", "class_metrics": True, "extended_summary": True},
    "options": {"iou_thresholds": [0.5], "max_detection_thresholds": [1, 5, 100]},
    "voc12": {"protocol": "voc12"},
}


class NamedCOCO(COCO):
    def __init__(self, path):
        super().__init__(path)
        self.version = "2017"


class OwnState:
    def __getstate__(self):
        return dict(vars(self))

    def __setstate__(self, state):
        vars(self).update(state)


class OwnCOCO(OwnState, COCO):
    pass


class OwnEval(OwnState, COCOeval):
    pass


class CellByCell(COCOeval):
    def computeIoU(self, imgId, catId):
        return super().computeIoU(imgId, catId)


def record(image, box, **more):
    x, y, w, h = box
    polygon = [x, y, x + w, y, x + w, y + h, x, y + h]
    shapes = {"bbox": [*box], "segmentation": [polygon], "keypoints": [x, y, 2] * 17}
    return {"image_id": image, "category_id": 1, **shapes, **more}


def truth():
    lists = {"neg_category_ids": [], "not_exhaustive_category_ids": []}
    fields = {"area": 400, "iscrowd": 0, "num_keypoints": 17, "note": "é"}
    return {
        "images": [{"id": id_, "width": 64, "height": 64, **lists} for id_ in (1, 2)],
        "annotations": [record(id_, HIT, id=id_ + 10, **fields) for id_ in (1, 2)],
        "categories": [{"id": 1, "name": "cat"}],
    }


def results():
    return [record(image, box, score=score) for image, box, score in FOUND[:3]]


def batch(*ids, wrap=np.array):
    """The detections and the truth, with one dict per image."""

    def arrays(boxes, **more):
        masks = np.zeros((len(boxes), 64, 64), bool)
        for mask, (x, y, w, h) in zip(masks, boxes, strict=True):
            mask[y : y + h, x : x + w] = True
        columns = {
            "boxes": [[x, y, x + w, y + h] for x, y, w, h in boxes],
            "keypoints": [[[x, y, 2]] * 17 for x, y, _, _ in boxes],
            "labels": [1] * len(boxes),
        }
        return {key: wrap(each) for key, each in {**columns, "masks": masks, **more}.items()}

    found = [[each[1:] for each in FOUND if each[0] == id_] for id_ in ids]
    return (
        [arrays([box for box, _ in each], scores=[score for _, score in each]) for each in found],
        [arrays([HIT], area=[400]) | {"image_id": id_} for id_ in ids],
    )


def evaluator(name, *ids):
    made = Evaluator(**{"protocol": "coco"} | SETTINGS[name], class_names={1: "cat"})
    for id_ in ids:
        detections, objects = batch(id_)
        lists = {"neg_category_ids": [], "not_exhaustive_category_ids": []}
        made.update(detections, [objects[0] | lists] if name == "lvis" else objects)
    return made


def undecided(wrap=np.array):
    """Corners within 0..1. Their IoU is 0.25, or 1.44 / 1.96 if they turn out to be pixels."""
    found = {"boxes": [[0.0, 0.0, 0.4, 0.4]], "labels": [1], "scores": [0.9]}
    cat = {"boxes": [[0.0, 0.0, 0.2, 0.2]], "labels": [1]}
    return [[{key: wrap(each) for key, each in side.items()}] for side in (found, cat)]


def in_memory():
    coco = COCO()
    coco.dataset = truth()
    coco.createIndex()
    return coco


def write_files():
    box = "<xmin>10</xmin><ymin>10</ymin><xmax>30</xmax><ymax>30</ymax>"
    xml = f"<annotation><object><name>cat</name><bndbox>{box}</bndbox></object></annotation>"
    texts = {
        "truth.json": json.dumps(truth()),
        "results.json": json.dumps(results()),
        "voc/1.xml": xml,
        "voc/2.xml": xml,
        "found/comp4_det_val_cat.txt": "1 .9 10 10 30 30\n1 .8 40 40 60 60\n2 .7 10 10 30 30\n",
        "labels/1.txt": "0 .3 .3 .2 .2\n",
        "labels/2.txt": "0 .3 .3 .2 .2\n",
        "yolo/1.txt": "0 .3 .3 .2 .2 .9\n0 .8 .8 .2 .2 .8\n",
        "yolo/2.txt": "0 .3 .3 .2 .2 .7\n",
    }
    for name, text in texts.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(text, encoding="utf-8")


def result_states():
    for name, settings in SETTINGS.items():
        yield f"result files {name}", evaluate("truth.json", "results.json", **settings)
    yield "result dicts", evaluate(truth(), results())
    yield "result arrays", evaluate(*batch(1, 2)[::-1])
    yield "result folders voc07", evaluate("voc", "found", "voc07")
    yield "result yolo", evaluate("labels", "yolo", class_names=["cat"])
    yield "result streamed", evaluator("coco", 1, 2).compute()
    used = evaluate("truth.json", "results.json")
    _, used.label = (used.curves, used.per_class), "run 7"
    yield "result used", used


def evaluator_states():
    for name in SETTINGS:
        yield f"evaluator {name}", evaluator(name, 1, 2)
    yield "empty", evaluator("coco")
    unsure = Evaluator("voc12")
    unsure.update(*undecided())
    yield "undecided", unsure


def coco_states():
    rows = np.array([[image, *box, score, 1] for image, box, score in FOUND[:3]])
    makers = {
        "truth file": lambda: COCO("truth.json"),
        "truth memory": in_memory,
        "truth subclass": lambda: NamedCOCO("truth.json"),
        "truth own": lambda: OwnCOCO("truth.json"),
        "found file": lambda: COCO("truth.json").loadRes("results.json"),
        "found list": lambda: in_memory().loadRes(results()),
        "found array": lambda: COCO("truth.json").loadRes(rows),
    }
    for name, make in makers.items():
        coco = make()
        coco.getImgIds()
        yield f"coco {name} untouched", coco
        last = list(coco.anns)[-1]
        yield f"coco {name} read", coco
        coco.anns[last]["bbox"] = [*ELSEWHERE]
        yield f"coco {name} edited", coco


def cocoeval_states():
    kinds = [(COCOeval, "bbox"), (COCOeval, "segm"), (COCOeval, "keypoints")]
    for kind, iou_type in (*kinds, (CellByCell, "bbox"), (OwnEval, "bbox")):
        name, objects = f"cocoeval {kind.__name__} {iou_type}", COCO("truth.json")
        made = kind(objects, objects.loadRes("results.json"), iou_type)
        yield f"{name} new", made
        made.evaluate()
        yield f"{name} evaluated", made
        made.accumulate()
        made.summarize()
        yield f"{name} summarized", made
        _ = made._gts, made._dts, made.ious, made.evalImgs
        yield f"{name} read", made

    objects, entries = in_memory(), []
    made = COCOeval(objects, objects.loadRes(results()), "bbox")
    for id_ in (1, 2):
        made.params.imgIds = [id_]
        made.evaluate()
        entries.append(made.evalImgs)
    made.evalImgs = [each for pair in zip(*entries, strict=True) for each in pair]
    made.params.imgIds = [1, 2]
    made._paramsEval = copy.deepcopy(made.params)
    yield "cocoeval stitched", made
    yield "result stitched", made.to_result()
    made.params.useCats = 0
    made.evaluate()
    yield "cocoeval agnostic", made
    yield "result agnostic", made.to_result()


def metric_states():
    import torch
    from torchmetrics import MetricCollection

    from boxscore.torch import MeanAveragePrecision

    for name, settings in METRICS.items():
        metric = MeanAveragePrecision(**settings)
        metric.persistent(True)
        metric.update(*batch(1, 2, wrap=torch.tensor))
        yield f"metric {name}", metric
        yield f"state_dict {name}", metric.state_dict()
    metric.reset()
    metric.update(*undecided(torch.tensor))
    yield "tensors undecided", metric
    both = MetricCollection({name: MeanAveragePrecision() for name in "ab"})
    both.update(*batch(1, 2, wrap=torch.tensor))
    torch.save({"metrics": both}, file := io.BytesIO())
    yield "checkpoint", file.getvalue()


def newer_states():
    """Those that format version 1 did not have. In each, a detection equals its object."""
    shapes = {"obb": [20, 20, 20, 10, 0.5], "keypoints": [10, 10, 2] * 14}
    whole = {"keypoints": [10, 10, 2] * 17, "foot_kpts": [10, 10, 2] * 6}
    whole |= {"face_kpts": [10, 10, 2] * 68}
    whole |= {f"{side}hand_kpts": [10, 10, 2] * 21 for side in ("left", "right")}
    for name, settings in {
        "boundary": {"iou_type": "boundary"},
        "obb": {"iou_type": "obb"},
        "dota": {"protocol": "dota"},
        "lvis-fixed": {"protocol": "lvis-fixed"},
        "crowdpose": {"protocol": "crowdpose"},
        "wholebody": {"protocol": "wholebody"},
        "ultralytics": {"protocol": "ultralytics"},
    }.items():
        dataset = truth()
        for image, annotation in zip(dataset["images"], dataset["annotations"], strict=True):
            image["crowdIndex"] = 0.1
            annotation |= shapes | (whole if name == "wholebody" else {})
        found = [each | {"score": 0.9} for each in dataset["annotations"]]
        yield f"perfect {name}", evaluate(dataset, found, **settings)
        yield f"settings {name}", Evaluator(**settings)


def pickled(*groups):
    """Each state as it was at its moment, in each of pickle's protocols in turn."""
    states, home = (each for group in groups for each in group()), os.getcwd()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        try:
            write_files()
            return {name: pickle.dumps(each, 2 + at % 4) for at, (name, each) in enumerate(states)}
        finally:
            os.chdir(home)


GROUPS = result_states, evaluator_states, coco_states, cocoeval_states


def write(path, groups=(*GROUPS, metric_states, newer_states)):
    states = pickle.dumps(pickled(*groups), 4)
    Path(path).write_bytes(base64.encodebytes(lzma.compress(states)))


def read(path):
    return pickle.loads(lzma.decompress(base64.decodebytes(Path(path).read_bytes())))
