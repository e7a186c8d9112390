"""Answers that go beyond the headline number. Each module is imported when it is first used."""

import importlib
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boxscore.analysis import (
        bootstrap,
        calibration,
        comparison,
        confusion,
        errors,
        lrp,
        match_table,
        operating,
        plots,
        report,
        slices,
        suspects,
    )

__all__ = [
    "bootstrap",
    "calibration",
    "comparison",
    "confusion",
    "errors",
    "lrp",
    "match_table",
    "operating",
    "plots",
    "report",
    "slices",
    "suspects",
]


def __getattr__(name: str) -> ModuleType:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
