"""Each framework's own evaluation step, unmodified, fed with a workload in place of a model.

    python benchmarks/framework_steps.py STEP WORKLOAD_FOLDER

prints its numbers and its CPU seconds as a last line of JSON. A step does its imports and makes
its inputs, then returns the function to time. See frameworks.py.
"""

import importlib
import importlib.machinery
import importlib.util
import json
import os
import sys
import types
from functools import partial
from pathlib import Path
from unittest import mock

import numpy as np
import torch

SOURCES = Path(os.environ.get("BOXSCORE_FRAMEWORK_SOURCES", "."))
"""Holds checkouts named D-FINE, RT-DETR and detectron2."""


def by_image(folder, name):
    """The records of gt.json or dt.json, for every image."""
    truth = json.loads((folder / "gt.json").read_text())
    records = truth["annotations"] if name == "gt" else json.loads((folder / "dt.json").read_text())
    found = {image["id"]: [] for image in truth["images"]}
    for record in records:
        found[record["image_id"]].append(record)
    return found


def tensors(records, first_label=1):
    boxes = torch.tensor([each["bbox"] for each in records]).reshape(-1, 4)
    boxes[:, 2:] += boxes[:, :2]
    labels = [each["category_id"] - 1 + first_label for each in records]
    scores = torch.tensor([each.get("score", 1.0) for each in records])
    return {"boxes": boxes, "scores": scores, "labels": torch.tensor(labels, dtype=torch.long)}


def load_evaluator(root, module):
    """Imports one module of a repository, without the models that its packages bring in."""
    for name in ("src", "src.core", "src.data", "src.misc", module.rpartition(".")[0]):
        package = sys.modules[name] = types.ModuleType(name)
        package.__path__ = [str(SOURCES / root / name.replace(".", "/"))]
    sys.modules["src.core"].register = lambda: lambda registered: registered
    sys.modules["src.data"].DataLoader = torch.utils.data.DataLoader
    return importlib.import_module(module).CocoEvaluator


def detr_loop(root, module, package, folder):
    """Batches of 32. Under torchrun, each rank takes its share of the images."""
    evaluator_type = load_evaluator(root, module)
    truth_type = importlib.import_module(package).COCO
    found = [(id_, tensors(records)) for id_, records in by_image(folder, "dt").items()]
    if "RANK" in os.environ:
        torch.distributed.init_process_group("gloo")
        found = found[torch.distributed.get_rank() :: torch.distributed.get_world_size()]

    def step():
        evaluator = evaluator_type(truth_type(str(folder / "gt.json")), ["bbox"])
        for start in range(0, len(found), 32):
            evaluator.update(dict(found[start : start + 32]))
        evaluator.synchronize_between_processes()
        evaluator.accumulate()
        evaluator.summarize()
        return evaluator.coco_eval["bbox"].stats.tolist()

    return step


def ultralytics(folder):
    """What val(save_json=True) does with predictions.json on COCO."""
    from ultralytics.models.yolo.detect import DetectionValidator

    validator = DetectionValidator(save_dir=folder, args={"save_json": True})
    files = [f"{id_}.jpg" for id_ in by_image(folder, "gt")]
    validator.dataloader = types.SimpleNamespace(dataset=types.SimpleNamespace(im_files=files))
    vars(validator).update(is_coco=True, is_lvis=False, training=False, jdict=[{}], gdict=None)
    return lambda: validator.coco_evaluate({}, folder / "dt.json", folder / "gt.json")


def torchmetrics(backend, folder):
    from torchmetrics.detection import MeanAveragePrecision

    found, truth = ([*map(tensors, by_image(folder, name).values())] for name in ("dt", "gt"))

    def step():
        metric = MeanAveragePrecision(backend=backend)
        metric.update(found, truth)
        return {name: value.tolist() for name, value in metric.compute().items()}

    return step


def detectron2(folder):
    sys.path.insert(0, str(SOURCES / "detectron2"))
    from detectron2.data import MetadataCatalog
    from detectron2.evaluation import COCOEvaluator
    from detectron2.structures import Boxes, Instances

    MetadataCatalog.get("workload").json_file = str(folder / "gt.json")
    outputs = {}
    for id_, records in by_image(folder, "dt").items():
        boxes, scores, labels = tensors(records).values()
        outputs[id_] = Instances(
            (1, 1), pred_boxes=Boxes(boxes), scores=scores, pred_classes=labels
        )

    def step():
        evaluator = COCOEvaluator("workload", distributed=False, use_fast_impl=False)
        evaluator.reset()
        for id_, instances in outputs.items():
            evaluator.process([{"image_id": id_}], [{"instances": instances}])
        return evaluator.evaluate()["bbox"]

    return step


