"""Text from files, and the names of files."""

import json
import os
import unicodedata
from collections import Counter
from collections.abc import Iterable

from boxscore.errors import InputError
from boxscore.runtime import PathLike

PICTURE_SUFFIXES = frozenset(
    "avif bmp dng gif heic heif jp2 jpeg jpg mpo png ppm tif tiff webp".split()  # noqa: SIM905
)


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
