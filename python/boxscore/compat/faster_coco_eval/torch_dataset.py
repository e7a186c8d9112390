"""faster_coco_eval.utils.pytorch.coco_dataset"""

import importlib
from typing import Any

from torchvision.datasets import CocoDetection  # type: ignore


class FasterCocoDetection(CocoDetection):  # type: ignore[misc]
    """torchvision's data set, whose `coco` is faster_coco_eval's kind."""

    def __init__(
        self,
        root: Any,
        annFile: Any,
        transform: Any = None,
        target_transform: Any = None,
        transforms: Any = None,
    ) -> None:
        importlib.import_module("faster_coco_eval").init_as_pycocotools()
        super().__init__(root, annFile, transform, target_transform, transforms)
