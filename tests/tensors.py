"""Scenes as torch tensors. Importing this skips the test file if torch is missing."""

import pytest
from scenes import coco_scene, per_image

import boxscore

torch = pytest.importorskip("torch")
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def tensor_scene(seed, images=6):
    """Predictions and targets with both boxes and dense masks."""
    truth, results = coco_scene(seed, "segm", images=images)
    results = [
        each | {"bbox": boxscore.mask.toBbox(each["segmentation"]) + 0.1} for each in results
    ]

    def convert(image):
        masks = boxscore.mask.decode(image.pop("masks")).transpose(2, 0, 1).astype(bool)
        tensors = {key: torch.tensor(value) for key, value in (image | {"masks": masks}).items()}
        tensors = {
            key: each.float() if each.is_floating_point() else each for key, each in tensors.items()
        }
        return tensors | (
            {"area": tensors["area"] * (seed % 2), "iscrowd": tensors["iscrowd"].long()}
            if "area" in image
            else {}
        )

    return [
        list(map(convert, side)) for side in per_image(truth, results, ids=False, corners=True)
    ][::-1]
