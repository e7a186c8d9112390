"""Where a YOLO data set keeps its pictures and labels, as Ultralytics and Darknet find them."""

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
from boxscore.formats.files import PICTURE_SUFFIXES, Folder
from boxscore.formats.labels import all_label_files, label_files
from boxscore.formats.names import classes_of, read_config, read_names
from boxscore.formats.splits import enter_split, has_images_of, is_split, split_named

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
    follows_config: bool = False
    """Whether that also chose the files, and did not just lie near them."""
    split: str | None = None

    @property
    def is_yolo(self) -> bool:
        return bool(self.classes) or "labels" in self.folder.absolute().parts[-2:]


def _swapped(path: Path, old: str, new: str) -> Path | None:
    """With the last folder called `old` renamed, if there is such a place."""
    for spelling in (Path(os.path.abspath(path)), path.resolve()):
        if old in (parts := list(spelling.parts)):
            parts[len(parts) - 1 - parts[::-1].index(old)] = new
            if os.path.isdir(swapped := Path(*parts)):
                return swapped
    return None


def _labels_folder(pictures: Path) -> Path | None:
    return next(filter(None, (_swapped(pictures, old, "labels") for old in _PICTURE_FOLDERS)), None)


def _keyed_pictures(names: Iterable[str]) -> dict[str, str]:
    """{stem: name}. Pictures that differ only in their suffix keep it."""
    found: dict[str, str] = {}
    twins: dict[str, str] = {}
    for name in names:
        base, _, suffix = name.rpartition(".")
        if suffix.lower() in PICTURE_SUFFIXES:
            first = found.setdefault(base if base.isascii() else files.stem(name), name)
            if first != name:
                twins |= {first: first, name: name}
    return {stem: name for stem, name in found.items() if name not in twins} | twins


def _add_pictures(
    layout: Layout, names: Mapping[Path, Sequence[str] | None], opened: Iterable[Folder] = ()
) -> Layout:
    """From the file names in each folder, or None for all that it holds, at any depth."""
    listings = {Path(os.path.abspath(each.path)): each for each in opened}

    def listing(path: Path) -> Folder:
        return listings.get(path) or listings.setdefault(path, Folder(path))

    whole: dict[Path, Sequence[str]] = {}
    for top in (folder for folder, listed in names.items() if listed is None):
        if beside := _labels_folder(top):  # a folder whose pictures are all gone still has labels
            whole = {top / prefix: [] for prefix, _ in listing(beside).walk()} | whole
        if top.is_dir():
            whole |= {
                Path(os.path.abspath(each.path)): each.names for _, each in listing(top).walk()
            }
    every = {folder: sorted(set(listed or ())) for folder, listed in names.items()} | whole
    found = {folder: _keyed_pictures(each) for folder, each in every.items()}
    holders = {folder: _labels_folder(folder) for folder in found}
    texts = {folder: label_files(listing(each)) for folder, each in holders.items() if each}
    if not any(texts.values()):
        texts = {folder: label_files(listing(folder)) for folder in found if folder.is_dir()}
    used = [folder for folder in found if found[folder] or texts.get(folder)]
    root = os.path.commonpath(used) if used else ""
    for folder in used:
        prefix = files.image_key(f"{folder.relative_to(root).as_posix()}/_")[:-1]
        place, own = os.path.join(folder, ""), texts.get(folder, {})
        layout.pictures |= {prefix + key: place + name for key, name in found[folder].items()}
        twins = {key: files.stem(name) for key, name in found[folder].items() if key == name}
        keys = own.keys() - twins.values() if folder in whole else found[folder].keys()
        layout.labels |= {prefix + key: path for key, path in own.items() if key in keys}
        layout.labels |= {prefix + key: own[stem] for key, stem in twins.items() if stem in own}
    return layout


