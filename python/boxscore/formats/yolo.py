"""Where a YOLO data set keeps its pictures and labels, as Ultralytics and Darknet find them."""

import contextlib
import json
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats import files
from boxscore.formats.files import PICTURE_SUFFIXES
from boxscore.formats.format import Reading, split_named
from boxscore.formats.labels import all_label_files, label_files
from boxscore.formats.listing import Folder
from boxscore.formats.names import read_config, read_names
from boxscore.formats.splits import enter_split, has_images_of, is_split

_CONFIGS = ("data.yaml", "dataset.yaml", "data.yml")
_NAMES_FILES = ("obj.names", "classes.names", "_darknet.labels", "classes.txt")
_PICTURE_FOLDERS = ("images", "JPEGImages")


@dataclass(eq=False, repr=False)
class Layout:
    """Files by image key."""

    folder: Path
    labels: dict[str, str] = field(default_factory=dict)
    pictures: dict[str, str] = field(default_factory=dict)
    classes: Mapping[Any, str | None] = field(default_factory=dict)
    config: Mapping[str, Any] = field(default_factory=dict)
    """The data.yaml that goes with it."""

    @property
    def follows_config(self) -> bool:
        """Whether the data.yaml chose the files, and did not just lie near them."""
        return files.is_yaml(self.folder)

    @property
    def is_yolo(self) -> bool:
        return bool(self.classes) or "labels" in self.folder.absolute().parts[-2:]


def _swapped(path: Path, old: str, new: str) -> Path | None:
    """With the last folder called `old` renamed, if there is such a place."""
    try:
        spellings = Path(os.path.abspath(path)), path.resolve()
    except ValueError:  # no path holds a NUL, which YAML makes of "C:\0ld"
        return None
    for spelling in spellings:
        if old in (parts := list(spelling.parts)):
            parts[len(parts) - 1 - parts[::-1].index(old)] = new
            if os.path.isdir(swapped := Path(*parts)):
                return swapped
    return None


def _labels_folder(pictures: Path) -> Path | None:
    return next(filter(None, (_swapped(pictures, old, "labels") for old in _PICTURE_FOLDERS)), None)


def _add_pictures(
    layout: Layout,
    listed: Mapping[Path, list[str]],
    trees: Iterable[Path] = (),
    opened: Iterable[Folder] = (),
) -> Layout:
    """From the names `listed` in each folder, and all that `trees` hold, at any depth."""
    listings = {Path(os.path.abspath(each.path)): each for each in opened}

    def listing(path: Path) -> Folder:
        return listings.get(path) or listings.setdefault(path, Folder(path))

    whole: dict[Path, list[str]] = {}
    for top in trees:
        if beside := _labels_folder(top):  # a folder whose pictures are all gone still has labels
            whole = {top / prefix: [] for prefix, _ in listing(beside).walk()} | whole
        if top.is_dir():
            whole |= {Path(os.path.abspath(f.path)): f.names for _, f in listing(top).walk()}
    found = {
        folder: sorted(filter(files.is_picture, dict.fromkeys(names)))
        for folder, names in {**listed, **whole}.items()
    }
    holders = {folder: _labels_folder(folder) for folder in found}
    texts = {folder: label_files(listing(each)) for folder, each in holders.items() if each}
    if not any(texts.values()):
        texts = {folder: label_files(listing(folder)) for folder in found if folder.is_dir()}
    used = [folder for folder in found if found[folder] or texts.get(folder)]
    root = os.path.commonpath(used) if used else ""
    for folder in used:
        prefix = files.plain_path(f"{folder.relative_to(root).as_posix()}/")
        place, own, names = os.path.join(folder, ""), texts.get(folder, {}), found[folder]
        keys = dict(zip(files.image_keys(names), names, strict=True))
        layout.pictures |= {prefix + key: place + name for key, name in keys.items()}
        # Pictures that differ only in their suffix keep it in their keys, and share their labels.
        twins = {key: files.image_key(key) for key, name in keys.items() if key == name}
        wanted = own.keys() - twins.values() if folder in whole else keys.keys()
        layout.labels |= {prefix + key: path for key, path in own.items() if key in wanted}
        layout.labels |= {prefix + key: own[stem] for key, stem in twins.items() if stem in own}
    return layout


