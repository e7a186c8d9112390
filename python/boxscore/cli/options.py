"""The options that stand for keywords of `evaluate`."""

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from typing import Any

from boxscore.engine.tables import BOX_FORMATS
from boxscore.geometries import GEOMETRIES
from boxscore.protocols import NAMES


def _option(flag: str, help: str, metavar: str | None = None, **more: Any) -> dict[str, Any]:
    """`more` goes to argparse. The keyword is the flag's own name, unless `dest` says another."""
    return {
        "flag": flag,
        "dest": flag[2:].replace("-", "_"),
        "help": help,
        "metavar": metavar,
    } | more


_NUMBERS: dict[str, Any] = {"type": float, "nargs": "+"}
OPTIONS = (
    _option("--protocol", f"{', '.join(NAMES)} (default: coco)", "NAME"),
    _option("--iou-type", "default: the protocol's", choices=list(GEOMETRIES)),
    _option("--iou", "in place of the protocol's", "T", dest="iou_thresholds", **_NUMBERS),
    _option("--max-detections", "cap per image and class (per image under lvis)", "N", type=int),
    _option("--sigmas", "one for each keypoint (default: COCO's person)", "S", **_NUMBERS),
    _option("--pixel-inclusive", "add 1 to widths, as VOC does", action=BooleanOptionalAction),
    _option("--min-score", "drop lower scores", "S", type=float),
    _option("--nms-iou", "apply class-wise non-maximum suppression", "T", type=float),
    _option("--box-format", "of text files", choices=BOX_FORMATS),
    _option("--truth-box-format", "of the ground truth, if it differs", choices=BOX_FORMATS),
    _option("--score-column", "before or after the box in text files", choices=("first", "last")),
    _option("--names", "data.yaml, or one class name per line", "FILE", dest="class_names"),
    _option("--images", "pictures, or annotations with their sizes, for relative boxes", "PATH"),
    _option("--image-set", "split of a devkit or data.yaml", "NAME"),
    _option("--threads", "default: all cores", "N", type=int),
)


def add_options(parser: ArgumentParser, *flags: str) -> None:
    """Those named, or else all."""
    for option in OPTIONS:
        if not flags or option["flag"] in flags:
            settings = {key: value for key, value in option.items() if value is not None}
            parser.add_argument(settings.pop("flag"), **settings)


def add_inputs(parser: ArgumentParser, *names: str) -> None:
    for name in names:
        parser.add_argument(name, metavar=name.upper())


def add_printing(parser: ArgumentParser) -> None:
    parser.add_argument("--per-class", action="store_true", help="also list each class")
    parser.add_argument("--json", action="store_true", help="print JSON and nothing else")


def keywords(arguments: Namespace) -> dict[str, Any]:
    """For `evaluate`: those that were given."""
    given = {each["dest"]: getattr(arguments, each["dest"], None) for each in OPTIONS}
    return {keyword: value for keyword, value in given.items() if value is not None}
