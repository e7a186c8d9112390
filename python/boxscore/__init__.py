"""Mean average precision under the COCO, VOC and LVIS protocols: fast, and exact to the bit."""

import importlib
import sys
from typing import TYPE_CHECKING, Any

from boxscore import mask
from boxscore._old_modules import OldModules
from boxscore._version import __version__
from boxscore.boxes import box_iou, nms
from boxscore.compat.alias import activate, init_as_pycocotools
from boxscore.engine.rules import Protocol
from boxscore.errors import InputError, InputWarning
from boxscore.evaluation import evaluate
from boxscore.protocols import get_protocol
from boxscore.result import Result, compare

if TYPE_CHECKING:
    from boxscore.analysis.pixels import pixel_metrics
    from boxscore.compat.pycocotools.coco import COCO
    from boxscore.compat.pycocotools.cocoeval import COCOeval
    from boxscore.compat.pycocotools.crosscheck import crosscheck
    from boxscore.compat.pycocotools.params import Params
    from boxscore.explanation import explain
    from boxscore.streaming.evaluator import Evaluator

sys.meta_path.append(OldModules())

# Imported on first use, to keep `import boxscore` quick.
_HOMES = {
    "Params": "compat.pycocotools.params",
    "COCOeval": "compat.pycocotools.cocoeval",
    "COCO": "compat.pycocotools.coco",
    "Evaluator": "streaming.evaluator",
    "crosscheck": "compat.pycocotools.crosscheck",
    "explain": "explanation",
    "pixel_metrics": "analysis.pixels",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


__all__ = [
    "COCO",
    "COCOeval",
    "Evaluator",
    "InputError",
    "InputWarning",
    "Params",
    "Protocol",
    "Result",
    "__version__",
    "activate",
    "box_iou",
    "compare",
    "crosscheck",
    "evaluate",
    "explain",
    "get_protocol",
    "init_as_pycocotools",
    "mask",
    "nms",
    "pixel_metrics",
]
