"""The migration from format version 1, whose pickles hold boxscore's internals as they were.

Nothing here is imported until such a pickle is opened. Each class that it names is found under its
old name: as today's class where the fields still fit, and else as one that converts itself.
"""

import importlib
from types import ModuleType

_VALUES, _COCO = "stored.version1.values", "stored.version1.coco"

# Old module: {class: where to find it now}. A pickle also names classes that have not moved, in
# boxscore.result and in boxscore.formats (coco, labels and per_image).
_HOMES = {
    "checks": {"Notice": "engine.checks"},
    "matches": {"Matches": _VALUES}
    | dict.fromkeys(("Curves", "Positions", "Rows"), "engine.matches"),
    "protocol": {"Protocol": _VALUES},
    "scene": {"Scene": _VALUES, "Side": "engine.scene"},
    "stream": {"Evaluator": "streaming.evaluator"},
    "summary": {"Statistic": _VALUES, "Summary": _VALUES},
    "tables": {"Table": _VALUES} | dict.fromkeys(("Ids", "Origin", "Ragged"), "engine.tables"),
    "torch_metric": {"MeanAveragePrecision": "torch.metric"},
    "compat.cells": {"Evaluation": _COCO},
    "compat.coco": {"COCO": "compat.pycocotools.coco"},
    "compat.cocoeval": {"COCOeval": "compat.pycocotools.cocoeval"},
    "compat.params": {"Params": "compat.pycocotools.params"},
    "compat.records": {"Matched": _COCO},
    "compat.selection": {"Chosen": _COCO, "Scope": "compat.base.selection"},
    "compat.sources": dict.fromkeys(("FileSource", "ImageIndex", "Index", "ResultSource"), _COCO),
}


def fill(module: ModuleType) -> None:
    """Puts its classes into the empty module that stands for an old one."""
    for name, home in _HOMES[module.__name__.removeprefix("boxscore.")].items():
        setattr(module, name, getattr(importlib.import_module(f"boxscore.{home}"), name))
