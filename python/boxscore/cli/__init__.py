"""The command line."""

import argparse
import atexit
import contextlib
import json
import os
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from typing import Any, NoReturn

import boxscore
from boxscore.compat.alias import environment_with_alias
from boxscore.engine.tables import BOX_FORMATS
from boxscore.geometries import GEOMETRIES
from boxscore.protocols import NAMES
from boxscore.text_table import format_table, printable

# Each option's flag, and its arguments for argparse. `dest` is the keyword of evaluate().
_COCO_OPTIONS: dict[str, dict[str, Any]] = {
    "--iou-type": {
        "dest": "iou_type",
        "choices": list(GEOMETRIES),
        "help": "default: the protocol's",
    },
    "--iou": {
        "dest": "iou_thresholds",
        "type": float,
        "nargs": "+",
        "metavar": "T",
        "help": "IoU thresholds, in place of the protocol's",
    },
    "--max-detections": {
        "dest": "max_detections",
        "type": int,
        "metavar": "N",
        "help": "cap per image and class (per image under lvis)",
    },
    "--sigmas": {
        "dest": "sigmas",
        "type": float,
        "nargs": "+",
        "metavar": "S",
        "help": "one for each keypoint (default: COCO's person)",
    },
}
_OPTIONS: dict[str, dict[str, Any]] = {
    "--protocol": {"dest": "protocols.rules", "choices": NAMES, "help": "default: coco"},
    **_COCO_OPTIONS,
    "--pixel-inclusive": {
        "dest": "pixel_inclusive",
        "action": argparse.BooleanOptionalAction,
        "help": "add 1 to widths (default: under VOC, for ground truth in pixel corners)",
    },
    "--min-score": {
        "dest": "min_score",
        "type": float,
        "metavar": "S",
        "help": "drop lower scores",
    },
    "--nms-iou": {
        "dest": "nms_iou",
        "type": float,
        "metavar": "T",
        "help": "apply class-wise non-maximum suppression",
    },
    "--box-format": {"dest": "box_format", "choices": BOX_FORMATS, "help": "of text files"},
    "--truth-box-format": {
        "dest": "truth_box_format",
        "choices": BOX_FORMATS,
        "help": "of the ground truth's text files, if theirs differs",
    },
    "--score-column": {
        "dest": "score_column",
        "choices": ("first", "last"),
        "help": "whether the score is before or after the box in text files",
    },
    "--names": {
        "dest": "class_names",
        "metavar": "FILE",
        "help": "data.yaml, or one name a line, for numbered classes",
    },
    "--images": {
        "dest": "images",
        "metavar": "PATH",
        "help": "pictures, or annotations with their sizes, for relative boxes",
    },
    "--image-set": {
        "dest": "image_set",
        "metavar": "NAME",
        "help": "split of a devkit or data.yaml",
    },
    "--threads": {"dest": "threads", "type": int, "metavar": "N", "help": "default: all cores"},
}


