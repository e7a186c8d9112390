"""If this process is the command line, loads numpy in the way that costs it least.

Python imports the package before any of the command's own code, so this has to come first there.
"""

import gc
import importlib
import os
import sys

_BLAS_THREADS = "OPENBLAS_NUM_THREADS"


def _is_command_line() -> bool:
    words = sys.argv
    if words[:1] == ["-m"]:  # as it is while Python looks for the module
        words = sys.orig_argv[-len(words) :]
    return bool(words) and os.path.basename(words[0]) in ("boxscore", "boxscore.exe")


def _load_numpy() -> None:
    gc.disable()  # an import leaves nothing to collect
    # BLAS is never called, and its threads would spin on every core for a tenth of a second.
    os.environ[_BLAS_THREADS] = "1"
    importlib.import_module("numpy")
    del os.environ[_BLAS_THREADS]  # `boxscore run` must not pass it on
    gc.freeze()
    gc.enable()


if _is_command_line() and _BLAS_THREADS not in os.environ:
    _load_numpy()
