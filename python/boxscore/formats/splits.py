"""Chooses the split of a data set that the detections are for."""

import re
from collections.abc import Callable, Collection, Iterable

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats.files import Folder

_SPLIT = re.compile(r"(train(ing|val)?|val(id(ation)?)?|test(ing)?)(\d{4})?", re.IGNORECASE)
_VALIDATION = ("val", "valid", "validation")


def is_split(name: str) -> bool:
    return bool(_SPLIT.fullmatch(name))


def split_named(wanted: str, splits: Collection[str]) -> str | None:
    spellings = (wanted, *_VALIDATION * (wanted in _VALIDATION))
    return next((each for each in spellings if each in splits), None)


def short_names(names: Iterable[object]) -> set[str]:
    """Stems less their leading zeros, which is all that some results keep of a path."""
    return {str(name).rpartition("/")[2].lstrip("0") for name in names}


def has_images_of(detections: Dataset, keys: Collection[str]) -> bool:
    """Whether any of these images seems to have detections."""
    names = detections.table.image.values
    if names and names[0] in keys:
        return True
    known = short_names(keys) | {key.replace("/", "_").lstrip("0") for key in keys if "/" in key}
    return not known.isdisjoint(short_names(names))


def enter_split(
    folder: Folder,
    wanted: str | None,
    detections: Dataset | None,
    keys_in: Callable[[Folder], Collection[str]],
) -> Folder | None:
    """The subfolder to read, if this folder holds splits, which must not be scored as one."""
    if wanted and (name := split_named(wanted, folder.folders)):
        return Folder(folder.path / name)
    splits = [Folder(folder.path / name) for name in filter(is_split, folder.folders)]
    if not (found := {each: keys for each in splits if (keys := keys_in(each))}):
        return _enter_wrapper(folder, keys_in(folder))
    fitting = list(found)
    if len(fitting) > 1 and detections:
        fitting = [each for each in fitting if has_images_of(detections, found[each])]
    if wanted or len(fitting) != 1:
        raise InputError(
            f"{folder.path} holds the splits {', '.join(each.path.name for each in found)}. "
            "Choose one with --image-set (image_set)."
        )
    return fitting[0]


def _enter_wrapper(folder: Folder, keys: Collection[str]) -> Folder | None:
    """The one subfolder with labels, if splits or whole data sets lie further down."""
    paths = [path.split("/") for path in {key.rpartition("/")[0] for key in keys}]
    names = {name.lower() for path in paths for name in path}
    if names.isdisjoint(("labels", "annotations")) and sum(map(is_split, names)) < 2:
        return None
    if len(tops := sorted({path[0] for path in paths})) > 1:
        listed = ", ".join(tops[:5])
        raise InputError(f"{folder.path} has labels in several folders ({listed}): give one.")
    return next(each for prefix, each in folder.walk() if prefix == f"{tops[0]}/")
