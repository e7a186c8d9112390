"""What boxscore raises and warns with."""

import importlib
import sys
import warnings
from types import FrameType, ModuleType


class InputError(ValueError):
    """The input has no right answer. The message names the file, the record and the fix."""


class UnknownImageError(InputError, AssertionError):
    """A result is for an image that the ground truth lacks. pycocotools asserts on this."""


class InputWarning(UserWarning):
    """The input was scored, but is probably not what its author meant."""


def warn(message: str) -> None:
    """Warn from the line of the caller's own code."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame and frame.f_globals.get("__name__", "").startswith("boxscore."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, InputWarning, stacklevel=level)


def import_extra(module: str, package: str, purpose: str) -> ModuleType:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise ImportError(f"{purpose} needs {package}: pip install {package}") from error
