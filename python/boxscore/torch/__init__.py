"""Gathering across torch.distributed ranks, and a replacement for torchmetrics' metric."""

import copy
from typing import TYPE_CHECKING, Any

import torch.distributed as dist

from boxscore.errors import import_extra
from boxscore.streaming.evaluator import Evaluator

if TYPE_CHECKING:
    from boxscore.torch.metric import MeanAveragePrecision

__all__ = ["MeanAveragePrecision", "all_gather"]


def all_gather(evaluator: Evaluator, group: Any = None) -> Evaluator:
    """A new evaluator with the images of every rank, in rank order. Each rank must call this.

    Without a process group it returns `evaluator`. Under NCCL, call torch.cuda.set_device first.
    """
    if not (dist.is_available() and dist.is_initialized()) or dist.get_rank(group) < 0:
        return evaluator
    gathered: list[Any] = [None] * dist.get_world_size(group)
    dist.all_gather_object(gathered, evaluator, group=group)
    merged = copy.copy(evaluator)
    merged.reset()
    for each in gathered:
        merged.merge(each)
    return merged


def __getattr__(name: str) -> Any:
    # On request, so that all_gather works without torchmetrics.
    if name != "MeanAveragePrecision":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    import_extra("torchmetrics", "torchmetrics", name)
    from boxscore.torch.metric import MeanAveragePrecision

    return MeanAveragePrecision
