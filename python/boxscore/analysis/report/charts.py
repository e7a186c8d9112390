"""Bars and line charts, as HTML and SVG that take their colours from the page."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from boxscore.analysis.report.markup import Html, cell, join, number, tag

_LEFT, _TOP, _WIDTH, _HEIGHT = 32, 8, 296, 190


def _span(style: str, start: float, end: float) -> Html | None:
    """A piece of a track, between two fractions of its length."""
    if math.isnan(start + end):
        return None
    low, high = sorted(min(max(each, 0), 1) for each in (start, end))
    return tag(style, style=f"left:{low:.1%};width:{high - low:.1%}")


def bar(
    value: float, low: float = math.nan, high: float = math.nan, *, full: float = 1, hue: str = "a"
) -> Html:
    """A cell with a number and its bar, and a whisker for its interval."""
    full = full or 1
    marks = _span(f"i.fill.{hue}", 0, value / full), _span("i.whisker", low / full, high / full)
    return cell(value, tag("div.bar", number(value), tag("span", *marks)))


def change_bar(value: float, low: float, high: float, full: float) -> Html:
    """The same for A minus B: to the right where A is ahead."""
    end, *ends = (0.5 + each / (2 * full or 1) for each in (value, low, high))
    marks = _span("i.fill.a" if value > 0 else "i.fill.b", 0.5, end), _span("i.whisker", *ends)
    return cell(value, tag("div.bar", number(value, signed=True), tag("span.centred", *marks)))


def interval(low: float, high: float, signed: bool = False) -> Html:
    """A cell that sorts by the low end."""
    text = "n/a" if math.isnan(low) else f"{number(low, signed)} to {number(high, signed)}"
    return cell(low, tag("small", text))


def _points(x: Any, y: Any) -> list[tuple[str, str]]:
    """From fractions of each axis."""
    pairs = zip(_LEFT + _WIDTH * np.asarray(x), _TOP + _HEIGHT * (1 - np.asarray(y)), strict=True)
    return [(f"{across:.1f}", f"{down:.1f}") for across, down in pairs]


def line(x: Any, y: Any, hue: str, shape: str = "polyline", **attributes: Any) -> Html:
    return tag(f"{shape}.{hue}", points=" ".join(map(",".join, _points(x, y))), **attributes)


def band(x: Any, low: Any, high: Any) -> Html:
    return line([*x, *x[::-1]], [*low, *high[::-1]], "band", "polygon")


def dots(x: Any, y: Any, hue: str) -> Html:
    return join([tag(f"circle.{hue}", cx=cx, cy=cy, r=3) for cx, cy in _points(x, y)])


def legend(names: Mapping[str, Any]) -> Html:
    """From {hue: name}."""
    return tag("div.legend", [tag(f"span.key.{hue}", name) for hue, name in names.items()])


def chart(
    title: str,
    axis: str,
    marks: Sequence[Html],
    names: Mapping[str, Any],
    span: Sequence[float] = (0, 1),
) -> Html:
    """The vertical axis runs from 0 to 1, and the horizontal one over `span`."""
    frame = []
    for share in np.linspace(0, 1, 6):
        ((x, y),) = _points([share], [share])
        value = span[0] * (1 - share) + span[-1] * share
        frame += [
            line([0, 1], [share, share], "grid"),
            tag("text", f"{share:.1g}", x=_LEFT - 6, y=y, dy=4, text_anchor="end"),
            tag("text", f"{value:.3g}", x=x, y=_TOP + _HEIGHT + 16),
        ]
    frame.append(tag("text", axis, x=_LEFT + _WIDTH / 2, y=_TOP + _HEIGHT + 33))
    drawing = tag("svg", frame, *marks, viewBox="0 0 344 236", role="img", aria_label=title)
    return tag("figure.chart", tag("figcaption", title), drawing, legend(names))
