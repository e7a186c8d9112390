"""Text from files, and the names of files."""

import json
import os
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from boxscore.errors import InputError
from boxscore.runtime import PathLike, once

PICTURE_SUFFIXES = frozenset(
    "avif bmp dng gif heic heif jp2 jpeg jpg mpo png ppm tif tiff webp".split()  # noqa: SIM905
)
_FILE_SUFFIXES = PICTURE_SUFFIXES | {"json", "txt", "xml"}


def decode(content: bytes, path: object) -> str:
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8. Save it as UTF-8.") from None


def read_text(path: PathLike) -> str:
    with open(path, "rb") as file:
        return decode(file.read(), path)


def read_lines(path: PathLike) -> list[str]:
    """Those that are not blank, stripped."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def stem(name: str) -> str:
    """Of a file name from any system. macOS spells accents as two characters."""
    base = name.replace("\\", "/").rpartition("/")[2]
    return unicodedata.normalize("NFC", base.rpartition(".")[0] or base)


def image_key(name: str) -> str:
    """What an image is known by: its path less the suffix, with forward slashes."""
    folder = unicodedata.normalize("NFC", name.replace("\\", "/").rpartition("/")[0])
    return f"{folder}/{stem(name)}".removeprefix("./") if folder else stem(name)


def is_yaml(path: PathLike) -> bool:
    return os.fsdecode(path).lower().endswith((".yaml", ".yml"))


class Folder:
    """A folder's entries, less hidden ones, sorted and found by name in any case."""

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path)
        self.names = sorted(name for name in os.listdir(path) if name[0] != ".")
        self.suffixes = {name.rpartition(".")[2].lower() for name in self.names}
        self._files: dict[frozenset[str], dict[str, str]] = {}

    @once
    def folders(self) -> list[str]:
        """Their names. Labels and pictures, which come in thousands, are taken to be files."""
        others = (
            name
            for name in self.names
            if "." not in name or name.rpartition(".")[2].lower() not in _FILE_SUFFIXES
        )
        return [name for name in others if name != "__MACOSX" and os.path.isdir(self.path / name)]

    def files(self, suffixes: Collection[str]) -> dict[str, str]:
        """{stem: path} of the files with one of these lower-case suffixes."""
        wanted, prefix = (
            frozenset(self.suffixes.intersection(suffixes)),
            os.path.join(self.path, ""),
        )
        if wanted and wanted not in self._files:
            found = self._files[wanted] = {}
            for name in self.names:
                base, _, suffix = name.rpartition(".")
                if base and suffix.lower() in wanted:
                    found[base if base.isascii() else stem(name)] = prefix + name
        return dict(self._files.get(wanted, ()))

    def child(self, name: str) -> Path | None:
        names = self.names if name.rpartition(".")[2] in self.suffixes else ()
        return next((self.path / each for each in names if each.lower() == name), None)

    def subfolders(self) -> list[Path]:
        return [self.path / name for name in self.folders]

    def walk(self) -> Iterator[tuple[str, "Folder"]]:
        """This folder and all below it, each with its relative path and a slash."""
        waiting, seen = [("", self)], {os.path.realpath(self.path)}
        for prefix, folder in waiting:
            yield prefix, folder
            for path in folder.subfolders():
                if (real := os.path.realpath(path)) not in seen:  # links may run in a circle
                    seen.add(real)
                    name = unicodedata.normalize("NFC", path.name)
                    waiting.append((f"{prefix}{name}/", Folder(path)))

    def all_files(self, suffixes: Collection[str]) -> dict[str, str]:
        """{image key: path}, at any depth."""
        found = ((prefix, folder.files(suffixes)) for prefix, folder in self.walk())
        return {prefix + stem: path for prefix, each in found for stem, path in each.items()}
