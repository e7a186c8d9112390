"""The page of one result: from the number to what to fix."""

import math
from typing import Any

from boxscore.analysis import errors as error_types
from boxscore.analysis import suspects
from boxscore.analysis.bootstrap import Intervals, confidence_interval
from boxscore.analysis.errors import TYPES, Errors
from boxscore.analysis.operating import Sweep, sweeps_at
from boxscore.analysis.report import curves, markup, wording
from boxscore.analysis.report.charts import bar, interval
from boxscore.analysis.report.gallery import Gallery
from boxscore.analysis.report.markup import Html, hint, join, named, note, number, table, tag
from boxscore.analysis.report.pictures import Source
from boxscore.analysis.report.slider import COUNTS, Slider, stops_for
from boxscore.analysis.report.wording import KINDS
from boxscore.analysis.scored import Scored
from boxscore.analysis.slices import By, Slices, slices
from boxscore.analysis.tabular import counted
from boxscore.runtime import PathLike
from boxscore.text_table import format_value

_EXAMPLES, _PAIRS, _PAIR_EXAMPLES, _SUSPECTS = 6, 6, 3, 18
_LEAST_COST = 0.0005
"""Less would be shown as 0.000."""


def write_report(result: Scored, path: PathLike, images: Source | None, by: By | None) -> None:
    gallery = Gallery(result, images) if result.has_geometry else None
    sliced = by if by is None or isinstance(by, Slices) else slices(result, by)
    intervals = confidence_interval(result)
    overall, by_class = sweeps_at(result._at(result.usual_iou), stops_for([result]))
    sweeps = dict(zip(result.classes, by_class, strict=True))
    errors = error_types.find(result, result.usual_iou) if gallery else None
    sections: dict[str, Html | None] = {
        "Error types": _error_types(errors) if errors else wording.NEEDS_GEOMETRY,
        "Slices": _slices(sliced),
        **_threshold_and_classes(result, intervals, overall, sweeps, errors),
    }
    if errors and gallery:
        costs = _costly_errors(errors, gallery, result.map)
        # Doubts and confusions count from 0.25, or from as far up a wider range of scores.
        score = float(0.75 * overall.scores[0] + 0.25 * max(overall.scores[-1], 1))
        sections["Examples"] = _examples(errors, gallery)
        sections["Confused classes"] = _confused(errors, gallery, score)
        sections["Suspect labels"] = _suspects(result, gallery, score)
    else:
        costs = _costly_classes(result, sweeps)
    heading = tag("h2", "What costs the most AP")
    top = join(_summary(result, intervals), tag("section", heading, costs, id="costs"))
    title = f"mAP {number(result.map)} · boxscore"
    markup.write_page(path, title, top, sections, wording.settings(result))


def _summary(result: Scored, found: Intervals) -> Html:
    sure = f"95% interval {number(found.low)} to {number(found.high)}"
    headline = tag(
        "div",
        tag("h1", f"mAP {format_value(result.map)}"),
        tag("p", "Too little data for an interval" if math.isnan(found.low) else sure),
        note(result.title()),
    )
    others = {name: number(value) for name, value in result.stats.items() if name != "AP"}
    return tag("header", headline, markup.tiles(others))


def _finding(title: Any, cost: str, text: Any, *more: Html | None) -> Html:
    return tag("li", tag("h3", title, " ", tag("span.cost", cost)), tag("p", text), *more)


def _costly_errors(errors: Errors, gallery: Gallery, mean_ap: float) -> Html:
    findings = []
    for kind in sorted(TYPES, key=lambda kind: -errors.gains[kind])[:3]:
        if errors.gains[kind] >= _LEAST_COST:
            shown = errors.examples(kind, 2) if gallery.has_pictures else []
            findings.append(
                _finding(
                    tag("a", KINDS[kind].title, href=f"#examples-{kind}"),
                    f"costs {number(errors.gains[kind])}",
                    wording.error_sentences(errors, kind),
                    gallery.cards(shown) if shown else None,
                )
            )
    if errors.unfound_cost >= _LEAST_COST:
        cost = f"costs {number(errors.unfound_cost)}"
        findings.insert(
            sum(gain > errors.unfound_cost for gain in errors.gains.values()),
            _finding("Classes never found", cost, wording.unfound_sentences(errors.unfound)),
        )
    start = f"AP at IoU {errors.iou:.2f} is {number(errors.ap)}. "
    rest = "A cost is what it would gain if that error alone were fixed."
    strict = f" mAP is {number(errors.ap - mean_ap)} lower, as higher IoUs ask for a closer fit."
    text = note(
        start,
        rest if findings else "No single type of error lowers it by much.",
        strict if errors.ap - mean_ap >= _LEAST_COST else None,
    )
    key = gallery.preface() if findings and gallery.has_pictures else None
    return join(text, tag("ol.findings", findings[:3]), key)


