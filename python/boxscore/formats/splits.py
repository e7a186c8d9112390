"""Chooses the split of a data set that the detections are for."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from typing import Any

from boxscore.engine.tables import Dataset, Images
from boxscore.errors import InputError
from boxscore.formats.format import Reading
from boxscore.formats.listing import Folder

_SPLIT = re.compile(r"(train(ing|val)?|val(id(ation)?)?|test(ing)?)(\d{4})?", re.IGNORECASE)
# Ultralytics calls its runs val, val2 and so on, so the first only looks like a split.
_LATER_RUN = re.compile(r"(val|predict|track)-?\d{0,3}(?<!val)")


def is_split(name: str) -> bool:
    return bool(_SPLIT.fullmatch(name))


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


def without(images: Images, ids: Collection[Any]) -> Images:
    """With these set aside, so that their detections are not scored either."""
    kept = [at for at, id_ in enumerate(images.ids) if id_ not in ids]
    return replace(
        images,
        ids=[images.ids[at] for at in kept],
        sizes=images.sizes[kept] if len(images.sizes) else images.sizes,
        set_aside={*images.set_aside, *ids},
    )


def enter_split(
    folder: Folder,
    reading: Reading,
    detections: Dataset | None,
    keys_in: Callable[[Folder], Collection[str]],
) -> Folder | None:
    """The subfolder to read, if this folder holds splits, which must not be scored as one."""
    if name := reading.split_among(folder.folders):
        return folder.enter(name)
    splits = {name: keys_in(folder.enter(name)) for name in filter(is_split, folder.folders)}
    if not (found := {name: keys for name, keys in splits.items() if keys}):
        return _enter_wrapper(folder, keys_in(folder))
    for name in filter(_LATER_RUN.fullmatch, folder.folders):
        if "labels" in folder.enter(name).folders and keys_in(folder.enter(name)):
            raise _several(folder, [*found, name])
    return folder.enter(choose_split(folder.path, found, reading, detections))


def choose_split(
    source: object,
    keys: Mapping[str, Collection[str]],
    reading: Reading,
    detections: Dataset | None,
) -> str:
    """The one that is wanted, or else the only one with detections. `keys` are their images'."""
    fitting = list(keys)
    if reading.image_set:
        fitting = list(filter(None, [reading.split_among(keys)]))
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
        raise _several(folder, tops[:5])
    return next(each for prefix, each in folder.walk() if prefix == f"{tops[0]}/")


def _several(folder: Folder, names: list[str]) -> InputError:
    listed = ", ".join(names)
    return InputError(f"{folder.path} has labels in several folders ({listed}): give one.")
