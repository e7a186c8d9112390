"""What lies around YOLO labels: data.yaml, names files and the images."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from boxscore import _core
from boxscore.engine.tables import Array
from boxscore.errors import InputError, import_extra
from boxscore.formats import ClassNames, files
from boxscore.formats.files import Folder
from boxscore.formats.text import label_files
from boxscore.runtime import in_chunks

IMAGE_SUFFIXES = {"bmp", "gif", "jpeg", "jpg", "png", "ppm", "tif", "tiff", "webp"}
_CONFIGS = ("data.yaml", "dataset.yaml", "data.yml")
_NAMES_FILES = (*_CONFIGS, "obj.names", "classes.names", "classes.txt")


class Layout(NamedTuple):
    folder: Path
    labels: dict[str, str]
    """{image stem: label file}"""
    names: dict[Any, str] | None
    images: dict[str, str]
    """{image stem: image file}, as far as they were found."""


def read_names(source: ClassNames) -> dict[Any, str]:
    """{label: name} from a mapping, a list, data.yaml or a file with one name a line."""
    names: Any = source
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        path = Path(names)
        names = _read_config(path).get("names") if files.is_yaml(path) else files.read_lines(path)
        if not isinstance(names, list | dict):
            raise InputError(f"{path} has no list of 'names'.")
        if isinstance(names, dict):
            names = {int(key) if key.isdecimal() else key: name for key, name in names.items()}
    pairs = names.items() if isinstance(names, Mapping) else enumerate(names)
    return {key.item() if hasattr(key, "item") else key: str(name) for key, name in pairs}


def _read_config(path: Path) -> dict[str, Any]:
    yaml = import_extra("yaml", "PyYAML", f"Reading {path.name}")
    try:
        # The base loader keeps every scalar as text, so a class called "no" stays one.
        config = yaml.load(files.read_text(path), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: broken YAML: {' '.join(str(error).split())}") from None
    if not isinstance(config, dict):
        raise InputError(f"{path} must map keys such as 'names' and 'val' to values.")
    names = config.get("names")
    each_name = names.values() if isinstance(names, dict) else names or ()
    if not all(isinstance(name, str) for name in each_name):
        raise InputError(f"{path}: each of 'names' must be plain text.")
    return config


def _names_in(folder: Folder, candidates: Sequence[str], own: bool) -> dict[Any, str] | None:
    path = next(filter(None, map(folder.child, candidates)), None)
    if path is None and own and len(others := folder.files({"names"})) == 1:
        path = Path(*others.values())
    return read_names(path) if path else None


def _swap_folder(path: Path, old: str, new: str) -> Path | None:
    """Ultralytics keeps labels where the images are, with the last images/ turned to labels/."""
    parts = list(path.absolute().parts)
    if old not in parts:
        return None
    parts[len(parts) - 1 - parts[::-1].index(old)] = new
    return Path(*parts)


def find_labels(folder: Folder, image_set: str | None, *, is_truth: bool) -> Layout:
    """From the folder of labels itself, or from the data set or run that holds it."""
    labels, top = label_files(folder), folder
    config = next(filter(None, map(folder.child, _CONFIGS)), None)
    if is_truth and not labels and config and (image_set or "val") in _read_config(config):
        return from_config(config, image_set)
    for _ in range(2):
        if labels:
            break
        inner = [each for each in folder.subfolders() if each.name != "images"]
        named = [each for each in inner if each.name in ("labels", image_set)]
        inner = named or [each for each in inner if label_files(Folder(each))]
        if len(inner) > 1:
            choices = ", ".join(each.name for each in inner[:5])
            raise InputError(f"{folder.path} has labels in several folders ({choices}): give one.")
        if inner:
            folder = Folder(inner[0])
            labels = label_files(folder)

    names = _names_in(folder, _NAMES_FILES, own=True)
    if folder is not top:
        names = names or _names_in(top, _NAMES_FILES, own=True)
    if not is_truth:
        return Layout(folder.path, labels, names, {})
    path = folder.path.absolute()
    for parent in path.parents[: 2 if "labels" in path.parts[-2:] else 1]:
        names = names or _names_in(Folder(parent), _NAMES_FILES, own=False)
    beside = _swap_folder(path, "labels", "images")
    holder = Folder(beside) if beside and beside.is_dir() else folder
    return Layout(folder.path, labels, names, holder.files(IMAGE_SUFFIXES))


def from_config(path: Path, image_set: str | None) -> Layout:
    config, split = _read_config(path), image_set or "val"
    entry = config.get(split)
    if not isinstance(entry, str) or not entry:
        raise InputError(
            f"{path} names no single '{split}' folder or list. "
            "Choose another with --image-set (image_set), or give the labels folder itself."
        )
    # 'path' is often that of the machine that wrote the file, and Roboflow starts with "../".
    roots = [path.parent / str(config.get("path", "")), path.parent]
    places = [root / each for root in roots for each in (entry, entry.removeprefix("../"))]
    for place in places:
        if place.is_file():
            listed = [str(place.parent / line) for line in files.read_lines(place)]
            images = {files.stem(image): image for image in listed}
            holders = {Path(image).parent for image in listed}
        else:
            images, holders = Folder(place).files(IMAGE_SUFFIXES) if place.is_dir() else {}, {place}
        folders = sorted(_swap_folder(each, "images", "labels") or each for each in holders)
        if folders and all(each.is_dir() for each in folders):
            labels = {k: v for each in folders for k, v in label_files(Folder(each)).items()}
            if place.is_file():
                labels = {name: label for name, label in labels.items() if name in images}
            return Layout(folders[0], labels, read_names(path), images)
    raise InputError(f"{path}: found no labels for '{split}: {entry}'. Give their folder itself.")


def read_image_sizes(paths: Sequence[str], threads: int) -> Array:
    """Height and width as displayed, which is what labelling tools see."""
    chunks = in_chunks(paths, 8192, "Reading image sizes")
    sizes = np.concatenate([_core.picture_sizes(tuple(each), threads) for each in chunks])
    sizes = sizes.reshape(-1, 2)
    for rows in in_chunks(np.flatnonzero(np.isnan(sizes[:, 0])).tolist(), 64, "Opening images"):
        sizes[rows] = [_displayed_size(paths[row]) for row in rows]
    return sizes


def _displayed_size(path: str) -> Any:
    """For any format, and for photographs that are stored on their side."""
    image_module = import_extra("PIL.Image", "Pillow", f"Reading the size of {path}")
    orientation_tag = 0x0112
    try:
        with image_module.open(path) as image:
            turned = "exif" in image.info and image.getexif().get(orientation_tag, 1) > 4
            return image.size if turned else image.size[::-1]
    except (OSError, image_module.DecompressionBombError) as error:
        raise InputError(f"{path}: cannot read the image's size: {error}") from None
