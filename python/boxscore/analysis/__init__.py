"""Answers that go beyond the headline number. Each module is imported when it is first used."""

import importlib.util
from types import ModuleType
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from boxscore.analysis import bootstrap as bootstrap
    from boxscore.analysis import calibration as calibration
    from boxscore.analysis import comparison as comparison
    from boxscore.analysis import confusion as confusion
    from boxscore.analysis import errors as errors
    from boxscore.analysis import lrp as lrp
    from boxscore.analysis import match_table as match_table
    from boxscore.analysis import operating as operating
    from boxscore.analysis import plots as plots
    from boxscore.analysis import report as report
    from boxscore.analysis import slices as slices
    from boxscore.analysis import suspects as suspects


def __getattr__(name: str) -> ModuleType:
    if not importlib.util.find_spec(f"{__name__}.{name}"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return importlib.import_module(f"{__name__}.{name}")
