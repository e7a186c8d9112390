"""Lets pickle import the modules that format version 1 names, and that have since moved.

Each class is found under its old name: as today's class where the fields still fit, and else as
one of boxscore.stored.version1 that converts itself.
"""

import importlib
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_VALUES, _COCO = "stored.version1.values", "stored.version1.coco"

# Old module: {where to look now: classes}. A pickle also names classes that have not moved, in
# boxscore.result and in boxscore.formats (coco, labels and per_image).
_HOMES = {
    "boxscore.checks": {"engine.checks": "Notice"},
    "boxscore.matches": {_VALUES: "Matches", "engine.matches": "Curves Positions Rows"},
    "boxscore.protocol": {_VALUES: "Protocol"},
    "boxscore.scene": {_VALUES: "Scene", "engine.scene": "Side"},
    "boxscore.stream": {"streaming.evaluator": "Evaluator"},
    "boxscore.summary": {_VALUES: "Statistic Summary"},
    "boxscore.tables": {_VALUES: "Table", "engine.tables": "Ids Origin Ragged"},
    "boxscore.torch_metric": {"torch.metric": "MeanAveragePrecision"},
    "boxscore.compat.cells": {_COCO: "Evaluation"},
    "boxscore.compat.coco": {"compat.pycocotools.coco": "COCO"},
    "boxscore.compat.cocoeval": {"compat.pycocotools.cocoeval": "COCOeval"},
    "boxscore.compat.params": {"compat.pycocotools.params": "Params"},
    "boxscore.compat.records": {_COCO: "Matched"},
    "boxscore.compat.selection": {_COCO: "Chosen", "compat.base.selection": "Scope"},
    "boxscore.compat.sources": {_COCO: "FileSource ImageIndex Index ResultSource"},
}


class OldModules:
    """Python asks this finder last, so it hears only of modules that do not exist."""

    def find_spec(self: Any, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in _HOMES else None

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary module will do."""

    def exec_module(self, module: ModuleType) -> None:
        for home, names in _HOMES[module.__name__].items():
            found = importlib.import_module(f"boxscore.{home}")
            vars(module).update({name: getattr(found, name) for name in names.split()})
