"""The page of two results on the same ground truth, side by side."""

import math
from typing import Any

from boxscore.analysis import errors as error_types
from boxscore.analysis.comparison import Comparison
from boxscore.analysis.match_table import outcomes_in_image
from boxscore.analysis.operating import sweeps_at
from boxscore.analysis.report import curves, markup, wording
from boxscore.analysis.report.charts import bar, change_bar, interval, legend
from boxscore.analysis.report.gallery import Card, Gallery
from boxscore.analysis.report.markup import Html, cell, join, note, number, table, tag
from boxscore.analysis.report.pictures import Source
from boxscore.analysis.report.slider import COUNTS, Slider, stops_for
from boxscore.analysis.scored import Scored
from boxscore.analysis.slices import By, slices
from boxscore.analysis.tabular import counted
from boxscore.runtime import PathLike

_IMAGES, _IMAGE_WIDTH = 6, 520
_HUES = {"true positive": "right", "false positive": "detection", "missed": "truth"}


def write_comparison(
    found: Comparison, path: PathLike, names: tuple[str, str], images: Source | None, by: By | None
) -> None:
    a, b = found.results
    has_geometry = a.has_geometry and b.has_geometry
    sections = {
        "Summary": _statistics(a, b),
        "Error types": _error_types(a, b) if has_geometry else wording.NEEDS_GEOMETRY,
        "Slices": None if by is None else _slices(a, b, by),
        "Score threshold": _threshold(a, b),
        "Classes": _classes(found),
        "Images that changed most": _images(found, images) if has_geometry else None,
    }
    title = f"{names[0]} against {names[1]} · boxscore"
    markup.write_page(path, title, _headline(found, names), sections, wording.settings(a))


def _headline(found: Comparison, names: tuple[str, str]) -> Html:
    value, low, high = (number(each, signed=True) for each in found[:3])
    sure = "" if math.isnan(found.low) else f", with a {_level(found)} of {low} to {high}"
    text = tag(
        "div",
        tag("h1.verdict", wording.verdict(*found[:3], names)),
        tag("p", f"A minus B is {value}{sure}."),
        note(found.results[0].title()),
    )
    models = [
        tag(
            f"div.{side.lower()}",
            tag("dt", side, None if name == side else f": {name}"),
            tag("dd", number(each.map)),
        )
        for side, name, each in zip("AB", names, found.results, strict=True)
    ]
    return tag("header.pair", text, tag("dl.tiles", models))


def _level(found: Comparison) -> str:
    return f"{found.level * 100:g}% interval"


def _side_by_side(first: float | None, second: float | None, full: float = 1) -> list[Html]:
    a, b = (math.nan if each is None else each for each in (first, second))
    return [bar(a, full=full), bar(b, full=full, hue="b"), _difference(a, b)]


def _difference(a: float, b: float) -> Html:
    return cell(a - b, number(a - b, signed=True))


def _statistics(a: Scored, b: Scored) -> Html:
    rows = [(name, *_side_by_side(value, b.stats.get(name))) for name, value in a.stats.items()]
    return table(("", "A", "B", "A - B"), rows)


def _error_types(a: Scored, b: Scored) -> Html:
    first, second = (error_types.find(each, a.usual_iou) for each in (a, b))
    full = max(*first.gains.values(), *second.gains.values(), 0.01)
    rows = [
        (
            each.title,
            *_side_by_side(first.gains[kind], second.gains[kind], full),
            first.counts[kind],
            second.counts[kind],
        )
        for kind, each in wording.KINDS.items()
    ]
    return join(
        note(f"The AP that each type costs at IoU {a.usual_iou:.2f}. Less is better."),
        table(("Type", "Cost to A", "Cost to B", "A - B", "Count in A", "Count in B"), rows),
    )


def _slices(a: Scored, b: Scored, by: By) -> Html:
    first, rows = slices(a, by), []
    # A background image may be known to only one of them.
    known = set(b._matches.image_ids)
    second = slices(
        b, {name: known.intersection(each._matches.image_ids) for name, each in first.items()}
    )
    for of_a, of_b in zip(first.rows, second.rows, strict=True):
        bars = bar(*of_a[3:]), bar(*of_b[3:], hue="b"), _difference(of_a.ap, of_b.ap)
        rows.append((of_a.name, *bars, of_a.images, of_a.objects))
    return join(
        note("The AP of each slice. A whisker is its 95% interval."),
        table(("Slice", "A", "B", "A - B", "Images", "Objects"), rows, sortable=True),
    )


def _threshold(a: Scored, b: Scored) -> Html:
    stops = stops_for([a, b])
    sweeps = {
        "A": sweeps_at(a._at(a.usual_iou), stops)[0],
        "B": sweeps_at(b._at(a.usual_iou), stops)[0],
    }
    slider = Slider(sweeps["A"])
    rows = [[name, *slider.cells(sweep)] for name, sweep in sweeps.items()]
    charts = [curves.threshold_chart(name, sweep, slider) for name, sweep in sweeps.items()]
    return join(
        note(f"Counts at IoU {a.usual_iou:.2f}. The slider starts where A's F1 is best."),
        tag("div.charts", charts, curves.precision_chart(("A", a), ("B", b))),
        slider.control(),
        table(["", *COUNTS.values()], rows, id="totals"),
    )


def _classes(found: Comparison) -> Html:
    a, b = found.results
    objects = {name: count for name, count, *_ in a.class_table()[1]}
    ends = [abs(end) for each in found.per_class.values() for end in each if not math.isnan(end)]
    full = max(ends, default=0)
    rows = [
        (
            name,
            change_bar(value, low, high, full),
            interval(low, high, signed=True),
            a.per_class[name],
            b.per_class[name],
            objects[name],
        )
        for name, (value, low, high) in sorted(
            found.per_class.items(), key=lambda item: -abs(item[1].value)
        )
    ]
    return join(
        note("The largest change in AP first. Click a heading to sort."),
        legend({"a": "A is ahead", "b": "B is ahead"}),
        markup.filtered_table(("Class", "A - B", _level(found), "A", "B", "Objects"), rows),
    )


def _images(found: Comparison, source: Source | None) -> Html | None:
    gallery, known = Gallery(found.results[0], source), set(found.results[0]._matches.image_ids)
    text = note(
        "Errors are false detections and missed objects, at the score with each model's best F1: "
        "{:.3g} for A and {:.3g} for B.".format(*found.thresholds)
    )
    if not found.changed_images:
        return None
    if not gallery.has_pictures:
        header = "Image", "Errors of A", "Errors of B"
        return join(text, gallery.lack(), table(header, found.changed_images))
    figures = []
    for image, *errors in [each for each in found.changed_images if each.image in known][:_IMAGES]:
        for name, result, score, count in zip(
            "AB", found.results, found.thresholds, errors, strict=True
        ):
            caption = [tag("b", f"{name}: {counted(count, 'error')}")]
            card = Card(image, _outlines(result, image, score), caption)
            figures.append(gallery.figure(card, _IMAGE_WIDTH, whole=True))
    key = legend({"right": "right", "detection": "false", "truth": "missed"})
    return join(text, key, tag("div.cards.pairs", figures))


def _outlines(result: Scored, image: Any, score: float) -> list[tuple[str, Any]]:
    if image not in result._matches.image_ids:
        return []
    found = outcomes_in_image(result, image, score, result.usual_iou)
    return [(_HUES[outcome], item.outline) for outcome, item in found if outcome in _HUES]
