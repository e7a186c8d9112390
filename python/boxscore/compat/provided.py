"""Puts our modules under another package's names, and explains the names that are left out."""

import sys
from collections.abc import Sequence
from functools import partial
from types import ModuleType
from typing import Any, NoReturn

from boxscore.compat.alias import PACKAGES

# `from module import name` would hide an AttributeError's message, so these raise ImportError.
_IMPORTED_NAMES = "calculateRleForAllAnnotations", "rleToBoundaryCV", "NullWriter"


def not_provided(name: str) -> str:
    """The message for a dotted name that starts with its package."""
    package = name.partition(".")[0]
    others = [each for each in PACKAGES if each != package]
    return (
        f"boxscore stands in for {package} here, and does not provide {name}. To get the real "
        f"{package} back, install it and switch on only the others: boxscore run --only "
        f"{','.join(others)} ..., or boxscore.activate({', '.join(map(repr, others))})."
    )


def _refuse(module: str, name: str) -> NoReturn:
    error = ImportError if name in _IMPORTED_NAMES else AttributeError
    raise error(not_provided(f"{module}.{name}"))


def left_out(name: str) -> Any:
    """Takes the place of an attribute of a class."""
    return property(lambda _: _refuse(*name.rsplit(".", 1)))


class _MissingModules:
    """Python asks this finder last, so it hears only of modules that do not exist."""

    def __init__(self) -> None:
        self.packages: set[str] = set()

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        if name.rpartition(".")[0] in self.packages:
            raise ModuleNotFoundError(not_provided(name))


_MISSING = _MissingModules()


def provide(package: str, **modules: ModuleType) -> None:
    """Makes these the submodules of a package of the shim."""
    for name, module in modules.items():
        sys.modules[f"{package}.{name}"] = module
        vars(module).setdefault("__getattr__", partial(_refuse, f"{package}.{name}"))
    vars(sys.modules[package]).update(modules, __getattr__=partial(_refuse, package))
    _MISSING.packages.add(package)
    if _MISSING not in sys.meta_path:
        sys.meta_path.append(_MISSING)
