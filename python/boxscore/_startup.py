"""If this process is the command line, loads numpy in the way that costs it least.

Python imports the package before any of the command's own code, so this has to come first there.
"""

import gc
import importlib
import os
import sys


def _is_command_line() -> bool:
    program = sys.argv[0] if sys.argv else ""
    if program == "-m":  # as it is while Python looks for the module
        program = sys.orig_argv[-len(sys.argv)]
    return os.path.basename(program) in ("boxscore", "boxscore.exe")


if _is_command_line():
    gc.disable()  # until cli.run_process(), since imports leave nothing to collect
    # BLAS is never called, and its threads would spin on every core for a tenth of a second.
    if "OPENBLAS_NUM_THREADS" not in os.environ:
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        importlib.import_module("numpy")
        del os.environ["OPENBLAS_NUM_THREADS"]  # `boxscore run` must not pass it on
