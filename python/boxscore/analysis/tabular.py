"""Answers that print as a table, in a terminal and in a notebook."""

from collections.abc import Mapping, Sequence
from typing import Any

from boxscore.text_table import format_table, format_value, printable

Grid = tuple[Sequence[str], Sequence[Sequence[Any]]]
"""A header and rows. The first column names each row."""


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("es" if noun.endswith("s") else "s") * (count != 1)


def for_json(value: Any) -> Any:
    """With named tuples as dicts, keys as text, and None for NaN."""
    if hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping):
        return {str(key): for_json(each) for key, each in value.items()}
    if isinstance(value, list):
        return list(map(for_json, value))
    return None if value != value else value


class Tabular:
    def title(self) -> str:
        raise NotImplementedError

    def _grid(self) -> Grid:
        raise NotImplementedError

    def __str__(self) -> str:
        return f"{self.title()}\n\n{format_table(*self._grid())}"

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.title()}>"

    def _repr_html_(self) -> str:
        from html import escape

        def text(value: str) -> str:
            # On its own in an element, a dollar sign starts no formula in a notebook.
            return escape(printable(value)).replace("$", "<span>$</span>")

        def line(tag: str, row: Sequence[Any]) -> str:
            cells = str(row[0]), *map(format_value, row[1:])
            return "<tr>" + "".join(f"<{tag}>{text(cell)}</{tag}>" for cell in cells) + "</tr>"

        header, rows = self._grid()
        head, body = line("th", header), "".join(line("td", row) for row in rows)
        return (
            f"<p>{text(self.title())}</p><table><thead>{head}</thead><tbody>{body}</tbody></table>"
        )
