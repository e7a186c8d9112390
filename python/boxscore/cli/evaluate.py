"""Score detections against ground truth."""

import json
import os
from argparse import ArgumentParser, Namespace

import boxscore
from boxscore.cli import options
from boxscore.text_table import format_table


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser, "truth", "detections")
    options.add_options(parser)
    options.add_printing(parser)
    parser.add_argument("--matches", metavar="FILE.csv", help="write the table of matches")
    parser.add_argument("--report", metavar="FILE.html", help="write a page with tables and plots")


def run(arguments: Namespace) -> int:
    inputs = arguments.truth, arguments.detections, arguments.class_names, arguments.images
    read = {os.path.realpath(each) for each in inputs if each and os.path.isfile(each)}
    for output in filter(None, (arguments.matches, arguments.report)):
        if os.path.realpath(output) in read:
            raise boxscore.InputError(f"{output} is an input, and would be overwritten.")
    result = boxscore.evaluate(*inputs[:2], **options.keywords(arguments))
    if arguments.matches:
        result.matches(result.usual_iou).to_csv(arguments.matches)
    if arguments.report:
        result.write_report(arguments.report)
    print(json.dumps(result.to_dict(), indent=2) if arguments.json else result)
    if arguments.per_class and not arguments.json:
        print("\n" + format_table(*result.class_table()))
    return 0
