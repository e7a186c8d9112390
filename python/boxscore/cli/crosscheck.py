"""Run the real pycocotools beside boxscore; exit 0 only if they agree."""

from argparse import ArgumentParser, Namespace

import boxscore
from boxscore.cli import options


def configure(parser: ArgumentParser) -> None:
    options.add_inputs(parser, "truth", "detections")
    options.add_options(parser, "--iou-type", "--iou", "--max-detections", "--sigmas")


def run(arguments: Namespace) -> int:
    keywords = options.keywords(arguments)
    return 0 if boxscore.crosscheck(arguments.truth, arguments.detections, **keywords) else 1
