"""faster_coco_eval.core.mask"""

import math
from typing import Any

import numpy as np

from boxscore.compat.pycocotools import mask
from boxscore.compat.pycocotools.mask import *  # noqa: F403
from boxscore.compat.pycocotools.mask import RLE

__all__ = [*mask.__all__, "rleToBoundary", "segmToRle"]


def segmToRle(segm: Any, w: int, h: int) -> RLE:
    """The RLE of an annotation's 'segmentation', in any of its forms."""
    return mask.merge([segm] if isinstance(segm, dict) else mask.frPyObjects(segm, h, w))


def rleToBoundary(rle: RLE, dilation_ratio: float = 0.02, backend: str = "mask_api") -> RLE:
    """The mask less its erosion by a square. Both backends give the same."""
    inner = pixels = mask.decode(rle).astype(bool)
    depth = max(1, round(dilation_ratio * math.hypot(*pixels.shape)))
    for _ in range(2):  # down the columns, then along the rows
        sums = np.cumsum(np.pad(inner, ((depth + 1, depth), (0, 0))), axis=0, dtype=np.int32)
        inner = (sums[2 * depth + 1 :] - sums[: len(inner)] == 2 * depth + 1).T
    boundary: RLE = mask.encode(pixels & ~inner)
    return boundary