def _locate(text: str, file: Path, root: str = "", bases: Sequence[Path] = ()) -> Path | None:
    """Where a path in `file` leads. One from another computer is found by its last parts."""
    text, root = text.replace("\\", "/"), root.replace("\\", "/")
    bases = [file.parent, *bases, Path(), file.absolute().parent.parent]
    # What lies beside the file comes before what happens to lie in the working folder.
    starts = [file.parent / root, file.parent]
    starts += [base / root for base in (*bases, *_dataset_folders(root))]
    places = [start / each for start in starts for each in (text, text.removeprefix("../"))]
    parts = [part for part in os.path.join(root, text).split("/") if part not in ("", ".", "..")]
    # The "images" of "valid/images" alone could be those of any split.
    shortest = 2 if len(parts) > 1 and parts[-1] == "images" and is_split(parts[-2]) else 1
    places += [
        base.joinpath(*parts[at:]) for at in range(len(parts) - shortest + 1) for base in bases
    ]
    for place in places:
        if os.path.exists(place) or (not place.suffix and _labels_folder(place)):
            return Path(os.path.abspath(place))
    return None


def _dataset_folders(root: str) -> Iterator[Path]:
    """Where Ultralytics looks for a relative 'path'."""
    if not root:
        return
    homes = (".config", "Library/Application Support", "AppData/Roaming")
    for place in (os.environ.get("YOLO_CONFIG_DIR"), *(f"~/{each}" for each in homes)):
        with contextlib.suppress(OSError, ValueError, LookupError, TypeError):
            settings = files.read_text(os.path.expanduser(f"{place}/Ultralytics/settings.json"))
            yield Path(json.loads(settings)["datasets_dir"])
    yield from (Path("datasets"), Path("../datasets"))


def _listed_pictures(lists: Iterable[Path], bases: Sequence[Path] = ()) -> dict[Path, list[str]]:
    """The names in each folder, from text files with the path of one picture per line.

    A picture among them stands for itself.
    """

    @cache
    def folder_of(text: str, path: Path) -> Path:
        if found := _locate(text, path, bases=bases):
            return found
        raise InputError(f"{path} lists pictures in {text}, and no such folder was found.")

    names: dict[Path, list[str]] = {}
    for path in lists:
        lines = [path.name] if files.is_picture(path.name) else files.read_lines(path)
        for line in filter(files.is_picture, lines):
            folder, slash, name = line.replace("\\", "/").rpartition("/")
            names.setdefault(folder_of(folder or slash or ".", path), []).append(name)
    return names


def _of_split(path: Path, config: Mapping[str, Any], split: str) -> Layout:
    lists, trees = list[Path](), list[Path]()
    for entry in config[split] if isinstance(config[split], list) else [config[split]]:
        if not (place := _locate(str(entry), path, str(config.get("path", "")))):
            raise InputError(
                f"{path}: found no '{split}: {entry}'. Set its 'path' to the data set's folder, or "
                "give the labels folder itself."
            )
        (lists if place.is_file() else trees).append(place)
    layout = Layout(path, classes=config["names"], config=config)
    listed = _listed_pictures(lists, [path.parent, Path(), path.absolute().parent.parent])
    return _add_pictures(layout, listed, trees)


def _split_in(settings: Iterable[str], reading: Reading) -> str | None:
    return reading.split_among(settings) if reading.image_set else split_named("val", settings)


