"""HTML from Python values. Whatever is not `Html` is escaped, so user text stays text."""

import base64
import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from importlib.resources import files
from typing import Any

from boxscore.analysis.tabular import counted
from boxscore.runtime import PathLike, replacing
from boxscore.text_table import format_value, printable


class Html(str):
    """Markup that this package wrote."""


def join(*parts: Any) -> Html:
    """Lists are flattened, and None is left out."""
    return Html("".join(map(_markup, parts)))


def _markup(part: Any) -> str:
    if isinstance(part, list):
        return join(*part)
    if part is None or isinstance(part, Html):
        return part or ""
    text = str(part)
    return escape(text if text.isprintable() else printable(text))


def tag(name: str, /, *children: Any, **attributes: Any) -> Html:
    """`name` may carry CSS classes, as in "p.note". `data_row` stands for "data-row"."""
    name, *classes = name.split(".")
    attributes["class"] = " ".join(classes) or None
    listed = "".join(
        f' {key.replace("_", "-")}="{_markup(str(value))}"'
        for key, value in attributes.items()
        if value is not None
    )
    end = "" if name in ("img", "input", "meta") else f"</{name}>"
    return Html(f"<{name}{listed}>{join(*children)}{end}")


def number(value: float | None, signed: bool = False) -> str:
    if value is None or math.isnan(value) or isinstance(value, int):
        return format_value(value)
    return f"{value:+.3f}" if signed and round(value, 3) else f"{round(value, 3) + 0:.3f}"


def named(name: Any) -> Html:
    """The name of a class, a model or an image within a sentence."""
    return tag("bdi", str(name))


def note(*text: Any) -> Html:
    return tag("p.note", *text)


def hint(*text: Any) -> Html:
    """Says what would add a part that the page lacks."""
    return tag("p.hint", *text)


def cell(value: float | None, *shown: Any, **attributes: Any) -> Html:
    """A table cell that sorts by `value`, and shows that unless told what else to show."""
    key = "" if value is None else f"{value:.9g}"
    return tag("td", *shown or [number(value)], data_value=key, **attributes)


def table(
    header: Sequence[Any],
    rows: Iterable[Sequence[Any]],
    *,
    sortable: bool = False,
    **attributes: Any,
) -> Html:
    """The first column names each row. A value may be a finished cell."""

    def as_cell(value: Any) -> Html:
        if isinstance(value, str):
            is_cell = isinstance(value, Html) and value.startswith("<td")
            return Html(value) if is_cell else tag("td.words", value)
        return cell(value)

    lines = []
    for name, *values in rows:
        cells = list(map(as_cell, values))
        title = tag("th", name if isinstance(name, str) else str(name), scope="row")
        lines.append(tag("tr", title, cells))
    titles = [tag("th", tag("button", each) if sortable else each, scope="col") for each in header]
    body = tag("tbody", lines)
    return tag("div.scroll", tag("table", tag("thead", tag("tr", titles)), body, **attributes))


def filtered_table(header: Sequence[Any], rows: Sequence[Sequence[Any]]) -> Html:
    """The table of classes, with a box to filter it by name."""
    box = tag("input", type="search", id="filter", placeholder="Filter", aria_label="Filter")
    tools = tag("div.tools", box, tag("output", counted(len(rows), "class"), id="shown"))
    return join(tools if len(rows) > 1 else None, table(header, rows, sortable=True, id="by-class"))


def tiles(values: Mapping[str, Any]) -> Html:
    pairs = [tag("div", tag("dt", name), tag("dd", value)) for name, value in values.items()]
    return tag("dl.tiles", pairs)


def anchor(title: str) -> str:
    return title.lower().replace(" ", "-")


def write_page(
    path: PathLike, title: str, top: Html, sections: Mapping[str, Html | None], foot: str
) -> None:
    """The page's policy lets it run its own script and nothing else, and load nothing."""
    style, script = (
        files(__package__).joinpath(name).read_text("utf-8") for name in ("page.css", "page.js")
    )
    digest = base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()
    policy = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; "
    policy += f"script-src 'sha256-{digest}'"
    head = tag(
        "head",
        tag("meta", charset="utf-8"),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("meta", http_equiv="Content-Security-Policy", content=policy),
        tag("title", title),
        tag("style", Html(style)),
    )
    shown = {name: body for name, body in sections.items() if body}
    links = [tag("a", name, href=f"#{anchor(name)}") for name in shown]
    parts = [tag("section", tag("h2", name), body, id=anchor(name)) for name, body in shown.items()]
    body = tag(
        "body",
        tag("nav", tag("b", "boxscore"), links),
        tag("main", top, parts),
        tag("footer", foot),
        tag("script", Html(script)),
    )
    with replacing(path) as file:
        file.write(f"<!doctype html>\n{tag('html', head, body, lang='en')}\n")
