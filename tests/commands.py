"""Running Python as a user does."""

import subprocess
import sys


def python(*arguments):
    return subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
