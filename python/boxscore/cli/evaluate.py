"""Score detections against ground truth."""

import json
from argparse import ArgumentParser, Namespace
from typing import Any

import boxscore
from boxscore.cli import options
from boxscore.text_table import format_table


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser, "truth", "detections")
    options.add_options(parser)
    options.add_printing(parser)
    parser.add_argument("--errors", action="store_true", help="also list what each error costs")
    parser.add_argument("--matches", metavar="FILE.csv", help="write the table of matches")
    options.add_report(parser)


def run(arguments: Namespace) -> int:
    inputs = arguments.truth, arguments.detections
    options.protect_inputs(arguments, inputs, arguments.matches, arguments.report)
    result = boxscore.evaluate(*inputs, **options.keywords(arguments))
    extras: dict[str, Any] = {}
    if arguments.errors:
        extras["errors"] = result.errors(result.usual_iou)
    if arguments.slice_by is not None:
        extras["slices"] = result.slices(arguments.slice_by)
    if arguments.matches:
        result.matches(result.usual_iou).to_csv(arguments.matches)
    if arguments.report:
        result.write_report(arguments.report, arguments.images, extras.get("slices"))
    if arguments.json:
        parts = {name: each.to_dict() for name, each in extras.items()}
        print(json.dumps(result.to_dict() | parts, indent=2))
    else:
        classes = [format_table(*result.class_table())] if arguments.per_class else []
        print(result, *classes, *extras.values(), sep="\n\n")
    return 0
