"""A folder of small files, with one labelled box a line or an <object>."""

import json
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Ids, Origin
from boxscore.errors import InputError
from boxscore.formats.files import Folder, read_text
from boxscore.runtime import in_chunks

# Lists and notes that tools leave among the labels.
_STRAY = re.compile(r"classes|labels|names|train|val|valid|trainval|test|readme.*|notes", re.I)


def label_files(folder: Folder) -> dict[str, str]:
    """{image stem: path}"""
    found = folder.files({"txt"})
    for name in list(filter(_STRAY.fullmatch, found)):
        lines = Path(found[name]).read_bytes().replace(b"\0", b"").strip().splitlines()
        if not lines or not re.search(rb"(\s+[-+.\deE]+){4}", lines[0]):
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
    for path in paths:
        try:
            with open(path, "rb") as file:
                head = file.read(1 << 16)
        except OSError:
            continue  # the reader reports it
        if lines := head.decode(json.detect_encoding(head), "replace").strip().splitlines():
            return lines[0].split()
    return []


@dataclass(eq=False, repr=False)
class Lines(Origin):
    paths: Sequence[str]
    files: Array
    lines: Array

    def locate(self, row: int) -> str:
        return f"{self.paths[self.files[row]]}, line {self.lines[row]}"


class LabelledBoxes(NamedTuple):
    origin: Lines
    labels: Ids
    numbers: Array
    difficult: Array
    image_sizes: Array
    counts: Array
    """Of each row's numbers, if they may vary."""


def read_labels(
    folder: Path,
    paths: Sequence[str],
    threads: int,
    *,
    count: int = 4,
    may_be_difficult: bool = False,
    tidy_xml: Callable[[str], bytes] | None = None,
) -> LabelledBoxes:
    """Reads text files with `count` numbers per line or, given `tidy_xml`, VOC XML files.

    With a `count` of 0, lines may have any length, and the numbers come in one flat array.
    """

    def read(names: Sequence[str], sources: Sequence[str | bytes]) -> dict[str, Any]:
        found = _core.read_labels(tuple(sources), bool(tidy_xml), count, may_be_difficult, threads)
        if "error" in found:
            file, line, cause = found["error"]
            where = f"{names[file]}, line {line}" if line else names[file]
            raise InputError(f"{where}: {cause.decode(errors='replace')}")
        return found

    def tidy(path: str) -> bytes:
        return tidy_xml(path) if tidy_xml else read_text(path).encode()

    parts, done = [], 0
    labels: dict[str, int] = {}
    for names in in_chunks(paths, 8192, f"Reading {folder.name}") if paths else [()]:
        part = read(names, names)
        if untidy := set(part["untidy"]):
            part = read(
                names, [tidy(name) if at in untidy else name for at, name in enumerate(names)]
            )
        if part["untidy"]:
            raise InputError(f"{names[part['untidy'][0]]}: this is not a text file.")
        texts = (unicodedata.normalize("NFC", text) for text in part["label_texts"])
        codes = [labels.setdefault(text, len(labels)) for text in texts]
        part["labels"] = np.array(codes, np.int32)[part["labels"]]
        part["files"] += done
        done += len(names)
        parts.append(part)

    def joined(key: str) -> Array:
        return np.concatenate([part[key] for part in parts]) if len(parts) > 1 else parts[0][key]

    return LabelledBoxes(
        Lines(str(folder), paths, joined("files"), joined("lines")),
        Ids(joined("labels"), list(labels)),
        joined("numbers").reshape(-1, count) if count else joined("numbers"),
        joined("difficult"),
        joined("image_sizes").reshape(-1, 2),
        joined("counts"),
    )


def recoded(ids: Ids, values: Sequence[Any]) -> Ids:
    """With each id replaced by its entry in `values`, where some may now be equal."""
    merged = Ids.of(values)
    return Ids(
        merged.codes[ids.codes] if len(merged.values) < len(values) else ids.codes, merged.values
    )


def truth_flags(difficult: Array) -> Array:
    return np.where(difficult, _core.HAS_BOX | _core.DIFFICULT, _core.HAS_BOX).astype(np.uint16)


def detection_flags(count: int) -> Array:
    return np.full(count, _core.HAS_BOX | _core.HAS_SCORE, np.uint16)
