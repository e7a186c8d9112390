"""VOC XML, in a devkit or a bare folder, and the devkit's result files."""

import re
import unicodedata
from dataclasses import replace
from pathlib import Path

import numpy as np

from boxscore.engine.checks import Notice
from boxscore.engine.tables import Dataset, Ids, Images, Table
from boxscore.errors import InputError
from boxscore.formats import files
from boxscore.formats.files import Folder
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import detection_flags, label_files, read_labels, recoded, truth_flags
from boxscore.formats.splits import enter_split, short_names, split_named
from boxscore.runtime import once

_RESULT_NAME = re.compile(r"(?:comp\d+(?:[-_].*?)?_)?det_(.+_.+)", re.IGNORECASE)


def _image_sets(annotations: Path) -> dict[str, str]:
    is_devkit = annotations.absolute().name.lower() == "annotations"
    sets = Folder(annotations.absolute().parent).child("imagesets") if is_devkit else None
    main = sets and Folder(sets).child("main")
    return Folder(main).files({"txt"}) if main else {}


class Devkit:
    """A folder of XML annotations, with the image sets beside it if there are any."""

    def __init__(self, annotations: Folder) -> None:
        self.folder = annotations.path
        self.paths = annotations.all_files({"xml"})
        self.image_sets = _image_sets(self.folder)

    @staticmethod
    def find(folder: Folder) -> Folder | None:
        """The folder of annotations, in a devkit or by itself."""
        annotations = folder.child("annotations")
        if annotations and annotations.is_dir():
            folder = Folder(annotations)
        elif years := [name for name in folder.folders if re.fullmatch(r"VOC\d{4}", name)]:
            if len(years) > 1:
                raise InputError(f"{folder.path} holds {' and '.join(years)}: give one of them.")
            return Devkit.find(Folder(folder.path / years[0]))
        for _, each in folder.walk():  # whichever kind of label lies nearest the top
            if each.files({"xml"}):
                return folder
            if "labels" in each.folders or label_files(each) or each.child("data.yaml"):
                break
        return None

    def stems_in(self, image_set: str) -> list[str]:
        if image_set not in self.image_sets:
            raise InputError(
                f"there is no image set {image_set!r} beside {self.folder}. "
                f"Choose one with --image-set (image_set): {', '.join(self._splits()) or 'none'}."
            )
        lines = files.read_lines(Path(self.image_sets[image_set]))
        if not all(line in self.paths for line in lines):
            # A per-class list follows each name with -1, 0 or 1.
            parts = [line.rsplit(None, 1) for line in lines]
            is_flagged = all(each[1:] in (["-1"], ["0"], ["1"]) for each in parts)
            if is_flagged and self.paths.keys().isdisjoint(lines):
                lines = [each[0] for each in parts]
            lines = [self._key_of(line) for line in lines]
        return list(dict.fromkeys(lines))

    def _key_of(self, name: str) -> str:
        name = unicodedata.normalize("NFC", name.replace("\\", "/"))
        has_suffix = name.rpartition(".")[2].lower() in (*files.PICTURE_SUFFIXES, "xml")
        if has_suffix and name not in self.paths:
            name = files.image_key(name)
        tails = (name.split("/", cuts)[-1] for cuts in range(name.count("/") + 1))
        found = [each for each in tails if each in self.paths][:1] or self._by_stem.get(name, [])
        return found[0] if len(found) == 1 else name

    @once
    def _by_stem(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key in self.paths:
            found.setdefault(key.rpartition("/")[2], []).append(key)
        return found

    def _splits(self) -> list[str]:
        """The image sets, less the per-class lists such as cat_val."""
        sets = self.image_sets
        return [name for name in sets if "_" not in name or name.rpartition("_")[2] not in sets]

    def split_of(self, detections: Dataset) -> str | None:
        """The one that the results name, or else the smallest that holds all their images."""
        splits, named = self._splits(), detections.split
        # Darknet calls every split "test".
        if named and named in self.image_sets and named != "test":
            return named
        if len(splits) < 2:
            return splits[0] if splits else None
        wanted = short_names(detections.table.image.values)
        if named in splits and (not wanted or wanted & short_names(self.stems_in("test"))):
            return named
        stems = {name: short_names(self.stems_in(name)) for name in splits}
        fitting = [name for name in splits if wanted and wanted <= stems[name]]
        best = min(fitting, key=lambda name: len(stems[name]), default=None)
        if best is None or not all(stems[best] <= stems[name] for name in fitting):
            raise InputError(
                f"cannot tell which split of {self.folder.parent} the results are for. "
                f"Choose one with --image-set (image_set): {', '.join(splits)}."
            )
        return best

    def read(self, image_set: str | None, threads: int) -> Dataset:
        stems = list(self.paths) if image_set is None else self.stems_in(image_set)
        missing = [name for name in stems if name not in self.paths]
        problem = (
            f"{self.folder} has no {''.join(missing[:1])}.xml, which image set {image_set!r} lists."
        )
        if missing and len(missing) == len(stems):
            raise InputError(f"{problem} Nor has it any of the others.")
        stems = [name for name in stems if name in self.paths]
        paths = [self.paths[name] for name in stems]
        found = read_labels(self.folder, paths, threads, tidy_xml=_plain_xml)
        table = Table(
            found.origin,
            truth_flags(found.difficult),
            Ids(found.origin.files, stems),
            recoded(found.labels, [_unescaped(name) for name in found.labels.values]),
            boxes=found.numbers,
            box_format="xyxy",
        )
        sizes = np.vstack([found.image_sizes, np.zeros((len(missing), 2))])
        sizes[~(sizes > 0)] = np.nan
        notice = Notice("truth no_xml", len(missing), f"{problem} It is an image with no objects.")
        return replace(
            Dataset.by_names(table, notices=[notice] if missing else []),
            images=Images(stems + missing, sizes, ids_are_stems=True),
        )


def _read_annotations(source: Source, reading: Reading) -> Dataset:
    folder, found, image_set = Devkit.find(source.folder), source.partner, reading.image_set
    assert folder is not None
    devkit, split = Devkit(folder), None
    while not devkit.image_sets and not folder.files({"xml"}):
        if not (inner := enter_split(folder, image_set, found, lambda f: f.all_files({"xml"}))):
            break
        folder = Devkit.find(inner) or inner
        devkit, split = Devkit(folder), split or split_named(image_set or "", [inner.path.name])
    if devkit.image_sets:
        image_set = image_set or (devkit.split_of(found) if found else None)
    elif split or (found and image_set == found.split):
        image_set = None  # it has chosen a folder, or among the result files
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
        text = content.decode(declared[1].decode()) if declared else files.decode(content, path)
        return ElementTree.tostring(ElementTree.fromstring(text))
    except (ElementTree.ParseError, UnicodeError, LookupError, RecursionError) as error:
        raise InputError(f"{path}: broken XML: {error}") from None


def _unescaped(name: str) -> str:
    if "&" not in name:
        return name
    import html

    return re.sub(r"&#?\w+;", lambda reference: html.unescape(reference[0]), name).strip()


def find_results(folder: Folder) -> dict[str, str]:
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
    folder, results, wanted = source.folder.path, find_results(source.folder), reading.image_set
    other = source.other
    annotations = Devkit.find(other.folder) if other and other.kind == "folder" else None
    known_sets, threads = _image_sets(annotations.path) if annotations else (), reading.threads
    by_set: dict[str, dict[str, str]] = {}
    for name, path in results.items():
        prefixes = [each for each in known_sets if name.startswith(each + "_")]
        image_set = max(prefixes, key=len, default=name.partition("_")[0])
        by_set.setdefault(image_set, {})[name[len(image_set) + 1 :]] = path
    if wanted not in by_set and len(by_set) > 1:
        raise InputError(
            f"{folder} holds results for {' and '.join(by_set)}. "
            "Choose one with --image-set (image_set)."
        )
    image_set = wanted if wanted in by_set else next(iter(by_set))
    found = read_labels(folder, list(by_set[image_set].values()), threads, count=5)
    table = Table(
        found.origin,
        detection_flags(len(found.numbers)),
        found.labels,
        Ids(found.origin.files, list(by_set[image_set])),
        boxes=np.ascontiguousarray(found.numbers[:, 1:]),
        scores=np.ascontiguousarray(found.numbers[:, 0]),
        box_format="xyxy",
    )
    # The devkit and Darknet count pixels from 1. Other writers of these files show a lower corner.
    from_one = len(table) and table.boxes[:, :2].min() >= 1
    return Dataset.by_names(table, split=image_set, first_pixel=int(from_one))


ANNOTATIONS = Format(
    "VOC XML",
    lambda source: source.is_truth and Devkit.find(source.folder) is not None,
    _read_annotations,
    ("image_set",),
)
RESULTS = Format(
    "VOC results",
    lambda source: not source.is_truth and bool(find_results(source.folder)),
    _read_results,
    ("image_set",),
)
