"""VOC XML, in a devkit or a bare folder, and the devkit's result files."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from boxscore.engine.checks import Notice
from boxscore.engine.tables import Dataset, Images
from boxscore.errors import InputError
from boxscore.formats.file_names import FileNames
from boxscore.formats.files import image_keys, read_lines, read_text
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import label_files, read_by_class, read_labels, recoded
from boxscore.formats.listing import Folder
from boxscore.formats.splits import choose_split, enter_split, short_names

_RESULT_NAME = re.compile(r"(?:comp\d+(?:[-_].*?)?_)?det_(.+_.+)", re.IGNORECASE)


def _annotations_in(folder: Folder) -> Folder | None:
    """The folder of XML files, in a devkit or by itself."""
    years = [name for name in folder.folders if re.fullmatch(r"VOC\d{4}", name)]
    if annotations := folder.subfolder("annotations"):
        folder = annotations
    elif len(years) > 1:
        raise InputError(f"{folder.path} holds {' and '.join(years)}: give one of them.")
    elif years:
        return _annotations_in(folder.enter(years[0]))
    for _, each in folder.walk():  # whichever kind of label lies nearest the top
        if each.files({"xml"}):
            return folder
        if "labels" in each.folders or label_files(each) or each.child("data.yaml"):
            break
    return None


def _image_sets(annotations: Folder) -> dict[str, str]:
    """{name: path} of a devkit's lists of images."""
    path = annotations.path.absolute()
    sets = (
        Folder(path.parent).subfolder("imagesets") if path.name.lower() == "annotations" else None
    )
    main = sets and sets.subfolder("main")
    return main.files({"txt"}) if main else {}


class _Devkit:
    """A folder of XML annotations, with the image sets beside it if there are any."""

    def __init__(self, annotations: Folder) -> None:
        self.folder, self.paths = annotations.path, annotations.all_files({"xml"})
        self.image_sets = sets = _image_sets(annotations)
        # Per-class lists, such as cat_val, are no splits.
        self.splits = [name for name in sets if "_" not in name or name.split("_")[-1] not in sets]

    def keys_in(self, image_set: str) -> list[str]:
        if image_set not in self.image_sets:
            raise InputError(
                f"there is no image set {image_set!r} beside {self.folder}. "
                f"Choose one with --image-set (image_set): {', '.join(self.splits) or 'none'}."
            )
        lines = read_lines(self.image_sets[image_set])
        if not all(line in self.paths for line in lines):
            # A per-class list follows each name with -1, 0 or 1.
            parts = [line.rsplit(None, 1) for line in lines]
            is_flagged = all(each[1:] in (["-1"], ["0"], ["1"]) for each in parts)
            if is_flagged and self.paths.keys().isdisjoint(lines):
                lines = [each[0] for each in parts]
            names = [re.sub(r"(?i)\.xml$", "", line) for line in lines]
            found = zip(FileNames(self.paths).find_each(names), image_keys(names), strict=True)
            lines = [key or own for key, own in found]
        return list(dict.fromkeys(lines))

    def split_of(self, detections: Dataset) -> str | None:
        """The one that the results name, or else the smallest that holds all their images."""
        splits, named = self.splits, detections.split
        # Darknet calls every split "test".
        if named and named in self.image_sets and named != "test":
            return named
        if len(splits) < 2:
            return splits[0] if splits else None
        wanted = short_names(detections.table.image.values)
        if named in splits and (not wanted or wanted & short_names(self.keys_in("test"))):
            return named
        stems = {name: short_names(self.keys_in(name)) for name in splits}
        fitting = [name for name in splits if wanted and wanted <= stems[name]]
        best = min(fitting, key=lambda name: len(stems[name]), default=None)
        if best is None or not all(stems[best] <= stems[name] for name in fitting):
            raise InputError(
                f"cannot tell which split of {self.folder.parent} the results are for. "
                f"Choose one with --image-set (image_set): {', '.join(splits)}."
            )
        return best

    def read(self, image_set: str | None, threads: int) -> Dataset:
        keys = self.paths if image_set is None else self.keys_in(image_set)
        paths = {key: self.paths[key] for key in keys if key in self.paths}
        notices, missing = [], [key for key in keys if key not in paths]
        if missing:
            problem = f"{self.folder} has no {missing[0]}.xml, which image set {image_set!r} lists."
            if not paths:
                raise InputError(f"{problem} Nor has it any of the others.")
            problem += " It is an image with no objects."
            notices.append(Notice("truth no_xml", len(missing), problem))
        table, rows, sizes = read_labels(self.folder, paths, threads, 4, tidy_xml=_plain_xml)
        classes = recoded(table.cls.codes, map(_unescaped, table.cls.values))
        table = replace(table, cls=classes, boxes=rows.values.reshape(-1, 4))
        sizes = np.vstack([sizes, np.zeros((len(missing), 2))])
        images = Images([*paths, *missing], np.where(sizes > 0, sizes, np.nan), ids_are_stems=True)
        return replace(Dataset.by_names(table), images=images, notices=notices)


