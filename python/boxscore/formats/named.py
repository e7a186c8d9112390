"""For the formats that name an image's file inside a document."""

from collections import defaultdict
from collections.abc import Sequence

from boxscore.formats.files import PICTURE_SUFFIXES, image_key


def image_keys(names: Sequence[str]) -> list[str]:
    """Each name less its suffix, except where only that tells two pictures apart."""
    parts, suffixes = [], defaultdict(set)
    for name in map(str.strip, names):
        suffix = name.rpartition(".")[2]
        suffix = suffix if "." in name and suffix.lower() in PICTURE_SUFFIXES else ""
        key = image_key(name if suffix else f"{name}.jpg")
        parts.append((key, suffix))
        suffixes[key].add(suffix.lower())
    return [
        f"{key}.{suffix}" if suffix and len(suffixes[key] - {""}) > 1 else key
        for key, suffix in parts
    ]
