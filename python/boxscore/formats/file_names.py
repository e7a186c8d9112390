"""Finds an image by its file name, which each tool shortens in a way of its own."""

from collections.abc import Collection, Iterable
from itertools import takewhile
from operator import eq
from typing import Any

from boxscore.formats.files import image_key, is_picture
from boxscore.runtime import once


class FileNames:
    """Images by key: a path with forward slashes, less the suffix."""

    def __init__(self, keys: Collection[str]) -> None:
        self.keys = keys
        self.folders_are_told = False
        """Whether a bare stem means the top folder, as other names spell out their folders."""

    @once
    def nested(self) -> bool:
        return any("/" in key for key in self.keys)

    @once
    def _by_stem(self) -> dict[Any, list[str]]:
        found: dict[Any, list[str]] = {}
        for key in self.keys:
            stem = key.rpartition("/")[2]
            found.setdefault(stem, []).append(key)
            if stem.isdecimal() and len(stem) < 256:  # Ultralytics writes such a stem as a number
                found.setdefault(int(stem), []).append(key)
            elif is_picture(stem):  # as x.jpg beside x.png
                found.setdefault(image_key(stem), []).append(key)
        return found

    @once
    def _joined(self) -> dict[str, list[str]]:
        """Ultralytics saves the detections of a/1.jpg as a_1.txt."""
        found: dict[str, list[str]] = {}
        for key in self.keys if self.nested else ():
            parts = key.split("/")
            for start in range(len(parts) - 1):
                found.setdefault("_".join(parts[start:]), []).append(key)
        return found

    @once
    def _folders(self) -> set[str]:
        return {key.split("/")[-2] for key in self.keys if "/" in key}

    def keys_for(self, name: Any) -> list[str]:
        """The images that this name fits best."""
        if not isinstance(name, str):
            return self._by_stem.get(name, [])
        if name in self.keys and (self.folders_are_told or "/" in name or not self.nested):
            return [name, *self._joined.get(name, ())]
        parts = name.split("/")
        keys = self._by_stem.get(parts[-1], []) + self._joined.get(name, [])
        if not keys:
            has_suffix = is_picture(name) or "\\" in name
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

    def find_each(self, names: Iterable[Any]) -> list[str | None]:
        """None for a name that fits no image, or several."""
        return [keys[0] if len(keys) == 1 else None for keys in self.find_all(names)]


def _shared_tail(first: list[str], second: list[str]) -> int:
    return sum(takewhile(bool, map(eq, first[::-1], second[::-1])))
