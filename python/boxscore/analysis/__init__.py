"""Answers that go beyond the headline number. Each module is imported when it is first used."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boxscore.analysis import bootstrap, confusion, match_table, operating, plots, report

__all__ = ["bootstrap", "confusion", "match_table", "operating", "plots", "report"]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
