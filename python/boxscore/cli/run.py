"""Run a command, and its children, with boxscore in place of pycocotools."""

import os
import signal
import sys
from argparse import REMAINDER, ArgumentParser, Namespace

from boxscore.compat.alias import environment_with_alias
from boxscore.errors import InputError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("command", nargs=REMAINDER, metavar="COMMAND...")


def run(arguments: Namespace) -> int:
    command = arguments.command[arguments.command[:1] == ["--"] :]
    if not command:
        raise InputError("give a command, as in: boxscore run python train.py")
    environment = environment_with_alias(os.environ)
    try:
        if sys.platform == "win32":  # where exec would return to the shell at once
            import subprocess

            return subprocess.call(command, env=environment)
        # Python ignores these two when it starts, and the command would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvpe(command[0], command, environment)
    except OSError as error:
        raise OSError(error.errno, error.strerror, command[0]) from None
