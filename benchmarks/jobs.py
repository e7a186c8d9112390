"""What each library runs for a row of the table.

A job does its untimed set-up, and returns the function to time, which returns mAP. It raises
NotImplementedError for a library that cannot do that job.
"""

import copy
import importlib
import json
import os
import subprocess
import sys

import numpy as np
from workloads import HEIGHT, WIDTH, sigmas_of

RUST = ("ultrafast_pycocotools", "hotcoco", "vernier")
BATCH = 16


def _classes(library):
    if library == "pycocotools":
        coco, cocoeval = (importlib.import_module(f"{library}.{n}") for n in ("coco", "cocoeval"))
        return coco.COCO, cocoeval.COCOeval
    module = importlib.import_module(library)
    return module.COCO, module.COCOeval_faster if library == "faster_coco_eval" else module.COCOeval


def _finish(evaluator):
    evaluator.accumulate()
    evaluator.summarize()
    evaluator.eval.get("scores")  # so that no library can put it off
    precision = np.asarray(evaluator.eval["precision"])[:, :, :, 0, -1]
    return precision[precision > -1].mean()


def _results(folder, form):
    if form == "files":
        return str(folder / "dt.json")
    results = json.loads((folder / "dt.json").read_bytes())
    if form == "array":
        return np.array(
            [
                [each["image_id"], *each["bbox"], each["score"], each["category_id"]]
                for each in results
            ]
        )
    return results


def _vernier(folder, workload, form, load_first):
    """Through its own interface, which is its fast one."""
    from vernier import instance

    if workload.federated or sigmas_of(workload) or workload.iou_type == "obb":
        raise NotImplementedError
    kind = {"bbox": instance.Bbox, "segm": instance.Segm, "keypoints": instance.Keypoints}
    kind["boundary"] = instance.Boundary
    options = {"max_dets": (1, 10, workload.cap)} if workload.cap else {}
    evaluator = instance.Evaluator(iou=kind[workload.iou_type](), parity_mode="strict", **options)

    def load():
        return instance.CocoDataset.from_json((folder / "gt.json").read_bytes())

    truth, results = load() if load_first else None, _results(folder, form)
    threads = len(os.sched_getaffinity(0))

    def run():
        found = (folder / "dt.json").read_bytes() if form == "files" else results
        return evaluator.evaluate(
            truth if load_first else load(), found, num_threads=threads
        ).stats[0]

    return run


def cocoeval(library, folder, workload, form="files", load_first=True):
    """Loading, evaluate, accumulate and summarize. With results in memory, the truth is loaded."""
    load_first = load_first and form != "files"
    if library == "vernier":
        return _vernier(folder, workload, form, load_first)
    coco, evaluator_type = _classes(library)
    results, loaded = _results(folder, form), coco(str(folder / "gt.json")) if load_first else None
    options = {}
    if workload.federated and library == "hotcoco":
        hotcoco = importlib.import_module(library)

        def run_lvis():
            truth = hotcoco.LVIS(str(folder / "gt.json"))
            evaluator = hotcoco.LVISEval(
                truth, hotcoco.LVISResults(truth, results), workload.iou_type
            )
            evaluator.evaluate()
            return _finish(evaluator)

        return run_lvis
    if workload.federated:
        options["lvis_style"] = True

    def run():
        truth = coco(str(folder / "gt.json")) if loaded is None else loaded
        evaluator = evaluator_type(truth, truth.loadRes(results), workload.iou_type, **options)
        if workload.cap:
            evaluator.params.maxDets = [1, 10, workload.cap]
        if sigmas := sigmas_of(workload):
            evaluator.params.kpt_oks_sigmas = np.array(sigmas)
        evaluator.evaluate()
        return _finish(evaluator)

    return run


def evaluate(library, folder, workload, form="files"):
    """boxscore's one call, against each peer's usual way. The truth always comes from its file."""
    if library != "boxscore":
        return cocoeval(library, folder, workload, form, load_first=False)
    import boxscore

    options = {
        "iou_type": workload.iou_type,
        "max_detections": workload.cap,
        "sigmas": sigmas_of(workload),
    }
    results = _results(folder, form)
    return lambda: boxscore.evaluate(folder / "gt.json", results, workload.protocol, **options).map


