"""Tables that read well in a terminal and paste into a report as Markdown."""

import re
import unicodedata
from collections.abc import Iterable, Sequence


def format_value(value: object) -> str:
    if value is None or value != value:
        return "n/a"
    if isinstance(value, float):
        return f"{value:.4f}"
    return f"{value:,}" if isinstance(value, int) else str(value)


def printable(text: str) -> str:
    """With control characters spelt out, so that a name cannot drive the terminal."""
    return "".join(each if each.isprintable() else ascii(each)[1:-1] for each in text)


def format_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """The first column names each row, and the others are aligned right."""
    cells = [[str(row[0]), *map(format_value, row[1:])] for row in (header, *rows)]
    cells = [[re.sub(r"([|<\\])", r"\\\1", printable(cell)) for cell in row] for row in cells]
    widths = [max(3, *map(_width, column)) for column in zip(*cells, strict=True)]

    def line(row: Sequence[str]) -> str:
        gaps = [" " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)]
        right = (gap + cell for gap, cell in zip(gaps[1:], row[1:], strict=True))
        return "| " + " | ".join([row[0] + gaps[0], *right]) + " |"

    rule = ["-" * widths[0], *("-" * (width - 1) + ":" for width in widths[1:])]
    return "\n".join(map(line, [cells[0], rule, *cells[1:]]))


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(each) in "WF" else 1 for each in text)