def from_config(path: Path, reading: Reading, detections: Dataset | None) -> Layout:
    """The validation split, unless another is asked for or the detections are all of another."""
    config, image_set = read_config(path), reading.image_set
    usual = _split_in(config, reading)
    if detections and len(detections.table) and not image_set:
        for split in filter(config.__contains__, (usual or "", "test", "train")):
            with contextlib.suppress(InputError):
                layout = _of_split(path, config, split)
                if has_images_of(detections, layout.labels | layout.pictures):
                    return layout
    if usual is None:
        raise InputError(
            f"{path} has no '{image_set or 'val'}' split. Choose another with --image-set "
            "(image_set), or give the labels folder itself."
        )
    return _of_split(path, config, usual)


def from_list(path: Path) -> Layout:
    """From a text file with the path of one picture per line."""
    layout = _add_pictures(Layout(path), _listed_pictures([path]))
    return _with_names(layout, [Folder(path.parent)], [])


def from_darknet(path: Path, reading: Reading) -> Layout:
    """From an obj.data, whose lines are 'key = value'."""
    lines = (re.fullmatch(r"(\w+)\s*=\s*(.*)", line) for line in files.read_lines(path))
    settings = {line[1]: line[2] for line in lines if line}
    split = _split_in(settings, reading) or reading.image_set or "train"
    places = (_locate(settings[key], path) if key in settings else None for key in (split, "names"))
    listing, names = places
    if listing is None or not listing.is_file():
        raise InputError(f"{path}: found no '{split}' list. Give the labels folder itself.")
    layout = from_list(listing)
    layout.classes = read_names(names) if names else layout.classes
    return layout


def _config_in(folder: Folder) -> Path | None:
    if known := folder.child(*_CONFIGS):
        return known
    # A run keeps its settings in args.yaml, which names no classes.
    others = [Path(each) for each in folder.files({"yaml", "yml"}).values()]
    named = [each for each in others if re.search(rb"^names:", each.read_bytes(), re.MULTILINE)]
    return named[0] if len(named) == 1 else None


def _with_names(layout: Layout, own: Sequence[Folder], above: Iterable[Path]) -> Layout:
    """From the nearest data.yaml or names file. Above the given folder, only the usual names."""
    for folder in (*own, *map(Folder, above)):
        if config := _config_in(folder) if folder in own else folder.child(*_CONFIGS):
            layout.config = read_config(config)
            layout.classes = layout.classes or layout.config["names"]
        others = list(folder.files({"names"}).values()) if folder in own else []
        names = folder.child(*_NAMES_FILES) or (others[0] if len(others) == 1 else None)
        if names and not any(layout.classes.values()):
            layout.classes = read_names(names)
        if layout.classes:
            break
    return layout


def from_folder(
    top: Folder, reading: Reading, detections: Dataset | None, *, is_truth: bool
) -> Layout:
    """From the folder of labels itself, or from the data set or run that holds it."""
    config = _config_in(top) if is_truth and not label_files(top) else None
    if config and _split_in(read_config(config), reading):
        return from_config(config, reading, detections)
    trail = [top]
    while not label_files(folder := trail[-1]):
        if "labels" in folder.folders:
            trail.append(folder.enter("labels"))
        elif inner := enter_split(folder, reading, detections, all_label_files):
            trail.append(inner)
        elif len(trail) == 1 and is_truth and (beside := _labels_folder(folder.path)):
            trail.append(Folder(beside))
        else:
            break
    layout = Layout(folder.path)
    if not is_truth:
        layout.labels = all_label_files(folder)
        return _with_names(layout, trail[::-1], [])
    path = Path(os.path.abspath(folder.path))
    pictures = next(filter(None, (_swapped(path, "labels", new) for new in _PICTURE_FOLDERS)), None)
    if pictures and _labels_folder(pictures) == path:
        _add_pictures(layout, {}, [pictures], trail)
    else:
        layout.labels = all_label_files(folder)
        layout.pictures = folder.all_files(PICTURE_SUFFIXES)
    depth = 2 if "labels" in path.parts[-2:] or is_split(path.parent.name) else 1
    return _with_names(layout, trail[::-1], list(path.parents)[:depth])