def allow_openmmlab():
    """What its packages, and the real lvis and xtcocotools, need on mmcv-lite and numpy 2."""
    vars(np)["float"] = float
    if importlib.util.find_spec("mmcv._ext") is None:
        spec = importlib.machinery.ModuleSpec("mmcv._ext", None)
        sys.modules["mmcv._ext"] = mock.MagicMock(__spec__=spec)
    import pycocotools._mask
    import xtcocotools

    sys.modules["xtcocotools._mask"] = xtcocotools._mask = pycocotools._mask


def openmmlab_step(metric_type, meta, samples):
    def step():
        metric = metric_type()
        metric.dataset_meta = meta
        metric.process({}, samples)
        return metric.evaluate(len(samples))

    return step


def mmdet(name, folder):
    allow_openmmlab()
    from mmdet.evaluation.metrics import lvis_metric

    samples = []
    for id_, records in by_image(folder, "dt").items():
        found = tensors(records, first_label=0)
        found["bboxes"] = found.pop("boxes")
        samples.append({"img_id": id_, "ori_shape": (480, 640), "pred_instances": found})
    names = [each["name"] for each in json.loads((folder / "gt.json").read_text())["categories"]]
    metric_type = partial(getattr(lvis_metric, name), str(folder / "gt.json"))
    return openmmlab_step(metric_type, {"classes": names}, samples)


def mmpose(name, folder):
    allow_openmmlab()
    from mmpose.evaluation import metrics

    samples = []
    for id_, records in by_image(folder, "dt").items():
        poses = np.reshape([each["keypoints"] for each in records], (len(records), -1, 3))
        found = {"keypoints": poses[..., :2], "keypoint_scores": poses[..., 2]}
        found["bbox_scores"] = np.array([each["score"] for each in records])
        samples.append({"id": [id_], "img_id": id_, "pred_instances": found, "gt_instances": {}})
    truth, points = json.loads((folder / "gt.json").read_text()), poses.shape[1]
    for each in truth["annotations"] if points == 133 else ():
        keys = "keypoints", "foot_kpts", "face_kpts", "lefthand_kpts", "righthand_kpts"
        parts = np.split(each["keypoints"], np.array([17, 23, 91, 112]) * 3)
        each.update(zip(keys, (part.tolist() for part in parts), strict=True))
    (folder / "poses.json").write_text(json.dumps(truth))
    metric_type = partial(getattr(metrics, name), str(folder / "poses.json"), nms_mode="none")
    meta = {"sigmas": np.full(points, 0.07), "num_keypoints": points}
    return openmmlab_step(metric_type, meta, samples)


_EVALUATOR = "src.data.dataset.coco_eval"
STEPS = {
    "ultralytics": ultralytics,
    "d-fine": partial(detr_loop, "D-FINE", _EVALUATOR, "faster_coco_eval"),
    "rt-detr-v2": partial(detr_loop, "RT-DETR/rtdetrv2_pytorch", _EVALUATOR, "faster_coco_eval"),
    "rt-detr-v1": partial(
        detr_loop, "RT-DETR/rtdetr_pytorch", "src.data.coco.coco_eval", "pycocotools.coco"
    ),
    "torchmetrics": partial(torchmetrics, "pycocotools"),
    "torchmetrics-faster": partial(torchmetrics, "faster_coco_eval"),
    "detectron2": detectron2,
    "mmdet": partial(mmdet, "CocoMetric"),
    "mmdet-lvis": partial(mmdet, "LVISMetric"),
    "mmdet-lvis-fixed": partial(mmdet, "LVISFixedAPMetric"),
    "mmpose": partial(mmpose, "CocoMetric"),
    "mmpose-wholebody": partial(mmpose, "CocoWholeBodyMetric"),
}

if __name__ == "__main__":
    step = STEPS[sys.argv[1]](Path(sys.argv[2]))
    start = sum(os.times()[:4])  # with child processes
    numbers = step()
    outcome = {"numbers": numbers, "seconds": sum(os.times()[:4]) - start}
    if os.environ.get("RANK", "0") == "0":
        print("\nOUTCOME", json.dumps(outcome, default=float))
