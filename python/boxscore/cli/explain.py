"""Show why two protocols give different numbers, one rule at a time."""

import io
import json
import os
from argparse import ArgumentParser, Namespace

import boxscore
from boxscore.cli import options
from boxscore.runtime import replacing

_PICTURES = ("png", "svg", "pdf")
_ENDINGS = ", ".join(_PICTURES)


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser, "truth", "detections")
    for flag, dest, usual in (("--from", "first", "ultralytics"), ("--to", "last", "coco")):
        parser.add_argument(
            flag, dest=dest, default=usual, metavar="PROTOCOL", help=f"default: {usual}"
        )
    options.add_options(parser, but="--protocol")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")
    parser.add_argument("--plot", metavar="FILE", help=f"draw a waterfall: {_ENDINGS}")


def run(arguments: Namespace) -> int:
    kind = os.path.splitext(arguments.plot or ".png")[1][1:].lower()
    if arguments.plot and kind not in _PICTURES:
        raise boxscore.InputError(f"--plot {arguments.plot} must end in one of {_ENDINGS}.")
    inputs = arguments.truth, arguments.detections, arguments.first, arguments.last
    explanation = boxscore.explain(*inputs, **options.keywords(arguments))
    if arguments.plot:
        picture = io.BytesIO()
        explanation.plot().savefig(picture, format=kind, dpi=130)
        with replacing(arguments.plot) as file:
            file.buffer.write(picture.getvalue())
    print(json.dumps(explanation.to_dict(), indent=2) if arguments.json else explanation)
    return 0
