"""Text from files, and the names of files."""

import json
import os
import unicodedata
from collections.abc import Collection
from pathlib import Path

from boxscore.errors import InputError
from boxscore.runtime import PathLike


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

    def files(self, suffixes: Collection[str]) -> dict[str, str]:
        """{stem: path} of the files with one of these lower-case suffixes."""
        found, prefix = {}, os.path.join(self.path, "")
        for name in self.names:
            base, _, suffix = name.rpartition(".")
            if base and suffix.lower() in suffixes:
                found[base if base.isascii() else stem(name)] = prefix + name
        return found

    def child(self, name: str) -> Path | None:
        return next((self.path / each for each in self.names if each.lower() == name), None)

    def subfolders(self) -> list[Path]:
        paths = (self.path / name for name in self.names if name != "__MACOSX")
        return [path for path in paths if path.is_dir()]
