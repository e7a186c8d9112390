"""Run a command, and its children, with boxscore in place of pycocotools and its relatives."""

import contextlib
import os
import signal
import sys
from argparse import REMAINDER, ArgumentParser, Namespace

from boxscore.compat import alias
from boxscore.errors import InputError
from boxscore.runtime import RUN_MARKERS

_NOTICE = (
    b"boxscore: the program ended without boxscore having evaluated anything. "
    b"If it did evaluate, it used other code; see docs/frameworks.md.\n"
)
_SPARE_DESCRIPTOR = 170  # above those that programs and shell scripts pick for themselves


def configure(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--only",
        action="append",
        default=[],
        metavar="NAME[,NAME...]",
        help=f"of {', '.join(alias.PACKAGES)} (default: all)",
    )
    parser.add_argument("command", nargs=REMAINDER, metavar="COMMAND...")


def run(arguments: Namespace) -> int:
    packages = alias.chosen(name for each in arguments.only for name in each.split(","))
    command = arguments.command[arguments.command[:1] == ["--"] :]
    if not command:
        raise InputError("give a command, as in: boxscore run python train.py")
    environment = {**os.environ, "PYTHONPATH": alias.python_path(os.environ, packages)}
    marker = ""
    with contextlib.suppress(OSError):  # the command matters more than the notice
        marker = _new_marker()
        environment[RUN_MARKERS] = os.pathsep.join([marker, os.environ.get(RUN_MARKERS, "")])
        if sys.platform != "win32":
            _leave_watcher(marker)
    try:
        return _become(command, environment, marker)
    except OSError as error:
        _remove(marker)
        raise OSError(error.errno, error.strerror, command[0]) from None


def _become(command: list[str], environment: dict[str, str], marker: str) -> int:
    """With no wrapper in between, the command keeps our process id, signals and exit status."""
    if sys.platform == "win32":  # where exec would return to the shell at once
        import subprocess

        status = subprocess.call(command, env=environment)
        _report(marker)
        return status
    # Python ignores these two when it starts, and the command would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    os.execvpe(command[0], command, environment)


def _new_marker() -> str:
    """An empty folder, which the first process to evaluate anything removes."""
    import tempfile

    return tempfile.mkdtemp(prefix="boxscore-run-")


def _remove(marker: str) -> bool:
    with contextlib.suppress(OSError):
        os.rmdir(marker)
        return True
    return False


def _report(marker: str) -> None:
    if _remove(marker):
        os.write(2, _NOTICE)


def _leave_watcher(marker: str) -> None:
    """Starts a process that reports when this one ends, and that is not its child.

    It waits for a file lock, which lasts across exec, is not handed to children, and is let go
    however the process ends.
    """
    import fcntl
    import tempfile

    with tempfile.TemporaryFile() as file:
        lock = fcntl.fcntl(file, fcntl.F_DUPFD, _SPARE_DESCRIPTOR)
    fcntl.lockf(lock, fcntl.LOCK_EX)
    if child := os.fork():
        with contextlib.suppress(ChildProcessError):  # as when SIGCHLD is ignored
            os.waitpid(child, 0)
        return
    try:
        os.setsid()  # out of reach of Ctrl-C and of signals to the command's group
        if not os.fork():
            # It must not keep the command's pipes open.
            os.dup2(lock, 0)
            os.close(1)
            os.closerange(3, os.sysconf("SC_OPEN_MAX"))
            fcntl.lockf(0, fcntl.LOCK_EX)
            _report(marker)
    finally:
        os._exit(0)  # a forked copy must never go on to run the command