def label_folder(library, folder, workload, kind):
    results = str(folder / "numbered.json")
    if library == "boxscore":
        import boxscore

        names = {id_: f"class{id_:02}" for id_ in range(1, workload.classes + 1)}
        return lambda: boxscore.evaluate(folder / kind, results, class_names=names).map
    import hotcoco

    def run():
        path = str(folder / kind)
        truth = hotcoco.COCO.from_voc(path) if kind == "voc" else hotcoco.COCO.from_yolo(path, path)
        evaluator = hotcoco.COCOeval(truth, truth.loadRes(results), "bbox")
        evaluator.evaluate()
        return _finish(evaluator)

    return run


PEER_SCRIPT = """
import sys, {0} as library
paths, iou_type, lvis = sys.argv[1:3], sys.argv[3], sys.argv[4] == "lvis"
if lvis and library.__name__ == "hotcoco":
    truth = library.LVIS(paths[0])
    evaluator = library.LVISEval(truth, library.LVISResults(truth, paths[1]), iou_type)
else:
    truth, options = library.COCO(paths[0]), dict(lvis_style=True) if lvis else dict()
    evaluator = library.COCOeval(truth, truth.loadRes(paths[1]), iou_type, **options)
evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
print('{{"map": %r}}' % float(evaluator.stats[0]))
"""


def process(library, folder, workload):
    """A whole process, the interpreter's start-up included."""
    paths = [folder / "gt.json", folder / "dt.json"]
    if library == "boxscore":
        options = ["--iou-type", workload.iou_type, "--protocol", workload.protocol]
        arguments = ["-m", "boxscore", "eval", *paths, "--json", *options]
    else:
        arguments = [
            "-c",
            PEER_SCRIPT.format(library),
            *paths,
            workload.iou_type,
            workload.protocol,
        ]

    def run():
        output = subprocess.check_output([sys.executable, *arguments], text=True)
        return json.loads(output[output.index("{") :])["map"]

    return run


def by_image(folder):
    """(image, its annotations, its results), in order of id; and the categories."""
    truth = json.loads((folder / "gt.json").read_bytes())
    groups = {image["id"]: (image, [], []) for image in truth["images"]}
    for side, records in ((1, truth["annotations"]), (2, _results(folder, "dicts"))):
        for record in records:
            groups[record["image_id"]][side].append(record)
    return [groups[id_] for id_ in sorted(groups)], truth["categories"]


def batches_of(items, size=BATCH):
    return [items[at : at + size] for at in range(0, len(items), size)]


def arrays_of(records, workload, corners=False):
    import boxscore

    fields = {
        "boxes": "bbox",
        "labels": "category_id",
        "scores": "score",
        "iscrowd": "iscrowd",
        "area": "area",
        "keypoints": "keypoints",
    }
    item = {
        key: np.array([each[name] for each in records])
        for key, name in fields.items()
        if (name in records[0] if records else key != "keypoints")
    }
    item["boxes"] = item["boxes"].reshape(-1, 4)
    item["boxes"][:, 2:] += item["boxes"][:, :2] * corners
    if workload.iou_type == "segm":
        shapes = (each["segmentation"] for each in records)
        item["masks"] = [
            each if isinstance(each, dict) else boxscore.mask.frPyObjects(each, HEIGHT, WIDTH)[0]
            for each in shapes
        ]
    return item


def stream(library, folder, workload, size=BATCH):
    """Batches, each library given the input that it is fastest with; then the summary."""
    images, categories = by_image(folder)
    if library == "boxscore":
        import boxscore

        pairs = [
            (
                arrays_of(found, workload),
                arrays_of(objects, workload) | image | {"image_id": image["id"]},
            )
            for image, objects, found in images
        ]
        batches = [tuple(zip(*batch, strict=True)) for batch in batches_of(pairs, size)]

        evaluator = boxscore.Evaluator(
            workload.protocol, iou_type=workload.iou_type, box_format="xywh"
        )

        def run():
            for batch in batches:
                evaluator.update(*batch)
            return evaluator.compute().map

        return run
    import hotcoco

    batches = []
    for batch in batches_of(images, size):
        found = [each for *_, results in batch for each in results]
        if workload.iou_type == "bbox":
            found = np.array(
                [
                    [each["image_id"], *each["bbox"], each["score"], each["category_id"]]
                    for each in found
                ]
            )
        batches.append(
            (
                [image for image, *_ in batch],
                [each for _, objects, _ in batch for each in objects],
                found,
            )
        )

    evaluator = hotcoco.StreamingEval(categories, workload.iou_type, workload.federated)

    def run():
        for batch in batches:
            evaluator.update(*batch)
        return _finish(evaluator.finalize())

    return run


