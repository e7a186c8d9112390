"""Batches whose tensors are on a GPU or in half precision, as plain arrays."""

import contextlib
import sys
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

from boxscore.engine.tables import MARKERS
from boxscore.formats.arrays import fetch_together
from boxscore.formats.dense_masks import packable

_COLUMNS = "labels", "boxes", "scores", "keypoints", "area", *MARKERS
_NUMBERS = "image_id", "height", "width"


def on_host(images: Sequence[Any], *, with_masks: bool) -> Sequence[Any]:
    """Copies of the dicts that the core can read in place, after one transfer for each key.

    Whatever is irregular stays as it is, for the readers to convert or to refuse.
    """
    torch = sys.modules.get("torch")
    if not (torch and images and type(images[0]) is dict):
        return images
    first = [value for value in images[0].values() if type(value) is torch.Tensor]
    if all(each.is_cpu and each.itemsize != 2 for each in first) or any(
        type(image) is not dict for image in images
    ):
        return images
    copies = [image.copy() for image in images]
    for key in copies[0].keys() & _COLUMNS:
        if fetched := fetch_together([image.get(key) for image in copies]):
            ends = pairwise(accumulate(fetched[1], initial=0))
            for image, (begin, end) in zip(copies, ends, strict=True):
                image[key] = fetched[0][begin:end]
    for key in copies[0].keys() & _NUMBERS:
        values = [image.get(key) for image in copies]
        are_single = all(type(each) is torch.Tensor and each.numel() == 1 for each in values)
        if are_single and (fetched := fetch_together([each.reshape(1) for each in values])):
            for image, number in zip(copies, fetched[0].tolist(), strict=True):
                image[key] = number
    for image in copies if with_masks else ():
        if getattr(image.get("masks"), "is_cuda", False):
            with contextlib.suppress(TypeError, ValueError):
                image["masks"] = packable(image["masks"])
    return copies
