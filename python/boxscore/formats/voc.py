"""VOC XML, in a devkit or a bare folder, and the devkit's result files."""

import re
import unicodedata
from collections.abc import Collection
from pathlib import Path

import numpy as np

from boxscore.engine.tables import Dataset, Ids, Table
from boxscore.errors import InputError
from boxscore.formats import files
from boxscore.formats.files import Folder
from boxscore.formats.format import Format, Reading, Source
from boxscore.formats.labels import detection_flags, read_labels, recoded, truth_flags

_RESULT_NAME = re.compile(r"(?:comp\d+(?:[-_].*?)?_)?det_(.+_.+)", re.IGNORECASE)


class Devkit:
    """A folder of XML annotations, with the image sets beside it if there are any."""

    def __init__(self, annotations: Folder) -> None:
        self.folder = annotations.path
        self.paths = annotations.files({"xml"})
        self.image_sets: dict[str, str] = {}
        if self.folder.name.lower() == "annotations":
            sets = Folder(self.folder.absolute().parent).child("imagesets")
            if main := sets and Folder(sets).child("main"):
                self.image_sets = Folder(main).files({"txt"})

    @classmethod
    def find(cls, folder: Folder) -> "Devkit | None":
        annotations = folder.child("annotations")
        if annotations and annotations.is_dir():
            folder = Folder(annotations)
        elif years := [name for name in folder.names if re.fullmatch(r"VOC\d{4}", name)]:
            if len(years) > 1:
                raise InputError(f"{folder.path} holds {' and '.join(years)}: give one of them.")
            return cls.find(Folder(folder.path / years[0]))
        devkit = cls(folder)
        return devkit if devkit.paths else None

    def stems_in(self, image_set: str) -> list[str]:
        if image_set not in self.image_sets:
            raise InputError(
                f"there is no image set {image_set!r} beside {self.folder}. "
                f"Choose one with --image-set (image_set): {', '.join(self._splits()) or 'none'}."
            )
        lines = files.read_lines(Path(self.image_sets[image_set]))
        # A per-class list follows each name with -1, 0 or 1.
        names = (unicodedata.normalize("NFC", re.sub(r"\s+(-1|0|1)$", "", line)) for line in lines)
        return list(
            dict.fromkeys(name if name in self.paths else files.stem(name) for name in names)
        )

    def _splits(self) -> list[str]:
        """The image sets, less the per-class lists such as cat_val."""
        sets = self.image_sets
        return [name for name in sets if "_" not in name or name.rpartition("_")[2] not in sets]

    def split_of(self, images: Collection[object]) -> str | None:
        """The smallest split that holds every image with results."""
        splits = self._splits()
        if len(splits) < 2:
            return splits[0] if splits else None
        wanted = {str(image).lstrip("0") for image in images}
        stems = {name: {each.lstrip("0") for each in self.stems_in(name)} for name in splits}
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
        if missing := [name for name in stems if name not in self.paths]:
            raise InputError(
                f"{self.folder} has no {missing[0]}.xml, which image set {image_set!r} lists."
            )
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
        return Dataset.by_names(table, np.where(found.image_sizes > 0, found.image_sizes, np.nan))


def _read_annotations(source: Source, reading: Reading) -> Dataset:
    devkit, found, image_set = Devkit.find(source.folder), source.partner, reading.image_set
    assert devkit is not None
    if found and image_set is None and devkit.image_sets:
        image_set = found.split or devkit.split_of(found.table.image.values)
    elif found and not devkit.image_sets and image_set == found.split:
        image_set = None  # it has only chosen among the result files
    truth = devkit.read(image_set, reading.threads)
    if reading.image_set and truth.images:
        truth.images.set_aside = devkit.paths.keys() - truth.images.ids
    return truth


def _plain_xml(path: str) -> bytes:
    """Without comments, CDATA, entities or an encoding. ElementTree reads no outside file."""
    from xml.etree import ElementTree

    try:
        return ElementTree.tostring(ElementTree.parse(path).getroot())
    except (ElementTree.ParseError, ValueError, LookupError, RecursionError) as error:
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
    devkit = Devkit.find(other.folder) if other and other.kind == "folder" else None
    known_sets, threads = devkit.image_sets if devkit else (), reading.threads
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
    images = [unicodedata.normalize("NFC", name) for name in found.labels.values]
    table = Table(
        found.origin,
        detection_flags(len(found.numbers)),
        recoded(found.labels, images),
        Ids(found.origin.files, list(by_set[image_set])),
        boxes=np.ascontiguousarray(found.numbers[:, 1:]),
        scores=np.ascontiguousarray(found.numbers[:, 0]),
        box_format="xyxy",
    )
    return Dataset.by_names(table, split=image_set)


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