def _read_annotations(source: Source, reading: Reading) -> Dataset:
    folder, found = _annotations_in(source.folder), source.partner
    assert folder is not None
    while not _image_sets(folder) and not folder.files({"xml"}):
        if not (inner := enter_split(folder, reading, found, lambda f: f.all_files({"xml"}))):
            break
        folder = _annotations_in(inner) or inner
    devkit, image_set = _Devkit(folder), None
    if devkit.image_sets and reading.image_set:
        image_set = reading.split_among(devkit.image_sets) or reading.image_set
    elif devkit.image_sets and found:
        image_set = devkit.split_of(found)
    truth = devkit.read(image_set, reading.threads)
    if reading.image_set and truth.images:
        truth.images.set_aside = devkit.paths.keys() - truth.images.ids
    return truth


def _plain_xml(path: str) -> bytes:
    """Without comments, CDATA, entities or an encoding. ElementTree reads no outside file."""
    from xml.etree import ElementTree

    content = Path(path).read_bytes()
    declared = re.match(rb"<\?xml[^>]*encoding\s*=\s*[\"']([\w.-]+)", content)
    try:
        # The parser itself knows no encoding of several bytes per character, such as GBK.
        text = content.decode(declared[1].decode()) if declared else read_text(path)
        return ElementTree.tostring(ElementTree.fromstring(text))
    except (ElementTree.ParseError, UnicodeError, LookupError, RecursionError) as error:
        raise InputError(f"{path}: broken XML: {error}") from None


def _unescaped(name: str) -> str:
    if "&" not in name:
        return name
    import html

    return re.sub(r"&#?\w+;", lambda reference: html.unescape(reference[0]), name).strip()


def _result_files(folder: Folder) -> dict[str, str]:
    """{"<set>_<class>": path} of a folder of devkit results; empty for any other folder."""
    if not any("det_" in name.lower() for name in folder.names):
        return {}
    texts = folder.files({"txt"})
    found = [
        (match, path) for name, path in texts.items() if (match := _RESULT_NAME.fullmatch(name))
    ]
    # One text file an image may be called det_1_2 as well.
    if not any(name.lower().startswith("comp") for name in texts) and not all(
        re.match(r"det_(train|val|test)", match[0]) for match, _ in found
    ):
        return {}
    results = {match[1]: path for match, path in found}
    if len(results) < len(found):
        raise InputError(f"{folder.path} holds the results of several runs. Keep one in it.")
    return results


def _read_results(source: Source, reading: Reading) -> Dataset:
    folder, other = source.folder.path, source.other
    annotations = _annotations_in(other.folder) if other and other.kind == "folder" else None
    known_sets = _image_sets(annotations) if annotations else ()
    by_set: dict[str, dict[str, str]] = {}
    for name, path in _result_files(source.folder).items():
        prefixes = [each for each in known_sets if name.startswith(each + "_")]
        image_set = max(prefixes, key=len, default=name.partition("_")[0])
        by_set.setdefault(image_set, {})[name[len(image_set) + 1 :]] = path
    # Darknet calls every split "test", so one set serves whichever is wanted.
    image_set = reading.split_among(by_set) or next(iter(by_set))
    if len(by_set) > 1:
        image_set = choose_split(folder, by_set, reading, None)
    table = read_by_class(folder, by_set[image_set], reading.threads)
    # The devkit and Darknet count pixels from 1. Other writers of these files show a lower corner.
    from_one = len(table) and table.boxes[:, :2].min() >= 1
    return Dataset.by_names(table, split=image_set, first_pixel=int(from_one))


ANNOTATIONS = Format(
    "VOC XML", lambda source: bool(_annotations_in(source.folder)), _read_annotations
)
RESULTS = Format("VOC results", lambda source: bool(_result_files(source.folder)), _read_results)
