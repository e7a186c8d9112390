"""Finds an image by its file name, which each tool shortens in a way of its own."""

from collections.abc import Iterable, Mapping
from typing import Any

from boxscore.formats.files import PICTURE_SUFFIXES, image_key
from boxscore.runtime import once


class FileNames:
    """Images by key: a path with forward slashes, less the suffix."""

    def __init__(self, ids: Mapping[str, Any]) -> None:
        self.ids = ids
        self.folders_are_told = False
        """Whether a bare stem means the top folder, as other names spell out their folders."""

    @once
    def nested(self) -> bool:
        return any("/" in key for key in self.ids)

    @once
    def _by_stem(self) -> dict[Any, list[str]]:
        found: dict[Any, list[str]] = {}
        for key in self.ids:
            stem = key.rpartition("/")[2]
            found.setdefault(stem, []).append(key)
            if stem.isdecimal() and len(stem) < 256:  # Ultralytics writes such a stem as a number
                found.setdefault(int(stem), []).append(key)
            elif stem.rpartition(".")[2].lower() in PICTURE_SUFFIXES:  # as x.jpg beside x.png
                found.setdefault(image_key(stem), []).append(key)
        return found

    @once
    def _joined(self) -> dict[str, list[str]]:
        """Ultralytics saves the detections of a/1.jpg as a_1.txt."""
        found: dict[str, list[str]] = {}
        for key in self.ids if self.nested else ():
            parts = key.split("/")
            for start in range(len(parts) - 1):
                found.setdefault("_".join(parts[start:]), []).append(key)
        return found

    @once
    def _folders(self) -> set[str]:
        return {key.split("/")[-2] for key in self.ids if "/" in key}

    def keys_for(self, name: Any) -> list[str]:
        """The images that this name fits best."""
        if not isinstance(name, str):
            return self._by_stem.get(name, [])
        if name in self.ids and (self.folders_are_told or "/" in name or not self.nested):
            return [name, *self._joined.get(name, ())]
        parts = name.split("/")
        keys = self._by_stem.get(parts[-1], []) + self._joined.get(name, [])
        if not keys:
            has_suffix = name.rpartition(".")[2].lower() in PICTURE_SUFFIXES or "\\" in name
            return self.keys_for(key) if has_suffix and (key := image_key(name)) != name else []
        shared = [max(1, _shared_tail(parts, key.split("/"))) for key in keys]
        if max(shared) == 1 and len(parts) > 1 and parts[-2] in self._folders:
            return []  # it names a known folder, and that has no such image
        return [key for key, count in zip(keys, shared, strict=True) if count == max(shared)]

    def find_all(self, names: Iterable[Any]) -> list[list[str]]:
        names = list(names)
        self.folders_are_told = self.nested and any(
            isinstance(name, str) and ("/" in name or name in self._joined) for name in names
        )
        return [self.keys_for(name) for name in names]


def _shared_tail(first: list[str], second: list[str]) -> int:
    count = 0
    while count < min(len(first), len(second)) and first[-1 - count] == second[-1 - count]:
        count += 1
    return count
