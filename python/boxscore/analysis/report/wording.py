"""What the pages say in sentences."""

from typing import Any, NamedTuple

from boxscore.analysis.errors import Errors
from boxscore.analysis.report.markup import Html, hint, join, named, number, tag
from boxscore.analysis.scored import Scored
from boxscore.analysis.tabular import counted


class Kind(NamedTuple):
    title: str
    noun: str
    meaning: str
    """Follows the noun, whether that is one or many."""


KINDS = {
    "class": Kind("Wrong class", "detection", "on an object of another class"),
    "location": Kind("Poor location", "detection", "of the right class, with too little overlap"),
    "both": Kind("Class and location", "detection", "partly on an object of another class"),
    "duplicate": Kind("Duplicates", "detection", "of an object that was already found"),
    "background": Kind("Background", "detection", "where nothing is labelled"),
    "missed": Kind("Missed objects", "object", "that no detection accounts for"),
}
NEEDS_GEOMETRY = hint(
    "Error types, examples and suspect labels need the boxes, which this result does not keep. "
    "To add them, score the whole data with ",
    tag("code", "boxscore.evaluate()"),
    ".",
)


def error_sentences(errors: Errors, kind: str) -> Html:
    """How many errors of a type there are, and the classes that lose most by them."""
    count, (_, noun, meaning) = errors.counts[kind], KINDS[kind]
    what = f"There {'is' if count == 1 else 'are'} {counted(count, noun)} {meaning}."
    gains = {name: each.gains[kind] for name, each in errors.per_class.items()}
    losers = sorted((name for name in gains if gains[name] > 0), key=lambda name: -gains[name])
    if len(gains) < 2 or not losers:
        return join(what)
    worst = losers[: 3 if len(losers) > 6 else 1]
    share = sum(gains[name] for name in worst) / sum(gains[name] for name in losers)
    if share < 0.1:
        return join(what, f" The loss is spread over {counted(len(losers), 'class')}.")
    return join(what, f" {share:.0%} of the loss is in ", _listed(worst), ".")


def unfound_sentences(shares: dict[Any, float]) -> Html:
    classes = sorted(shares, key=lambda name: -shares[name])
    more = f", among {counted(len(classes), 'class')}" if len(classes) > 3 else ""
    advice = "Check that the model was trained on such objects, and uses the same name or id."
    return join("No object is found in ", _listed(classes[:3]), f"{more}. {advice}")


def _listed(names: list[Any]) -> Html:
    *first, last = map(named, names)
    return join(Html(", ".join(first)), " and " * bool(first), last)


def verdict(value: float, low: float, high: float, names: tuple[str, str]) -> Html:
    if low > 0 or high < 0:
        return join(named(names[high < 0]), f" is better, by {number(abs(value))} mAP")
    return join("No clear difference" if low <= high else "Too little data for a verdict")


def settings(result: Scored) -> str:
    summary = result.to_dict()
    used = summary["settings"] | {"iou_thresholds": None}
    listed = (f"{name}: {value}" for name, value in used.items() if value is not None)
    return " · ".join(
        [f"boxscore {summary['version']}", f"protocol: {summary['protocol']}", *listed]
    )