def metric(library, folder, workload, device="cpu", size=BATCH, streaming=False):
    """torchmetrics on its fast backend, which needs torchvision. Masks are dense, on 48 images."""
    import torch

    import boxscore

    if library == "boxscore":
        from boxscore.torch import MeanAveragePrecision
    else:
        from torchmetrics.detection import MeanAveragePrecision

    def tensors(records):
        item = arrays_of(records, workload, corners=True)
        if "masks" in item:
            item["masks"] = (
                boxscore.mask.decode(item["masks"]).transpose(2, 0, 1).astype(bool, order="C")
            )
        return {
            key: torch.tensor(each.astype(np.float32) if each.dtype == float else each).to(device)
            for key, each in item.items()
        }

    images = by_image(folder)[0][: 48 if workload.iou_type == "segm" else None]
    pairs = [(tensors(found), tensors(objects)) for _, objects, found in images]
    batches = [tuple(zip(*batch, strict=True)) for batch in batches_of(pairs, size)]
    streaming = streaming and library == "boxscore"
    if streaming:
        scorer = boxscore.Evaluator(iou_type=workload.iou_type)
    else:
        scorer = MeanAveragePrecision(iou_type=workload.iou_type, backend="faster_coco_eval")

    def run(batches=batches):
        for batch in batches:
            scorer.update(*batch)
        return scorer.compute().map if streaming else scorer.compute()["map"].item()

    if device != "cpu":  # CUDA loads each kernel when it is first used
        run(batches[:1])
        scorer.reset()
    return run


def voc(library, folder, workload, protocol, streaming=False):
    """One dict an image in memory. mmeval is the fastest peer that agrees with the devkit."""
    images, _ = by_image(folder)
    truth, found = (
        [arrays_of(image[side], workload, corners=True) for image in images] for side in (1, 2)
    )
    for each in truth:
        del each["iscrowd"], each["area"]
    if library == "boxscore":
        import boxscore

        def run_stream():
            evaluator = boxscore.Evaluator(protocol)
            for batch in zip(batches_of(found), batches_of(truth), strict=True):
                evaluator.update(*batch)
            return evaluator.compute().map

        return run_stream if streaming else lambda: boxscore.evaluate(truth, found, protocol).map
    from mmeval import VOCMeanAP

    nothing = {"bboxes_ignore": np.empty((0, 4)), "labels_ignore": np.empty(0, int)}
    truth = [{"bboxes": each["boxes"], "labels": each["labels"] - 1, **nothing} for each in truth]
    found = [
        {"bboxes": each["boxes"], "labels": each["labels"] - 1, "scores": each["scores"]}
        for each in found
    ]
    mode, cores = "11points" if protocol == "voc07" else "area", len(os.sched_getaffinity(0))
    scorer = VOCMeanAP(
        num_classes=workload.classes, eval_mode=mode, use_legacy_coordinate=True, nproc=cores
    )
    return lambda: scorer(found, truth)["mAP"]


def stitched(library, folder, workload, by_hand):
    """evaluate() on each 8 images, as torchvision does; or each cell by hand, as DETR does."""
    coco, evaluator_type = _classes(library)
    truth = coco(str(folder / "gt.json"))
    batches = [
        ([image["id"] for image, *_ in batch], [each for *_, found in batch for each in found])
        for batch in batches_of(by_image(folder)[0], 8)
    ]

    def cells(evaluator):
        params = evaluator.params
        if not by_hand:
            evaluator.evaluate()
            return evaluator.evalImgs
        evaluator._prepare()
        evaluator.ious = {
            (i, c): evaluator.computeIoU(i, c) for i in params.imgIds for c in params.catIds
        }
        return [
            evaluator.evaluateImg(i, c, size, 100)
            for c in params.catIds
            for size in params.areaRng
            for i in params.imgIds
        ]

    def run():
        evaluator, slabs = evaluator_type(truth, iouType="bbox"), []
        for ids, results in batches:
            evaluator.cocoDt, evaluator.params.imgIds = truth.loadRes(results), ids
            slabs.append(np.asarray(cells(evaluator)).reshape(-1, 4, len(ids)))
        evaluator.evalImgs = list(np.concatenate(slabs, 2).flatten())
        evaluator.params.imgIds = [id_ for ids, _ in batches for id_ in ids]
        evaluator._paramsEval = copy.deepcopy(evaluator.params)
        return _finish(evaluator)

    return run