def _costly_classes(result: Scored, sweeps: dict[Any, Sweep]) -> Html:
    """For a result that cannot tell the types of error apart."""
    findings = []
    for name, ap in sorted(result.per_class.items(), key=lambda item: item[1])[:3]:
        if ap < 1 - 1e-9:
            point = sweeps[name].point(0)
            text = (
                f"Its AP is {number(ap)}. At IoU {result.usual_iou:.2f} the model finds "
                f"{point.tp:,} of its {counted(point.tp + point.fn, 'object')}, "
                f"and makes {counted(point.fp, 'false detection')}."
            )
            cost = number((1 - ap) / len(result.per_class))
            findings.append(_finding(named(name), f"costs {cost}", text))
    text = "A cost is what mAP would gain if that class alone were perfect."
    return join(note(text if findings else "Nothing."), tag("ol.findings", findings))


def _error_types(errors: Errors) -> Html:
    full = max(*errors.gains.values(), 0.01)
    rows = [
        (
            tag("a", title, href=f"#examples-{kind}") if errors.counts[kind] else title,
            bar(errors.gains[kind], full=full, hue="b"),
            errors.counts[kind],
            f"{noun.capitalize()}s {meaning}",
        )
        for kind, (title, noun, meaning) in KINDS.items()
    ]
    return join(
        note(
            f"At IoU {errors.iou:.2f}, with detections of every score. "
            "An error with a low score costs little, so a large count need not matter."
        ),
        table(("Type", "AP gain if fixed", "Count", ""), rows),
    )


def _slices(sliced: Slices[Any] | None) -> Html:
    if sliced is None:
        return hint(
            "To see AP by camera, weather or any other field of the images, add ",
            tag("code", "--slice-by FIELD"),
            " or ",
            tag("code", "write_report(path, slices=field)"),
            ".",
        )
    rows = [
        (name, bar(ap, low, high), interval(low, high), images, objects)
        for name, images, objects, ap, low, high in sliced.rows
    ]
    return join(
        note("Where two intervals overlap much, the difference may be chance."),
        table(("Slice", "AP", "95% interval", "Images", "Objects"), rows, sortable=True),
    )


def _threshold_and_classes(
    result: Scored,
    intervals: Intervals,
    overall: Sweep,
    sweeps: dict[Any, Sweep],
    errors: Errors | None,
) -> dict[str, Html]:
    slider, fields = Slider(overall), list(COUNTS)[:-1]
    (_, _, _, *others), listed = result.class_table()
    rows = []
    for name, objects, ap, *values in sorted(listed, key=lambda row: row[2]):
        ends, moving = intervals.per_class[name][1:], slider.cells(sweeps[name], fields)
        rows.append([name, bar(ap, *ends), interval(*ends), *values, objects, *moving])
        if errors:
            gains = errors.per_class[name].gains
            gains = gains | {"missed": errors.unfound.get(name, gains["missed"])}
            gain, kind = max((gain, kind) for kind, gain in gains.items())
            rows[-1].append(KINDS[kind].title if gain >= _LEAST_COST else "")
    header = ["Class", "AP", "95% interval", *others, "Objects", *map(COUNTS.get, fields)]
    totals = table(["", *COUNTS.values()], [["All", *slider.cells(overall)]], id="totals")
    charts = tag(
        "div.charts",
        curves.threshold_chart("Against the threshold", overall, slider),
        curves.precision_chart(("mean of the classes", result)),
        curves.calibration_chart(result),
    )
    start = f"Counts at IoU {result.usual_iou:.2f}. The slider starts where F1 is best."
    return {
        "Score threshold": join(note(start), charts, slider.control(), totals),
        "Classes": join(
            note("The lowest AP first. Click a heading to sort. The counts follow the slider."),
            markup.filtered_table(header + ["Costliest error"] * bool(errors), rows),
        ),
    }


def _examples(errors: Errors, gallery: Gallery) -> Html | None:
    count = _EXAMPLES if gallery.has_pictures else _PAIR_EXAMPLES
    groups = [
        tag(
            "div",
            tag("h3", KINDS[kind].title, tag("small", f" {errors.counts[kind]:,}")),
            gallery.cards(errors.examples(kind, count)),
            id=f"examples-{kind}",
        )
        for kind in sorted(TYPES, key=lambda kind: -errors.gains[kind])
        if errors.counts[kind]
    ]
    text = note("The most confident errors of each type, and the largest missed objects.")
    preface = gallery.preface()
    layout = "div" if gallery.has_pictures else "div.columns"
    return join(text, preface, tag(layout, groups)) if groups else None


def _confused(errors: Errors, gallery: Gallery, score: float) -> Html | None:
    groups = []
    for real, found, count in errors.confused_pairs(_PAIRS, score):
        examples = errors.examples("class", min(count, _PAIR_EXAMPLES), cls=found, true_cls=real)
        times = tag("small", " ", counted(count, "time"))
        title = tag("h3", named(real), " taken for ", named(found), times)
        groups.append(tag("div", title, gallery.cards(examples)))
    text = note(f"The most frequent pairs, among detections that score {score:g} or more.")
    return join(text, tag("div.columns", groups)) if groups else None


def _suspects(result: Scored, gallery: Gallery, score: float) -> Html:
    found = suspects.find(result, _SUSPECTS, score, result.usual_iou)
    if not found:
        return note("The model gives no reason to doubt any label.")
    return join(
        note("Where the model most firmly disagrees with the labels. Either one may be wrong."),
        gallery.cards(found),
    )
