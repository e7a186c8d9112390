"""Tell whether detections A really beat detections B."""

import json
import math
from argparse import ArgumentParser, Namespace

import boxscore
from boxscore.cli import options
from boxscore.runtime import rereadable


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser, "truth", "a", "b")
    options.add_options(parser)
    options.add_printing(parser)
    parser.add_argument("--resamples", type=int, default=1000, metavar="N", help="default: 1000")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="default: 0")


def run(arguments: Namespace) -> int:
    with rereadable() as kept:
        keywords = {name: kept(value) for name, value in options.keywords(arguments).items()}
        truth, *models = map(kept, (arguments.truth, arguments.a, arguments.b))
        a, b = (boxscore.evaluate(truth, each, **keywords) for each in models)
    difference = boxscore.compare(a, b, resamples=arguments.resamples, seed=arguments.seed)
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
