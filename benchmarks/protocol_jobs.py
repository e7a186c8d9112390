"""Jobs for the protocols that the Rust evaluators lack, against their authors' tools."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import jobs
import numpy as np

import boxscore
from boxscore.protocols.wholebody import POINTS


def boundary(library, folder, workload):
    return jobs.evaluate(library, folder, replace(workload, iou_type="boundary"))


def alone(library, folder, workload, protocol):
    """For a protocol whose reference reads other input, or does part of the work in a script."""
    paths = folder / "gt.json", folder / "dt.json"
    return lambda: boxscore.evaluate(*paths, protocol, iou_type=workload.iou_type).map


def poses(library, folder, workload, protocol, stand_in=False):
    """CrowdPose with its three levels, or WholeBody with its five parts."""
    if library == "boxscore" and not stand_in:
        return alone(library, folder, workload, protocol)
    if library == "boxscore":
        boxscore.activate()
    else:  # its own compiled module does not load under numpy 2
        import pycocotools._mask
        import xtcocotools

        sys.modules["xtcocotools._mask"] = xtcocotools._mask = pycocotools._mask
    from xtcocotools.coco import COCO
    from xtcocotools.cocoeval import COCOeval

    sigmas = np.array(boxscore.get_protocol(protocol).parameters)
    parts = {**POINTS, "wholebody": range(133)} if protocol == "wholebody" else {"crowd": range(14)}

    def run():
        truth = COCO(str(folder / "gt.json"))
        results = truth.loadRes(str(folder / "dt.json"))
        for part, points in parts.items():
            evaluator = COCOeval(
                truth, results, f"keypoints_{part}", sigmas[points], part != "crowd"
            )
            evaluator.evaluate(), evaluator.accumulate(), evaluator.summarize()
        return evaluator.stats[0]

    return run


def ultralytics(library, folder, workload):
    """From one set of tensors per image: overlaps, matching, AP, P and R."""
    import torch

    def tensors(records):
        ordinary = [each for each in records if not each.get("iscrowd")]
        item = jobs.arrays_of(ordinary, workload, corners=True)
        kinds = {"boxes": torch.float32, "scores": torch.float32, "labels": torch.int64}
        return {
            key: torch.tensor(item[key], dtype=kinds[key]) for key in kinds.keys() & item.keys()
        }

    pairs = [(tensors(found), tensors(objects)) for _, objects, found in jobs.by_image(folder)[0]]
    if library == "boxscore":
        evaluator = boxscore.Evaluator("ultralytics")

        def stream():
            for batch in jobs.batches_of(pairs):
                evaluator.update(*zip(*batch, strict=True))
            return evaluator.compute().map

        return stream
    from ultralytics.engine.validator import BaseValidator
    from ultralytics.utils.metrics import ap_per_class, box_iou

    validator = SimpleNamespace(iouv=torch.linspace(0.5, 0.95, 10))

    def run():
        rows = []
        for found, truth in pairs:
            overlaps = box_iou(truth["boxes"], found["boxes"])
            hits = BaseValidator.match_predictions(
                validator, found["labels"], truth["labels"], overlaps
            )
            rows.append((hits, found["scores"], found["labels"], truth["labels"]))
        return ap_per_class(*(torch.cat(each).numpy() for each in zip(*rows, strict=True)))[
            5
        ].mean()

    return run
