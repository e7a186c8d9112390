"""Makes `import pycocotools` resolve to boxscore.

Aliases in sys.modules would be lost in a spawned worker. A small package on disk, put first on
the path, is not.
"""

import os
import sys
from collections.abc import Mapping

SHIM = os.path.join(os.path.dirname(__file__), "shim")


def environment_with_alias(environment: Mapping[str, str]) -> dict[str, str]:
    others = [
        each
        for each in environment.get("PYTHONPATH", "").split(os.pathsep)
        if each and each != SHIM
    ]
    return {**environment, "PYTHONPATH": os.pathsep.join([SHIM, *others])}


def init_as_pycocotools() -> None:
    """From now on pycocotools is boxscore, in this process and in those that it starts.

    Raises:
        RuntimeError: If the real pycocotools has been imported, since its users would keep it.
    """
    loaded = sys.modules.get("pycocotools")
    if loaded is not None and not str(getattr(loaded, "__file__", "")).startswith(SHIM):
        raise RuntimeError(
            "pycocotools is already imported, so boxscore cannot take its place. Call "
            "boxscore.init_as_pycocotools() before the imports that load it, or start the program "
            "with: boxscore run python ..."
        )
    sys.path[:] = [SHIM, *(each for each in sys.path if each != SHIM)]
    os.environ["PYTHONPATH"] = environment_with_alias(os.environ)["PYTHONPATH"]