def _locate(text: str, bases: Sequence[Path], root: str = "") -> Path | None:
    """Where a path leads. One from another computer is found by its last parts."""
    text, root = text.replace("\\", "/"), root.replace("\\", "/")
    parts = [part for part in os.path.join(root, text).split("/") if part not in ("", ".", "..")]
    # The "images" of "valid/images" alone could be those of any split.
    shortest = 2 if len(parts) > 1 and parts[-1] == "images" and is_split(parts[-2]) else 1
    exact = (
        base / root / each
        for base in (*bases, *_dataset_folders(root))
        for each in (text, text.removeprefix("../"))
    )
    tails = (
        base.joinpath(*parts[at:]) for at in range(len(parts) - shortest + 1) for base in bases
    )
    # What lies beside the file comes before what happens to lie in the working folder.
    nearby = (
        bases[0] / start / each for start in (root, "") for each in (text, text.removeprefix("../"))
    )
    for group in (nearby, exact, tails):
        for place in group:
            if os.path.exists(place) or (not place.suffix and _labels_folder(place)):
                return Path(os.path.abspath(place))
    return None


def _dataset_folders(root: str) -> Iterator[Path]:
    """Where Ultralytics looks for a relative 'path'."""
    if not root:
        return
    homes = (".config", "Library/Application Support", "AppData/Roaming")
    for place in (os.environ.get("YOLO_CONFIG_DIR"), *(f"~/{each}" for each in homes)):
        try:
            settings = files.read_text(os.path.expanduser(f"{place}/Ultralytics/settings.json"))
            yield Path(json.loads(settings)["datasets_dir"])
        except (OSError, ValueError, LookupError, TypeError):
            continue
    yield from (Path("datasets"), Path("../datasets"))


def _listed_pictures(path: Path, bases: Sequence[Path]) -> dict[Path, list[str]]:
    @cache
    def folder_of(text: str) -> Path:
        if found := _locate(text, [path.parent, *bases, path.absolute().parent.parent]):
            return found
        raise InputError(f"{path} lists pictures in {text}, and no such folder was found.")

    names: dict[Path, list[str]] = {}
    for line in files.read_lines(path):
        folder, slash, name = line.replace("\\", "/").rpartition("/")
        if name.rpartition(".")[2].lower() in PICTURE_SUFFIXES:
            names.setdefault(folder_of(folder or slash or "."), []).append(name)
    return names


def _of_split(path: Path, config: Mapping[str, Any], split: str) -> Layout:
    entries = config[split] if isinstance(config[split], list) else [config[split]]
    bases = [path.parent, Path(), path.absolute().parent.parent]
    names: dict[Path, Any] = {}
    for entry in map(str, entries):
        place = _locate(entry, bases, str(config.get("path", "")))
        if place is None:
            raise InputError(
                f"{path}: found no '{split}: {entry}'. Set its 'path' to the data set's folder, or "
                "give the labels folder itself."
            )
        for folder, listed in (
            _listed_pictures(place, bases) if place.is_file() else {place: None}
        ).items():
            known = names.get(folder, [])
            names[folder] = None if listed is None or known is None else known + listed
    layout = Layout(
        path, classes=classes_of(config), config=config, follows_config=True, split=split
    )
    return _add_pictures(layout, names)


def from_config(path: Path, image_set: str | None, detections: Dataset | None) -> Layout:
    """The validation split, unless another is asked for or the detections are all of another."""
    config = read_config(path)
    first = split_named(image_set or "val", config)
    others = [] if image_set else [each for each in ("test", "train") if each in config]
    attempts: list[Layout | InputError] = []
    for split in [first, *others] if first else others:
        try:
            layout = _of_split(path, config, split)
        except InputError as refusal:
            attempts.append(refusal)
            continue
        if detections and has_images_of(detections, layout.labels | layout.pictures):
            return layout
        attempts.append(layout)
        if not detections or not len(detections.table):
            break
    if first is None:
        raise InputError(
            f"{path} has no '{image_set or 'val'}' split. Choose another with --image-set "
            "(image_set), or give the labels folder itself."
        )
    if isinstance(attempts[0], InputError):
        raise attempts[0]
    return attempts[0]


