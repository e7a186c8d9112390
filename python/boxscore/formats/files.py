"""Text from files, and the names of files."""

import json
import os
import unicodedata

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


def is_folder(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and os.path.isdir(source)


def is_yaml(source: object) -> bool:
    return isinstance(source, str | os.PathLike) and has_suffix(source, ".yaml", ".yml")


def has_suffix(path: PathLike, *suffixes: str) -> bool:
    return os.fsdecode(path).lower().endswith(suffixes)
