"""Makes `import pycocotools` and its relatives resolve to boxscore.

Aliases in sys.modules would be lost in a spawned worker. A small package on disk, put first on
the path, is not. Each has a folder of its own under shim/, so that it can be chosen by name.
"""

import os
import sys
from collections.abc import Iterable, Mapping

from boxscore.arguments import choice

PACKAGES = ("pycocotools", "faster_coco_eval", "lvis", "xtcocotools")
SHIMS = os.path.join(os.path.dirname(__file__), "shim")


def chosen(names: Iterable[str]) -> list[str]:
    """By import name or by pip's name. None at all means every one."""
    spelt = (name.replace("-", "_") if isinstance(name, str) else name for name in names)
    return [choice("a package to stand in for", name, PACKAGES) for name in spelt] or [*PACKAGES]


def is_shim(folder: str) -> bool:
    return os.path.dirname(folder) == SHIMS


def _first_on(path: Iterable[str], packages: Iterable[str]) -> list[str]:
    folders = [os.path.join(SHIMS, package) for package in dict.fromkeys(packages)]
    return [*folders, *(each for each in path if each not in folders)]


def python_path(environment: Mapping[str, str], packages: Iterable[str]) -> str:
    """The environment's PYTHONPATH, with these stand-ins before all else."""
    path = filter(None, environment.get("PYTHONPATH", "").split(os.pathsep))
    return os.pathsep.join(_first_on(path, packages))


def activate(*packages: str | Iterable[str]) -> None:
    """From now on these packages are boxscore, in this process and in those that it starts.

    Args:
        packages: Any of "pycocotools", "faster_coco_eval", "lvis" and "xtcocotools", one by one
            or in a list. By default, all four.

    Raises:
        RuntimeError: If a real one has been imported, since its users would keep it.
    """
    names = chosen(
        name for each in packages for name in ([each] if isinstance(each, str) else each)
    )
    for name in names:
        loaded = sys.modules.get(name)
        if loaded is not None and not str(getattr(loaded, "__file__", "")).startswith(SHIMS):
            raise RuntimeError(
                f"{name} is already imported, so boxscore cannot take its place. Move this call "
                "before the imports that load it, or start the program with: "
                "boxscore run python ..."
            )
    sys.path[:] = _first_on(sys.path, names)
    os.environ["PYTHONPATH"] = python_path(os.environ, names)


def init_as_pycocotools() -> None:
    """The same as `activate("pycocotools")`."""
    activate("pycocotools")
