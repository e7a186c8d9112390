"""Mean average precision under the COCO, VOC and LVIS protocols: fast, and exact to the bit."""

from boxscore import mask
from boxscore._version import __version__
from boxscore.analysis.pixels import pixel_metrics
from boxscore.boxes import box_iou, nms
from boxscore.compat.alias import init_as_pycocotools
from boxscore.compat.coco import COCO
from boxscore.compat.cocoeval import COCOeval
from boxscore.compat.crosscheck import crosscheck
from boxscore.compat.params import Params
from boxscore.errors import InputError, InputWarning
from boxscore.evaluation import evaluate
from boxscore.result import Result, compare
from boxscore.stream import Evaluator

__all__ = [
    "COCO",
    "COCOeval",
    "Evaluator",
    "InputError",
    "InputWarning",
    "Params",
    "Result",
    "__version__",
    "box_iou",
    "compare",
    "crosscheck",
    "evaluate",
    "init_as_pycocotools",
    "mask",
    "nms",
    "pixel_metrics",
]
