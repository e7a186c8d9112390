"""Lets pickle import the modules that format version 1 names, and that have since moved."""

import importlib
from collections.abc import Sequence
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

_NAMES = {
    f"boxscore.{name}"
    for name in (
        *("checks", "matches", "protocol", "scene", "stream", "summary", "tables", "torch_metric"),
        *("compat.cells", "compat.coco", "compat.cocoeval", "compat.params", "compat.records"),
        *("compat.selection", "compat.sources"),
    )
}


class OldModules:
    """Python asks this finder last, so it hears only of modules that do not exist."""

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: object = None
    ) -> ModuleSpec | None:
        loader: Any = self
        return ModuleSpec(name, loader) if name in _NAMES else None

    def create_module(self, spec: ModuleSpec) -> None:
        """An ordinary module will do."""

    def exec_module(self, module: ModuleType) -> None:
        importlib.import_module("boxscore.stored.version1").fill(module)
