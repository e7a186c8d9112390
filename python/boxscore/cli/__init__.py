"""The command line. A command is a module with a docstring, `configure` and `run`."""

import argparse
import contextlib
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn

import boxscore
from boxscore.text_table import printable

# Each command's module.
COMMANDS = {
    "eval": "evaluate",
    "compare": "compare",
    "explain": "explain",
    "crosscheck": "crosscheck",
    "run": "run",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise boxscore.InputError(f"{message} (see {self.prog} --help)")


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """For just the command that `argv` names, if any. The others take a while to import."""
    parser = _Parser(prog="boxscore", description=boxscore.__doc__)
    parser.add_argument("--version", action="version", version=f"boxscore {boxscore.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS.keys() & argv[:1] or COMMANDS:
        module = import_module(f"{__name__}.{COMMANDS[name]}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        command.set_defaults(run=module.run)
        module.configure(command)
    return parser


def _tell(kind: str, message: object) -> None:
    with contextlib.suppress(OSError):  # a lost message must not lose the result too
        line = printable(str(message).replace(".\n", ". "))
        print(f"boxscore: {kind}: {line}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    # In this order, each closed stream gets its own number back, so no other file can take it.
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        argv = sys.argv[1:] if argv is None else argv
        arguments = _parser(argv).parse_args(argv)
        with warnings.catch_warnings():
            warnings.simplefilter("always", boxscore.InputWarning)
            warnings.showwarning = lambda message, *_, **__: _tell("warning", message)
            status: int = arguments.run(arguments)
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as after `| head`
        pass
    except OSError as error:
        _tell("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (boxscore.InputError, ImportError) as error:
        _tell("error", error)
    except MemoryError:
        _tell("error", "out of memory")
    except KeyboardInterrupt:
        return 130
    finally:
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # Python would try again at exit, and complain
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return 1