def from_list(path: Path) -> Layout:
    """From a text file with the path of one picture per line."""
    layout = _add_pictures(Layout(path), _listed_pictures(path, [Path()]))
    return _with_names(layout, [Folder(path.parent)], [])


def from_darknet(path: Path, image_set: str | None) -> Layout:
    """From an obj.data, whose lines are 'key = value'."""
    lines = (re.fullmatch(r"(\w+)\s*=\s*(.*)", line) for line in files.read_lines(path))
    settings = {line[1]: line[2] for line in lines if line}
    split = split_named(image_set or "valid", settings) or image_set or "train"
    bases = [path.parent, Path(), path.absolute().parent.parent]
    listing, names = (
        _locate(settings[key], bases) if key in settings else None for key in (split, "names")
    )
    if listing is None or not listing.is_file():
        raise InputError(f"{path}: found no '{split}' list. Give the labels folder itself.")
    layout = from_list(listing)
    layout.classes, layout.split = read_names(names) if names else layout.classes, split
    return layout


def _config_in(folder: Folder) -> Path | None:
    if known := next(filter(None, map(folder.child, _CONFIGS)), None):
        return known
    # A run keeps its settings in args.yaml, which names no classes.
    others = [Path(each) for each in folder.files({"yaml", "yml"}).values()]
    named = [each for each in others if re.search(rb"^names:", each.read_bytes(), re.MULTILINE)]
    return named[0] if len(named) == 1 else None


def _with_names(layout: Layout, own: Sequence[Folder], above: Iterable[Path]) -> Layout:
    """From the nearest data.yaml or names file. Above the given folder, only the usual names."""
    for folder in (*own, *map(Folder, above)):
        usual = next(filter(None, map(folder.child, _CONFIGS)), None)
        if config := _config_in(folder) if folder in own else usual:
            layout.config = read_config(config)
            layout.classes = layout.classes or classes_of(layout.config)
        lists = [*filter(None, map(folder.child, _NAMES_FILES))]
        if not lists and folder in own and len(others := folder.files({"names"})) == 1:
            lists = [Path(*others.values())]
        if lists and not any(layout.classes.values()):
            layout.classes = read_names(lists[0])
        if layout.classes:
            break
    return layout


def from_folder(
    top: Folder, image_set: str | None, detections: Dataset | None, *, is_truth: bool
) -> Layout:
    """From the folder of labels itself, or from the data set or run that holds it."""
    config = _config_in(top) if is_truth and not label_files(top) else None
    if config and split_named(image_set or "val", read_config(config)):
        return from_config(config, image_set, detections)
    trail, split = [top], None
    while not label_files(folder := trail[-1]):
        if "labels" in folder.folders:
            trail.append(Folder(folder.path / "labels"))
        elif inner := enter_split(folder, image_set, detections, all_label_files):
            trail.append(inner)
            split = split or (image_set and split_named(image_set, [inner.path.name]))
        elif len(trail) == 1 and is_truth and (beside := _labels_folder(folder.path)):
            trail.append(Folder(beside))
        else:
            break
    layout = Layout(folder.path, split=split)
    if not is_truth:
        layout.labels = all_label_files(folder)
        return _with_names(layout, trail[::-1], [])
    path = Path(os.path.abspath(folder.path))
    pictures = next(filter(None, (_swapped(path, "labels", new) for new in _PICTURE_FOLDERS)), None)
    if pictures and _labels_folder(pictures) == path:
        _add_pictures(layout, {pictures: None}, trail)
    else:
        layout.labels = all_label_files(folder)
        layout.pictures = folder.all_files(PICTURE_SUFFIXES)
    depth = 2 if "labels" in path.parts[-2:] or is_split(path.parent.name) else 1
    return _with_names(layout, trail[::-1], list(path.parents)[:depth])
