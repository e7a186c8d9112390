"""faster_coco_eval.utils.pytorch.coco_eval"""

import contextlib
import copy
import io
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import distributed

from boxscore.arguments import choice
from boxscore.compat.faster_coco_eval import mask
from boxscore.compat.faster_coco_eval.coco import COCO
from boxscore.compat.faster_coco_eval.cocoeval import COCOeval_faster
from boxscore.engine.tables import Record
from boxscore.errors import InputError

Predictions = Mapping[Any, Mapping[str, torch.Tensor]]
"""By image id: "labels", "scores", and "boxes" (corners), "masks" or "keypoints"."""


class FasterCocoEvaluator:
    """Matches batch by batch, and joins the batches of all ranks at the end."""

    def __init__(
        self, coco_gt: Any, iou_types: Sequence[str], lvis_style: bool = False, ranges: Any = None
    ) -> None:
        if not isinstance(iou_types, list | tuple):
            raise InputError(f"iou_types must be a list, such as ['bbox'], not {iou_types!r}")
        self.coco_gt = copy.deepcopy(coco_gt)
        self.iou_types, self.lvis_style, self.ranges = iou_types, lvis_style, ranges
        self.world_size: int | None = None
        self.stats_as_dict: dict[str, Any] = {each: [] for each in iou_types}
        FasterCocoEvaluator.cleanup(self)  # a subclass's own may need what it has yet to set

    def cleanup(self) -> None:
        """Forgets all batches."""
        self.coco_eval = {
            each: COCOeval_faster(
                self.coco_gt,
                iouType=each,
                ranges=self.ranges,
                print_function=print,
                lvis_style=self.lvis_style,
                separate_eval=True,
            )
            for each in self.iou_types
        }
        self.img_ids: list[Any] = []
        self.eval_imgs: dict[str, list[Any]] = {each: [] for each in self.iou_types}

    def update(self, predictions: Predictions) -> None:
        image_ids, batch = list(np.unique(list(predictions))), {}
        for iou_type, evaluator in self.coco_eval.items():
            results, params = self.prepare(predictions, iou_type), evaluator.params
            with contextlib.redirect_stdout(io.StringIO()):
                evaluator.cocoDt = COCO.loadRes(self.coco_gt, results)
                params.imgIds = list(image_ids)
                evaluator.evaluate()
            shape = len(params.catIds) if params.useCats else 1, len(params.areaRng), len(image_ids)
            batch[iou_type] = np.reshape(evaluator._evalImgs_cpp, shape)
        # Only now, so that a batch that is refused leaves no trace.
        self.img_ids += image_ids
        for iou_type, entries in batch.items():
            self.eval_imgs[iou_type].append(entries)

    def synchronize_between_processes(self) -> None:
        for iou_type, evaluator in self.coco_eval.items():
            joined = merge(self.img_ids, self.eval_imgs[iou_type], self.world_size)
            evaluator.params.imgIds, evaluator._evalImgs_cpp = joined
            evaluator._paramsEval = copy.deepcopy(evaluator.params)

    def accumulate(self) -> None:
        for evaluator in self.coco_eval.values():
            evaluator.accumulate()

    def summarize(self) -> None:
        for iou_type, evaluator in self.coco_eval.items():
            print(f"IoU metric: {iou_type}")
            evaluator.summarize()
            self.stats_as_dict[iou_type] = evaluator.stats_as_dict

    def prepare(self, predictions: Predictions, iou_type: str) -> list[Record]:
        """A batch as COCO results."""
        makers = {
            "bbox": self.prepare_for_coco_detection,
            "segm": self.prepare_for_coco_segmentation,
            "keypoints": self.prepare_for_coco_keypoint,
        }
        return makers[choice("iou_type", iou_type, makers)](predictions)

    def prepare_for_coco_detection(self, predictions: Predictions) -> list[Record]:
        return _results(predictions, "bbox", lambda each: convert_to_xywh(each["boxes"]).tolist())

    def prepare_for_coco_segmentation(self, predictions: Predictions) -> list[Record]:
        return _results(predictions, "segmentation", lambda each: _rles(each["masks"]))

    def prepare_for_coco_keypoint(self, predictions: Predictions) -> list[Record]:
        return _results(
            predictions, "keypoints", lambda each: each["keypoints"].flatten(1).tolist()
        )


def _results(predictions: Predictions, key: str, read: Callable[[Any], list[Any]]) -> list[Record]:
    return [
        {"image_id": image, "category_id": label, key: geometry, "score": score}
        for image, found in predictions.items()
        if len(found)
        for label, geometry, score in zip(
            found["labels"].long().tolist(), read(found), found["scores"].tolist(), strict=True
        )
    ]


def _rles(masks: torch.Tensor) -> list[Record]:
    """From N x 1 x height x width probabilities."""
    rles = mask.encode((masks[:, 0] > 0.5).permute(1, 2, 0)) if len(masks) else []
    return [rle | {"counts": rle["counts"].decode()} for rle in rles]


def convert_to_xywh(boxes: torch.Tensor) -> torch.Tensor:
    return torch.cat([boxes[:, :2], boxes[:, 2:] - boxes[:, :2]], dim=1)


def all_gather(data: Any, world_size: int | None = None) -> list[Any]:
    """Each rank's `data`."""
    if world_size is None:
        running = distributed.is_available() and distributed.is_initialized()
        world_size = distributed.get_world_size() if running else 1
    gathered = [data] * world_size
    if world_size > 1:
        distributed.all_gather_object(gathered, data)
    return gathered


def merge(img_ids: Any, eval_imgs: Any, world_size: int | None = None) -> tuple[Any, Any]:
    """The sorted, distinct image ids of all ranks, and the `_evalImgs_cpp` that goes with them."""
    ranks = all_gather((img_ids, eval_imgs), world_size)
    ids, firsts = np.unique([id_ for ids, _ in ranks for id_ in ids], return_index=True)
    entries = np.concatenate([batch for _, batches in ranks for batch in batches], axis=2)
    return ids.tolist(), entries.take(firsts, axis=2).ravel().tolist()
