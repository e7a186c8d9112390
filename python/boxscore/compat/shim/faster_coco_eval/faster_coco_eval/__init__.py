"""boxscore, standing in for faster_coco_eval."""

import sys

from boxscore.compat import provided

from .core import COCO, COCOeval_faster, coco, cocoeval, mask
from .version import __author__, __version__

__all__ = [
    "COCO",
    "COCOeval_faster",
    "__author__",
    "__version__",
    "coco",
    "cocoeval",
    "init_as_pycocotools",
    "mask",
]

provided.provide(__name__)


def init_as_pycocotools():
    """Gives pycocotools' names this package's dialect. Both are boxscore."""
    sys.modules["pycocotools"] = sys.modules[__name__]
    for name in ("coco", "cocoeval", "mask"):
        sys.modules[f"pycocotools.{name}"] = globals()[name]
