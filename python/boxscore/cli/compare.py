"""Tell whether detections A really beat detections B."""

import json
import math
from argparse import ArgumentParser, Namespace
from pathlib import Path

import boxscore
from boxscore.cli import options
from boxscore.runtime import rereadable


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser, "truth", "a", "b")
    options.add_options(parser)
    options.add_printing(parser)
    options.add_report(parser)
    parser.add_argument("--resamples", type=int, default=1000, metavar="N", help="default: 1000")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def _short_names(a: str, b: str) -> tuple[str, str]:
    """The first part in which two paths differ, such as "val2" of runs/val2/labels."""
    pairs = zip(Path(a).absolute().parts, Path(b).absolute().parts, strict=False)
    return next(((first, second) for first, second in pairs if first != second), ("A", "B"))


def run(arguments: Namespace) -> int:
    inputs = arguments.truth, arguments.a, arguments.b
    options.protect_inputs(arguments, inputs, arguments.report)
    if arguments.slice_by is not None and not arguments.report:
        raise boxscore.InputError("compare shows slices in its report: add --report FILE.html.")
    with rereadable() as kept:
        keywords = {name: kept(value) for name, value in options.keywords(arguments).items()}
        truth, *models = map(kept, inputs)
        a, b = (boxscore.evaluate(truth, each, **keywords) for each in models)
    difference = boxscore.compare(a, b, resamples=arguments.resamples, seed=arguments.seed)
    if arguments.report:
        names = _short_names(arguments.a, arguments.b)
        difference.write_report(arguments.report, arguments.images, arguments.slice_by, names)
    if arguments.json:
        parts = {"a": a.to_dict(), "b": b.to_dict(), "difference": difference.to_dict()}
        print(json.dumps(parts, indent=2))
        return 0
    print(f"{a.title()}\nmAP: A {a.map:.4f}, B {b.map:.4f}\n")
    print(difference.table("A - B", arguments.per_class) + difference.changes())
    if math.isnan(difference.low):
        print("\nNo verdict: there is too little data for an interval that can be trusted.")
    elif difference.low > 0 or difference.high < 0:
        print(f"\n{'A' if difference.low > 0 else 'B'} is better: the interval excludes 0.")
    else:
        print("\nNo clear difference: the interval includes 0.")
    return 0
