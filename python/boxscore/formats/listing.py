"""What a folder holds."""

import os
from collections.abc import Collection, Iterable, Iterator
from functools import cache
from itertools import chain
from pathlib import Path

from boxscore.formats.files import PICTURE_SUFFIXES, plain_path, suffix_of
from boxscore.runtime import PathLike, once

_FILE_SUFFIXES = PICTURE_SUFFIXES | {"json", "txt", "xml"}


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
        return sorted(chain.from_iterable(self._by_suffix.get(each, ()) for each in suffixes))

    @once
    def folders(self) -> list[str]:
        """Their names. Labels and pictures, which come in thousands, are taken to be files."""
        others = self._with(self._by_suffix.keys() - _FILE_SUFFIXES)
        return [name for name in others if name != "__MACOSX" and os.path.isdir(self.path / name)]

    def files(self, suffixes: Collection[str]) -> dict[str, str]:
        """{stem: path} of the files with one of these lower-case suffixes."""
        if (wanted := frozenset(self._by_suffix.keys() & suffixes)) not in self._files:
            prefix, names = os.path.join(self.path, ""), self._with(wanted)
            self._files[wanted] = {
                plain_path(each.rpartition(".")[0]): prefix + each for each in names
            }
        return dict(self._files[wanted])

    def child(self, *names: str) -> Path | None:
        """The first of these lower-case names that it holds."""
        held = {each.lower(): each for each in self._with({*map(suffix_of, names)})}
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
