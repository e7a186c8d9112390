"""Chooses the split of a data set that the detections are for."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats.files import Folder

_SPLIT = re.compile(r"(train(ing|val)?|val(id(ation)?)?|test(ing)?)(\d{4})?", re.IGNORECASE)
# Ultralytics calls its runs val, val2 and so on, so the first only looks like a split.
_LATER_RUN = re.compile(r"(val|predict|track)-?\d{0,3}(?<!val)")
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
    splits = {name: Folder(folder.path / name) for name in filter(is_split, folder.folders)}
    if not (found := {name: keys for name, each in splits.items() if (keys := keys_in(each))}):
        return _enter_wrapper(folder, keys_in(folder))
    for name in filter(_LATER_RUN.fullmatch, folder.folders):
        if "labels" in (run := Folder(folder.path / name)).folders and keys_in(run):
            listed = ", ".join([*found, name])
            raise InputError(f"{folder.path} has labels in several folders ({listed}): give one.")
    return splits[choose_split(folder.path, found, wanted, detections)]


def choose_split(
    source: object,
    keys: Mapping[str, Collection[str]],
    wanted: str | None,
    detections: Dataset | None,
) -> str:
    """The one that is wanted, or else the only one with detections. `keys` are their images'."""
    fitting = list(keys)
    if wanted:
        fitting = list(filter(None, [split_named(wanted, keys)]))
    elif len(fitting) > 1 and detections:
        fitting = [name for name in fitting if has_images_of(detections, keys[name])]
    if len(fitting) != 1:
        raise InputError(
            f"{source} holds the splits {', '.join(keys)}. Choose one with --image-set (image_set)."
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
