"""CSV files, as programs write them and as spreadsheets save them."""

import csv
import io
import itertools
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Dataset, Ids, Origin
from boxscore.errors import InputError
from boxscore.formats.columns import to_dataset
from boxscore.formats.files import read_text
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.header import TEXT_ROLES, Header

_LINES_ABOVE_HEADER = 50
# keras-retinanet's files, which Roboflow also exports, have no header.
_RETINANET = re.compile(r"[^,\n]+\.[A-Za-z]{3,4}(,[\d.]*){4},([\d.]*[^\d.,\n][^,\n]*)?(\n|$)")
_GROUPED = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")
_SPACES = str.maketrans({"\N{MINUS SIGN}": "-"} | dict.fromkeys(" '\xa0\u202f\u2009\u2019"))


@dataclass(eq=False, repr=False)
class _Sheet(Origin):
    body: str
    """All that follows the header."""
    lines_above: int
    delimiter: str
    header: Header

    def rows(self) -> Iterator[tuple[int, list[str]]]:
        """With their line numbers, less empty rows and repeats of the header."""
        reader = csv.reader(io.StringIO(self.body), delimiter=self.delimiter, skipinitialspace=True)
        names = self.header.names
        try:
            for cells in reader:
                cells = [cell.strip() for cell in cells]
                if not any(cells) or cells == names:
                    continue
                line = self.lines_above + reader.line_num
                if any(cells[len(names) :]):
                    raise InputError(
                        f"{self.name}, line {line}: the row has {len(cells)} cells and the header "
                        f"{len(names)}. Put quotes around a cell that holds {self.delimiter!r}."
                    )
                yield line, cells + [""] * (len(names) - len(cells))
        except csv.Error as error:
            line = self.lines_above + reader.line_num
            raise InputError(f"{self.name}, line {line}: broken CSV: {error}") from None

    def locate(self, row: int) -> str:
        return f"{self.name}, line {next(itertools.islice(self.rows(), row, None))[0]}"

    def columns(self) -> Mapping[str, Array | Ids]:
        # In a file with another delimiter, a point may group thousands.
        return (self.delimiter != ";" and self._tidy_columns()) or self._untidy_columns()

    def _tidy_columns(self) -> dict[str, Array | Ids] | None:
        """None unless every row is full and every number is plain."""
        places, kinds = self.header.places, ["-"] * len(self.header.names)
        for role, at in places.items():
            kinds[at] = "t" if role in TEXT_ROLES else "n"
        found = _core.read_columns(self.body, self.delimiter, "".join(kinds))
        if found is None:
            return None
        return {
            role: Ids(*found[at]) if kinds[at] == "t" else found[at] for role, at in places.items()
        }

    def _untidy_columns(self) -> dict[str, Array]:
        places = self.header.places
        rows = [[cells[at] for at in places.values()] for _, cells in self.rows()]
        found = dict(zip(places, np.array(rows, object).reshape(-1, len(places)).T, strict=True))
        numeric = {role: cells for role, cells in found.items() if role not in TEXT_ROLES}
        grouping = self._grouping(numeric)
        for cells in numeric.values():
            cells[:] = [_plain_number(text, grouping) for text in cells]
        return found

    def _grouping(self, columns: dict[str, Array]) -> str:
        """The mark that groups thousands. The other of "." and "," starts the decimals."""
        decimals, unclear = set(), None
        for cells in columns.values():
            for row, text in enumerate(cells):
                if _GROUPED.fullmatch(text):
                    if "," in text or self.delimiter == ";":
                        unclear = unclear or (row, text)
                elif (at := max(text.rfind("."), text.rfind(","))) >= 0:
                    once = text.count(text[at]) == 1
                    decimals.add(text[at] if once else ".,".replace(text[at], ""))
        if len(decimals) > 1:
            raise InputError(
                f"{self.name} has both decimal points and decimal commas. Use one of them."
            )
        if unclear and not decimals:
            raise InputError(
                f"{self.locate(unclear[0])}: cannot tell whether {unclear[1]} has decimals or a "
                "thousands separator. Save the file without thousands separators, with commas "
                "between cells and points before decimals."
            )
        return "." if decimals == {","} else ","


def _plain_number(text: str, grouping: str) -> str:
    plain = text.translate(_SPACES).replace(grouping, "").replace(",", ".")
    return plain[:-1] + "e-2" if plain.endswith("%") else plain


def _find_header(text: str) -> tuple[int, str, Header]:
    """The line and the delimiter under which most columns have a known name."""
    if _RETINANET.match(text):
        return -1, ",", Header.of(("path", "x1", "y1", "x2", "y2", "class"))
    options = []
    for at, line in enumerate(text[:100_000].split("\n")[:_LINES_ABOVE_HEADER]):
        for delimiter in ",;\t|":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            options.append((at, delimiter, Header.of(cells)))
        if any(header.layout for _, _, header in options[-4:]):
            break
    return max(options, key=lambda option: len(option[2].places))


def _read(source: Source, reading: Reading) -> Dataset:
    path = source.name
    text = read_text(path).replace("\r\n", "\n").replace("\r", "\n")
    if "\0" in text:
        raise InputError(f"{path} is not a text file. Save it as CSV.")
    line, delimiter, header = _find_header(text)
    header.require(source)
    body = "".join(text.split("\n", line + 1)[line + 1 :])
    del text
    sheet = _Sheet(path, body, line + 1, delimiter, header)
    return to_dataset(header, sheet.columns(), sheet, source, reading)


CSV = Format("CSV", lambda _: True, _read)
