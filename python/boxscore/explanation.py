"""Why two protocols give different numbers: the rules are changed one at a time."""

import inspect
import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from boxscore.analysis.tabular import for_json
from boxscore.engine.rules import AP, NO_CAP, Protocol
from boxscore.errors import InputWarning
from boxscore.evaluation import evaluate
from boxscore.protocols import get_protocol
from boxscore.runtime import rereadable
from boxscore.text_table import format_table


class Rule(NamedTuple):
    name: str
    fields: tuple[str, ...]
    describe: Callable[[Protocol], str]


def _thresholds(protocol: Protocol) -> str:
    low, high = min(protocol.iou_thresholds), max(protocol.iou_thresholds)
    start = "IoU above" if protocol.strictly_above else "IoU"
    return f"{start} {low:.2f} to {high:.2f}" if low < high else f"{start} {low:.2f}"


def _crowds(protocol: Protocol) -> str:
    if any(step.rule == "crowds" for step in protocol.steps):
        return "crowds are dropped"
    ignored = " and ".join(protocol.ignored) or "none"
    return f"ignores {ignored}" + ", which absorbs detections" * bool(protocol.crowds)


def _matching(protocol: Protocol) -> str:
    rule = "best free object" if protocol.match_rule == "best_free" else "best object only"
    return f"{rule}, the {protocol.overlap_ties} on ties"


def _caps(protocol: Protocol) -> str:
    caps = protocol.cell_cap, protocol.image_cap, protocol.class_cap
    scopes = zip(caps, ("image and class", "image", "class"), strict=True)
    return ", ".join(f"{cap:,} per {scope}" for cap, scope in scopes if cap < NO_CAP) or "none"


def _interpolation(protocol: Protocol) -> str:
    if not protocol.recall_points:
        return "area under the curve"
    points, kind = f"{len(protocol.recall_points)} points", protocol.interpolation
    return points if kind == "steps" else f"{points}, as lines that end in a {kind}"


def _similarity(protocol: Protocol) -> str:
    name = protocol.similarity or protocol.iou_type
    return ", ".join(
        [_SIMILARITIES.get(name, name), *filter(None, (each.says for each in protocol.steps))]
    )


def _sizes(protocol: Protocol) -> str:
    low, high = protocol.size_ranges[0]
    return "any area" if low <= 0 and math.isinf(high) else f"areas from {low:g} to {high:g}"


_SIMILARITIES = {
    "obb": "IoU of the shapes",
    "rectangles": "IoU of the smallest rectangles",
    "labelled_keypoints": "keypoints, with no excuse for hidden poses",
}
_PLUS_ONE = {True: "yes", False: "no", None: "if the truth gives pixel corners"}

RULES = (
    Rule("thresholds", ("iou_thresholds", "strictly_above"), _thresholds),
    Rule("crowds", ("ignored", "crowds"), _crowds),
    Rule(
        "classes",
        ("only_listed_classes", "skips_empty", "class_agnostic"),
        lambda each: "only where listed" if each.only_listed_classes else "in every image",
    ),
    Rule("matching", ("match_rule", "overlap_ties"), _matching),
    Rule("tied scores", ("tie_order",), lambda each: f"in {each.tie_order} order"),
    Rule("caps", ("caps", "image_cap", "class_cap", "min_score", "nms_iou"), _caps),
    Rule("+1 pixel", ("pixel_inclusive",), lambda each: _PLUS_ONE[each.pixel_inclusive]),
    Rule("similarity", ("iou_type", "similarity", "parameters"), _similarity),
    Rule(
        "arithmetic",
        ("float32", "box_arithmetic", "epsilon", "averaging"),
        lambda each: f"float{32 if each.float32 else 64}, from {each.box_arithmetic}",
    ),
    Rule("sizes", ("size_ranges",), _sizes),
    Rule("interpolation", ("recall_points", "interpolation"), _interpolation),
)
# Each step names its own rule, and the others cannot change mAP.
NOT_RULES = ("steps", "name", "size_names", "statistics", "parts", "caveat")


