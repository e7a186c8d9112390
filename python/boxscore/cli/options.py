"""The options that stand for keywords of `evaluate`."""

import os
from argparse import Action, ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterable
from typing import Any

from boxscore.engine.pairing.images import IMAGE_IDS
from boxscore.engine.tables import BOX_FORMATS
from boxscore.errors import InputError
from boxscore.geometries import GEOMETRIES
from boxscore.protocols import PROTOCOLS


def _option(flag: str, help: str, metavar: Any = None, **more: Any) -> tuple[str, dict[str, Any]]:
    """`more` goes to argparse. The keyword is the flag's own name, unless `dest` says another."""
    shown = {"metavar": metavar} if metavar else {}  # a switch takes none, from Python 3.14 on
    return flag, {"dest": flag[2:].replace("-", "_"), "help": help} | shown | more


class _SizeRange(Action):
    def __call__(self, parser: Any, namespace: Namespace, values: Any, flag: Any = None) -> None:
        name, *bounds = values
        namespace.size_ranges = namespace.size_ranges or {}
        try:
            namespace.size_ranges[name] = tuple(map(float, bounds))
        except ValueError:
            parser.error(f"{flag} takes a name and two areas, as in: {flag} tiny 0 256")


_SWITCH: dict[str, Any] = {"action": "store_const", "const": True}
_NUMBERS: dict[str, Any] = {"type": float, "nargs": "+"}
OPTIONS = (
    _option(
        "--protocol",
        f"{', '.join(PROTOCOLS)}[@VERSION] (default: coco, or lvis for an LVIS file)",
        "NAME",
    ),
    _option("--iou-type", "default: the protocol's", choices=list(GEOMETRIES)),
    _option("--iou", "in place of the protocol's", "T", dest="iou_thresholds", **_NUMBERS),
    _option("--max-detections", "cap per image and class (per image under lvis)", "N", type=int),
    _option(
        "--sigmas",
        "one for each keypoint (default: data.yaml's, or COCO's person)",
        "S",
        **_NUMBERS,
    ),
    _option("--pixel-inclusive", "add 1 to widths, as VOC does", action=BooleanOptionalAction),
    _option("--class-agnostic", "score all classes as one", **_SWITCH),
    _option(
        "--size-range",
        "a range of areas; repeat it for each",
        ("NAME", "LOW", "HIGH"),
        dest="size_ranges",
        nargs=3,
        action=_SizeRange,
    ),
    _option("--min-score", "drop lower scores", "S", type=float),
    _option("--nms-iou", "apply class-wise non-maximum suppression", "T", type=float),
    _option("--box-format", f"of text files: {', '.join(BOX_FORMATS)}", "F"),
    _option("--truth-box-format", "of the ground truth, if it differs", "F"),
    _option("--detection-box-format", "of the detections, whatever their form", "F"),
    _option("--score-column", "before or after the box in text files", choices=("first", "last")),
    _option("--names", "data.yaml, or one class name per line", "FILE", dest="class_names"),
    _option("--class-map", "the truth's class for each label: 0=1,1=cat, JSON, +1, order", "MAP"),
    _option("--image-ids", "how the detections name images", choices=IMAGE_IDS),
    _option("--as-given", "score input that looks misread", **_SWITCH),
    _option("--images", "pictures, for the report or for sizes; or annotations with sizes", "PATH"),
    _option("--image-set", "split of a devkit or data.yaml", "NAME"),
    _option("--threads", "default: all cores", "N", type=int),
)


def add_options(parser: ArgumentParser, *only: str, but: str = "") -> None:
    for flag, settings in OPTIONS:
        if flag != but and (flag in only or not only):
            parser.add_argument(flag, **settings)


def add_inputs(parser: ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(name, metavar=name.upper())


def add_printing(parser: ArgumentParser) -> None:
    parser.add_argument("--per-class", action="store_true", help="also list each class")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE.html", help="write a page that shows what to fix")
    parser.add_argument(
        "--slice-by", metavar="FIELD", help="also give AP for each value of a field of the images"
    )


def protect_inputs(arguments: Namespace, inputs: Iterable[str], *outputs: str | None) -> None:
    every = *inputs, arguments.class_names, arguments.images
    read = {os.path.realpath(each) for each in every if each and os.path.isfile(each)}
    for output in filter(None, outputs):
        if os.path.realpath(output) in read:
            raise InputError(f"{output} is an input, and would be overwritten.")


def keywords(arguments: Namespace) -> dict[str, Any]:
    """For `evaluate`: those that were given."""
    given = {each["dest"]: getattr(arguments, each["dest"], None) for _, each in OPTIONS}
    return {keyword: value for keyword, value in given.items() if value is not None}
