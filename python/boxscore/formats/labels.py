"""A folder of small files, with one labelled box a line or an <object>."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Ids, Origin, Ragged, Table
from boxscore.errors import InputError
from boxscore.formats.files import read_head, read_text
from boxscore.formats.listing import Folder
from boxscore.runtime import in_chunks

NUMBER = r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?"
# Lists and notes that tools leave among the labels, or at the top of a project.
_STRAY = re.compile(
    r"^(?:.*class(?:es|_list|_names)|labels|names|train|val|valid|trainval|test|notes"
    r"|(?:readme|requirements|licen[cs]e|cmakelists).*)$",
    re.IGNORECASE | re.MULTILINE,
)


def is_number(text: str) -> bool:
    return bool(re.fullmatch(NUMBER, text))


def label_files(folder: Folder) -> dict[str, str]:
    """{image stem: path}"""
    found = folder.files({"txt"})
    for name in found.keys() & _STRAY.findall("\n".join(found)):
        if sum(map(is_number, first_words([found[name]])[1:])) < 4:
            del found[name]
    return found


def all_label_files(top: Folder) -> dict[str, str]:
    """{image key: path}, at any depth. Converters keep the files that they replace in backup/."""
    folders = (each for each in top.walk() if not each[0].startswith("backup"))
    return {
        prefix + stem: path for prefix, each in folders for stem, path in label_files(each).items()
    }


def first_words(paths: Iterable[str]) -> list[str]:
    """Of the first line that has any, for a look at what the files hold."""
    return next((head.splitlines()[0].split() for head in map(read_head, paths) if head), [])


@dataclass(eq=False, repr=False)
class Lines(Origin):
    paths: Sequence[str]
    files: Array
    lines: Array

    def locate(self, row: int) -> str:
        return f"{self.paths[self.files[row]]}, line {self.lines[row]}"


class Labels(NamedTuple):
    table: Table
    """Each line's file is its image, and its label is its class."""
    rows: Ragged
    """Each line's numbers."""
    image_sizes: Array


def read_labels(
    folder: Path,
    files: Mapping[str, str],
    threads: int,
    count: int = 0,
    *,
    may_be_difficult: bool = False,
    tidy_xml: Callable[[str], bytes] | None = None,
) -> Labels:
    """Reads text files with `count` numbers per line, or any. Given `tidy_xml`, reads VOC XML."""
    tidy = tidy_xml or (lambda path: read_text(path).encode())

    def read(names: Sequence[str], sources: Iterable[str | bytes]) -> dict[str, Any]:
        found = _core.read_labels(tuple(sources), bool(tidy_xml), count, may_be_difficult, threads)
        if "error" in found:
            file, line, cause = found["error"]
            where = f"{names[file]}, line {line}" if line else names[file]
            raise InputError(f"{where}: {cause.decode(errors='replace')}")
        return found

    paths, parts, texts, done = list(files.values()), [], list[str](), 0
    for names in in_chunks(paths, 8192, f"Reading {folder.name}") if paths else [()]:
        part = read(names, names)
        if untidy := set(part["untidy"]):
            part = read(names, (tidy(n) if at in untidy else n for at, n in enumerate(names)))
        if part["untidy"]:
            raise InputError(f"{names[part['untidy'][0]]}: this is not a text file.")
        part["labels"] += len(texts)
        part["files"] += done
        texts += (unicodedata.normalize("NFC", text) for text in part["label_texts"])
        done += len(names)
        parts.append(part)

    def joined(key: str) -> Array:
        return np.concatenate([part[key] for part in parts]) if len(parts) > 1 else parts[0][key]

    origin, numbers = Lines(str(folder), paths, joined("files"), joined("lines")), joined("numbers")
    flags = joined("difficult") * np.uint16(_core.DIFFICULT) | np.uint16(_core.HAS_BOX)
    images, labels = Ids(origin.files, list(files)), recoded(joined("labels"), texts)
    counts = np.full(len(flags), count) if count else joined("counts")
    table = Table(origin, flags, images, labels, box_format="xyxy")
    return Labels(table, Ragged.from_lengths(numbers, counts), joined("image_sizes").reshape(-1, 2))


def read_by_class(folder: Path, files: Mapping[str, str], threads: int, count: int = 4) -> Table:
    """Results in one file per class. A line has an image, a score, and a box or four corners."""
    table, rows, _ = read_labels(folder, files, threads, count + 1)
    table = with_scores(replace(table, image=table.cls, cls=table.image), rows.values[rows.begin])
    if count == 4:
        return replace(table, boxes=columns_of(rows, 1, 4))
    return replace(table, coordinates=rows._replace(begin=rows.begin + 1))


def columns_of(rows: Ragged, start: int, count: int) -> Array:
    """A matrix of its own, with these numbers of each row."""
    part = Ragged(rows.values, rows.begin + start, rows.begin + start + count)
    return np.require(part.to_matrix(count), requirements=("C", "W"))


def with_scores(table: Table, scores: Array) -> Table:
    return replace(table, flags=table.flags | np.uint16(_core.HAS_SCORE), scores=scores)


def recoded(codes: Array, values: Iterable[Any]) -> Ids:
    """The column in which code `n` stands for `values[n]`, where some of those may be equal."""
    merged = Ids.of(values)
    return Ids(merged.codes.take(codes), merged.values)


def in_use(ids: Ids) -> Ids:
    """Less the ids that no row has."""
    used = Ids.of_integers(ids.codes)
    return Ids(used.codes, [ids.values[at] for at in used.values])


def refuse_rows(table: Table, marked: Array, problem: str) -> None:
    if marked.any():
        raise InputError(f"{table.locate(int(marked.argmax()))}: {problem}")


def rows_where(ids: Ids, test: Callable[[Any], Any]) -> Array:
    """Which rows have an id that passes the test."""
    passes: Array = np.array([bool(test(each)) for each in ids.values], bool)
    return passes[ids.codes]