class Stage(NamedTuple):
    rule: str
    before: str
    after: str
    map: float
    """With this rule and those before it changed."""
    change: float


@dataclass(frozen=True)
class Explanation:
    """The first stage is the first protocol as it is, and the last has the second one's mAP."""

    from_protocol: str
    to_protocol: str
    iou_type: str
    stages: list[Stage]
    notes: list[str]

    def title(self) -> str:
        first, last = self.stages[0].map, self.stages[-1].map
        ends = f"{self.from_protocol} ({first:.4f}) to {self.to_protocol} ({last:.4f})"
        return f"{self.iou_type} mAP, from {ends}"

    def __str__(self) -> str:
        start, *steps = self.stages
        rows = [
            (*start[:-1], ""),
            *((*each[:-1], f"{round(each.change, 4) + 0:+.4f}") for each in steps),
        ]
        table = format_table(("Rule", "From", "To", "mAP", "Change"), rows)
        return "\n\n".join([self.title(), table, *self.notes])

    def to_dict(self) -> dict[str, Any]:
        """In plain JSON types, with None for NaN."""
        return dict(for_json(vars(self)))

    def plot(self, ax: Any = None) -> Any:
        """A waterfall, as a matplotlib Figure."""
        from boxscore.analysis.plots import draw_waterfall

        names = [self.from_protocol, *(each.rule for each in self.stages[1:]), self.to_protocol]
        return draw_waterfall(names, [each.map for each in self.stages], self.title(), ax)


def explain(
    truth: Any,
    detections: Any,
    from_protocol: str | Protocol = "ultralytics",
    to_protocol: str | Protocol = "coco",
    **options: Any,
) -> Explanation:
    """Scores the input under both protocols, and after each rule in which they differ.

    `options` are those of `evaluate`, and apply to both. A rule's share of the gap depends a little
    on the rules that were changed before it.
    """
    ends = from_protocol, to_protocol
    if options.get("iou_type") is None:  # a protocol such as DOTA decides it for both
        options["iou_type"] = max((get_protocol(each).iou_type for each in ends), key="bbox".__ne__)
    with rereadable() as kept:
        truth, detections = kept(truth), kept(detections)
        options = {name: kept(value) for name, value in options.items()}
        last = evaluate(truth, detections, to_protocol, **options)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", InputWarning)  # the input has been judged once
            first = evaluate(truth, detections, from_protocol, **options)
            for name in inspect.signature(get_protocol).parameters:
                options.pop(name, None)
            options["as_given"] = True
            stages = [Stage("start", "", "", first.map, 0.0)]
            for rule, between in _way(first.protocol, last.protocol):
                value = evaluate(truth, detections, between, **options).map
                texts = rule.describe(first.protocol), rule.describe(last.protocol)
                stages.append(Stage(rule.name, *texts, value, value - stages[-1].map))
    caveats = filter(None, (first.protocol.caveat, last.protocol.caveat))
    notes = dict.fromkeys([*caveats, *last._pointers()])
    return Explanation(
        first.protocol.name, last.protocol.name, last.protocol.iou_type, stages, list(notes)
    )


def _way(first: Protocol, last: Protocol) -> Iterator[tuple[Rule, Protocol]]:
    """Each rule in which the two differ, and the protocol once it has been changed."""
    current, goal = (
        replace(
            each,
            size_names=("all",),
            size_ranges=each.size_ranges[:1],
            caps=each.caps[-1:],
            statistics=(AP,),
            parts=(),
        )
        for each in (first, last)
    )
    for rule in RULES:
        mine, theirs = (
            [step for step in each.steps if step.rule == rule.name] for each in (current, goal)
        )
        changes = {name: getattr(goal, name) for name in rule.fields}
        if mine != theirs:
            changes["steps"] = (*(step for step in current.steps if step not in mine), *theirs)
        if (changed := replace(current, **changes)) != current:
            yield rule, (current := changed)
