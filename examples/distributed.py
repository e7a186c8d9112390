"""Exact mAP across ranks: torchrun --nproc-per-node=2 examples/distributed.py

It prints the same table on any number of ranks, and without torchrun.
"""

import os

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler

import boxscore
import boxscore.torch

IMAGES = 101  # which no number of ranks divides, so the sampler pads by repeating images


def annotations(image_id):
    random = torch.Generator().manual_seed(image_id)
    corners = torch.rand(6, 2, generator=random) * 400
    sizes = 20 + torch.rand(6, 2, generator=random) * 150
    labels = torch.randint(3, (6,), generator=random)
    return {
        "image_id": image_id,
        "boxes": torch.cat([corners, corners + sizes], 1),
        "labels": labels,
    }


def detector(target):
    """Stands in for a model: the true boxes, a little off."""
    random = torch.Generator().manual_seed(IMAGES + target["image_id"])
    boxes = target["boxes"] + torch.randn(6, 4, generator=random).clamp(-2, 2) * 4
    return {"boxes": boxes, "labels": target["labels"], "scores": torch.rand(6, generator=random)}


def main():
    distributed = "RANK" in os.environ
    if distributed:
        dist.init_process_group("gloo")
    dataset = [annotations(image_id) for image_id in range(IMAGES)]
    sampler = DistributedSampler(dataset) if distributed else None

    evaluator = boxscore.Evaluator(class_names=["cat", "dog", "bird"])
    for targets in DataLoader(dataset, batch_size=8, sampler=sampler, collate_fn=list):
        evaluator.update([detector(target) for target in targets], targets)
    result = boxscore.torch.all_gather(evaluator).compute()

    if not distributed or dist.get_rank() == 0:
        print(result)
    if distributed:
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