class _Parser(argparse.ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Left to find the width, argparse imports shutil and asks the terminal once an argument.
        super().__init__(formatter_class=partial(argparse.HelpFormatter, width=80), **options)

    def error(self, message: str) -> NoReturn:
        self.exit(1, f"boxscore: error: {message} (see {self.prog} --help)\n")


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="boxscore", description=boxscore.__doc__)
    parser.add_argument("--version", action="version", version=f"boxscore {boxscore.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(name: str, run: Any, inputs: Sequence[str], options: dict[str, Any]) -> Any:
        command = commands.add_parser(name, help=run.__doc__, description=run.__doc__)
        command.set_defaults(run=run)
        for each in inputs:
            command.add_argument(each, metavar=each.upper())
        for flag, arguments in options.items():
            command.add_argument(flag, **arguments)
        return command

    score = add("eval", _evaluate, ("truth", "detections"), _OPTIONS)
    compare = add("compare", _compare, ("truth", "a", "b"), _OPTIONS)
    for command in (score, compare):
        command.add_argument("--per-class", action="store_true", help="also list each class")
        command.add_argument("--json", action="store_true", help="print JSON and nothing else")
    score.add_argument("--matches", metavar="FILE.csv", help="write the table of matches")
    score.add_argument("--report", metavar="FILE.html", help="write a page with tables and plots")
    compare.add_argument("--resamples", type=int, default=1000, metavar="N", help="default: 1000")
    compare.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")
    add("crosscheck", _crosscheck, ("truth", "detections"), _COCO_OPTIONS)
    add("run", _run, (), {}).add_argument("command", nargs=argparse.REMAINDER, metavar="COMMAND...")
    return parser


def _keywords(arguments: argparse.Namespace) -> dict[str, Any]:
    given = {each["dest"]: getattr(arguments, each["dest"], None) for each in _OPTIONS.values()}
    return {keyword: value for keyword, value in given.items() if value is not None}


def _evaluate(arguments: argparse.Namespace) -> int:
    """Score detections against ground truth."""
    for output in filter(None, (arguments.matches, arguments.report)):
        inputs = arguments.truth, arguments.detections
        if os.path.realpath(output) in map(os.path.realpath, inputs):
            raise boxscore.InputError(f"{output} is an input, and would be overwritten.")
    result = boxscore.evaluate(arguments.truth, arguments.detections, **_keywords(arguments))
    if arguments.matches:
        result.matches(result.usual_iou).to_csv(arguments.matches)
    if arguments.report:
        result.write_report(arguments.report)
    if arguments.json:
        print(json.dumps(result.to_dict(), indent=2))
    else:
        print(result)
        if arguments.per_class:
            print("\n" + format_table(*result.class_table()))
    return 0


def _compare(arguments: argparse.Namespace) -> int:
    """Tell whether detections A really beat detections B."""
    keywords = _keywords(arguments)
    a, b = (
        boxscore.evaluate(arguments.truth, each, **keywords) for each in (arguments.a, arguments.b)
    )
    difference = boxscore.compare(a, b, resamples=arguments.resamples, seed=arguments.seed)
    if arguments.json:
        print(
            json.dumps(
                {"a": a.to_dict(), "b": b.to_dict(), "difference": difference.to_dict()}, indent=2
            )
        )
        return 0
    clear = difference.low > 0 or difference.high < 0
    verdict = f"{'A' if difference.low > 0 else 'B'} is better" if clear else "No clear difference"
    print(f"{a.title()}\nmAP: A {a.map:.4f}, B {b.map:.4f}\n")
    print(difference.table("A - B", arguments.per_class))
    print(f"\n{verdict}: the interval {'excludes' if clear else 'includes'} 0.")
    return 0


def _crosscheck(arguments: argparse.Namespace) -> int:
    """Run the real pycocotools beside boxscore; exit 0 only if they agree."""
    return int(
        not boxscore.crosscheck(arguments.truth, arguments.detections, **_keywords(arguments))
    )


def _run(arguments: argparse.Namespace) -> int:
    """Run a command, and its children, with boxscore in place of pycocotools."""
    command = arguments.command[arguments.command[:1] == ["--"] :]
    if not command:
        raise boxscore.InputError("give a command, as in: boxscore run python train.py")
    environment = environment_with_alias(os.environ)
    try:
        if sys.platform == "win32":  # where exec would return to the shell at once
            import subprocess

            return subprocess.call(command, env=environment)
        os.execvpe(command[0], command, environment)
    except OSError as error:
        raise OSError(error.errno, error.strerror, command[0]) from None


def _tell(kind: str, message: object) -> None:
    print(f"boxscore: {kind}: {printable(str(message))}", file=sys.stderr)


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    if hasattr(sys.stdout, "reconfigure"):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", boxscore.InputWarning)
            warnings.showwarning = lambda message, *_, **__: _tell("warning", message)
            status: int = arguments.run(arguments)
            sys.stdout.flush()
            return status
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except OSError as error:
        _tell("error", f"{error.filename}: {error.strerror}" if error.filename else error)
    except (boxscore.InputError, ImportError) as error:
        _tell("error", error)
    except MemoryError:
        _tell("error", "out of memory")
    except KeyboardInterrupt:
        return 130
    return 1


def run_process() -> NoReturn:
    """Ends without taking the interpreter apart, which takes as long as a small evaluation."""
    status = main()
    atexit._run_exitfuncs()
    with contextlib.suppress(OSError):
        sys.stdout.flush()
    os._exit(status)
