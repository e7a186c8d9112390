"""A folder of small files, with one labelled box a line or an <object>."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array, Ids, Origin
from boxscore.errors import InputError
from boxscore.formats.files import read_text
from boxscore.runtime import in_chunks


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


def read_labels(
    folder: Path,
    paths: Sequence[str],
    threads: int,
    *,
    count: int = 4,
    may_be_difficult: bool = False,
    tidy_xml: Callable[[str], bytes] | None = None,
) -> LabelledBoxes:
    """Reads text files with `count` numbers a line or, given `tidy_xml`, VOC XML files."""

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
        codes = [labels.setdefault(text, len(labels)) for text in part["label_texts"]]
        part["labels"] = np.array(codes, np.int32)[part["labels"]]
        part["files"] += done
        done += len(names)
        parts.append(part)

    def joined(key: str) -> Array:
        return np.concatenate([part[key] for part in parts]) if len(parts) > 1 else parts[0][key]

    return LabelledBoxes(
        Lines(str(folder), paths, joined("files"), joined("lines")),
        Ids(joined("labels"), list(labels)),
        joined("numbers").reshape(-1, count),
        joined("difficult"),
        joined("image_sizes").reshape(-1, 2),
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
