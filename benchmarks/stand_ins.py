"""Jobs for the stand-ins, against the real packages, with no framework around them."""

import copy
import importlib
import json

import numpy as np

import boxscore


def _package(name, library):
    if library == "boxscore":
        boxscore.activate()
    return importlib.import_module(name)


def lvis(library, folder, workload):
    vars(np)["float"] = float  # which the real package still uses
    api = _package("lvis", library)

    def job():
        evaluator = api.LVISEval(
            str(folder / "gt.json"), str(folder / "dt.json"), workload.iou_type
        )
        evaluator.run()
        return evaluator.results["AP"]

    return job


def three_calls(library, folder, workload):
    api = _package("faster_coco_eval", library)
    truth = api.COCO(str(folder / "gt.json"))
    evaluator = api.COCOeval_faster(truth, truth.loadRes(str(folder / "dt.json")), "bbox")
    return lambda: evaluator.run() or evaluator.stats[0]


def batches(library, folder, workload, size=32):
    """D-FINE's loop, from the point where it has made each batch's list of results."""
    api = _package("faster_coco_eval", library)
    truth = api.COCO(str(folder / "gt.json"))
    found = {id_: [] for id_ in sorted(truth.getImgIds())}
    for each in json.loads((folder / "dt.json").read_bytes()):
        found[each["image_id"]].append(each)
    groups = [list(found)[start : start + size] for start in range(0, len(found), size)]
    lists = [[each for id_ in group for each in found[id_]] for group in groups]

    def job():
        evaluator = api.COCOeval_faster(truth, None, "bbox", None, print, separate_eval=True)
        params, entries = evaluator.params, []
        for group, results in zip(groups, lists, strict=True):
            evaluator.cocoDt, params.imgIds = truth.loadRes(results), group
            evaluator.evaluate()
            entries.append(np.array(evaluator._evalImgs_cpp).reshape(-1, 4, len(group)))
        params.imgIds = list(found)
        evaluator._paramsEval = copy.deepcopy(params)
        evaluator._evalImgs_cpp = np.concatenate(entries, axis=2).ravel().tolist()
        evaluator.accumulate()
        evaluator.summarize()
        return evaluator.stats[0]

    return job
