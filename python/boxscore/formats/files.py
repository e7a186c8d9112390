"""Text from files, the names of files, and folders."""

import json
import os
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from pathlib import Path

from boxscore.errors import InputError
from boxscore.runtime import PathLike, once

PICTURE_SUFFIXES = frozenset(
    "avif bmp dng gif heic heif jp2 jpeg jpg mpo png ppm tif tiff webp".split()  # noqa: SIM905
)
_FILE_SUFFIXES = PICTURE_SUFFIXES | {"json", "txt", "xml"}


def read_text(path: PathLike, size: int = -1, errors: str = "strict") -> str:
    with open(path, "rb") as file:
        content = file.read(size)
    try:
        return content.decode(json.detect_encoding(content), errors)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: byte {error.start} is not UTF-8. Save it as UTF-8.") from None


def read_head(path: PathLike, size: int = 1 << 16) -> str:
    """For a look at what a file holds. A pipe shows nothing, since it can be read only once."""
    is_readable = os.path.isfile(path) and os.access(path, os.R_OK)
    return read_text(path, size, "replace").lstrip() if is_readable else ""


def read_lines(path: PathLike) -> list[str]:
    """Those that are not blank, stripped."""
    return [line.strip() for line in read_text(path).splitlines() if line.strip()]


def suffix_of(name: str) -> str:
    _, dot, suffix = name.rpartition(".")
    return suffix.lower() if dot else ""


def is_picture(name: str) -> bool:
    return suffix_of(name) in PICTURE_SUFFIXES


def is_yaml(path: PathLike) -> bool:
    return suffix_of(os.fsdecode(path)) in ("yaml", "yml")


def plain_path(name: str) -> str:
    """The same from any system. macOS spells accents as two characters."""
    return unicodedata.normalize("NFC", name.replace("\\", "/").removeprefix("./"))


def image_key(name: str) -> str:
    """What an image is known by: its path less the suffix, with forward slashes."""
    folder, slash, base = plain_path(name).rpartition("/")
    return folder + slash + (base.rpartition(".")[0] or base)


def image_keys(names: Iterable[str]) -> list[str]:
    """Each name less a picture's suffix, except where only that tells two pictures apart."""
    paths = list(map(plain_path, map(str.strip, names)))
    keys = {path: path.rpartition(".")[0] for path in paths if is_picture(path)}
    uses = Counter(keys.values())
    return [keys[path] if path in keys and uses[keys[path]] == 1 else path for path in paths]


class Folder:
    """A folder's entries, less hidden ones, sorted and found by name in any case."""

    def __init__(self, path: PathLike) -> None:
        self.path = place = Path(path)
        self.names = sorted(name for name in os.listdir(path) if name[0] != ".")
        self.enter = cache(lambda name: Folder(place / name))
        self._files: dict[frozenset[str], dict[str, str]] = {}

    @once
    def _by_suffix(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for name in self.names:
            found.setdefault(suffix_of(name), []).append(name)
        return found

    def _with(self, suffixes: Iterable[str]) -> list[str]:
        return sorted(name for each in suffixes for name in self._by_suffix.get(each, ()))

    @once
    def folders(self) -> list[str]:
        """Their names. Labels and pictures, which come in thousands, are taken to be files."""
        others = self._with(self._by_suffix.keys() - _FILE_SUFFIXES)
        return [name for name in others if name != "__MACOSX" and os.path.isdir(self.path / name)]

    def files(self, suffixes: Collection[str]) -> dict[str, str]:
        """{stem: path} of the files with one of these lower-case suffixes."""
        if (wanted := frozenset(suffixes)) not in self._files:
            prefix, names = os.path.join(self.path, ""), self._with(wanted)
            self._files[wanted] = {
                plain_path(each.rpartition(".")[0]): prefix + each for each in names
            }
        return dict(self._files[wanted])

    def child(self, *names: str) -> Path | None:
        """The first of these lower-case names that it holds."""
        held = {each.lower(): each for each in self._with(map(suffix_of, names))}
        return next((self.path / held[name] for name in names if name in held), None)

    def subfolder(self, name: str) -> "Folder | None":
        return next((self.enter(each) for each in self.folders if each.lower() == name), None)

    def walk(self) -> Iterator[tuple[str, "Folder"]]:
        """This folder and all below it, each with its relative path and a slash."""
        waiting, seen = [("", self)], {os.path.realpath(self.path)}
        for prefix, folder in waiting:
            yield prefix, folder
            for name in folder.folders:
                if (real := os.path.realpath(folder.path / name)) not in seen:
                    seen.add(real)  # links may run in a circle
                    waiting.append((f"{prefix}{plain_path(name)}/", folder.enter(name)))

    def all_files(self, suffixes: Collection[str]) -> dict[str, str]:
        """{image key: path}, at any depth."""
        found = ((prefix, folder.files(suffixes)) for prefix, folder in self.walk())
        return {prefix + stem: path for prefix, each in found for stem, path in each.items()}
