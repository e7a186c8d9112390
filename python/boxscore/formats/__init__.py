"""The registry of formats. Each input is read by the first format that accepts it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats.format import DETECTIONS, TRUTH, Format, Reading, Source, box_layouts
from boxscore.runtime import PathLike

__all__ = ["DETECTIONS", "TRUTH", "ClassNames", "Reading", "box_layouts", "read_one", "read_pair"]

ClassNames = Mapping[Any, str] | Iterable[str] | PathLike

# Each format, its side, and what it is asked about: "memory", "folder", any "file", a file's
# suffix, or a quoted key near a file's start. Its module is imported only then.
_FORMATS: dict[str, tuple[str | None, Sequence[str]]] = {
    "memory.IMAGE_DICTS": (None, ["memory"]),
    "memory.IMAGE_ROWS": (None, ["memory"]),
    "columns.FRAME": (None, ["memory"]),
    "delimited.CSV": (None, [".csv", ".tsv"]),
    "cvat.XML": (None, [".xml"]),
    "darknet.RESULTS": (DETECTIONS, ['"relative_coordinates"', '"frame_id"']),
    "voc.ANNOTATIONS": (TRUTH, ["folder"]),
    "voc.RESULTS": (DETECTIONS, ["folder"]),
    "dota.LABELS": (TRUTH, ["folder"]),
    "dota.RESULTS": (DETECTIONS, ["folder"]),
    "labelme.FOLDER": (None, ["folder"]),
    # These take whatever is left, so other formats go above them.
    "folders.LABELS": (TRUTH, ["folder", ".yaml", ".yml", ".data", ".txt"]),
    "folders.DETECTIONS": (DETECTIONS, ["folder"]),
    "documents.COCO": (None, ["file", "memory"]),
}
_IF_UNHEEDED = {
    "box_format": ". Leave it out, or give one side's with detection_box_format or "
    "truth_box_format (--detection-box-format, --truth-box-format)",
    "image_set": ": this input has no split {!r}. Leave it out",
    "score_column": ". Leave it out",
}


def _open(value: Any, *, is_truth: bool) -> Source:
    source = Source(value, is_truth=is_truth)
    if source.kind == "folder":
        from boxscore.formats.exports import document_in

        if document := document_in(source.folder, is_truth=is_truth):
            return Source(document, is_truth=is_truth)
    return source


def find_format(source: Source) -> Format:
    for entry, (side, signs) in _FORMATS.items():
        if side in (None, source.side) and any(map(source.shows, signs)):
            module, name = entry.split(".")
            candidate: Format = getattr(import_module(f"{__name__}.{module}"), name)
            if candidate.accepts(source):
                return candidate
    raise InputError(
        f"{source.name} must be a path, a dict or a list, not {type(source.value).__name__}."
    )


def read_source(source: Source, reading: Reading) -> Dataset:
    """Reads it once, however often it is asked for."""
    if source.dataset is None:
        source.format = find_format(source)
        source.dataset = dataset = source.format.read(source, reading)
        box_format = reading.own_box_format(is_truth=source.is_truth)
        if box_format and "box_format" not in source.format.options:
            dataset.table = replace(dataset.table, box_format=box_format)
        dataset.relative |= reading.is_relative(is_truth=source.is_truth)
    return source.dataset


def read_one(value: Any, reading: Reading, *, is_truth: bool) -> Dataset:
    return read_source(_open(value, is_truth=is_truth), reading)


def read_pair(truth: Any, detections: Any, reading: Reading) -> tuple[Dataset, Dataset]:
    labelled, found = _open(truth, is_truth=True), _open(detections, is_truth=False)
    labelled.other, found.other = found, labelled
    results = read_source(found, reading)
    sides = read_source(labelled, reading), results
    formats = [each.format for each in (labelled, found) if each.format]
    _refuse_unheeded(reading, formats, sides)
    return sides


def _refuse_unheeded(reading: Reading, formats: Sequence[Format], sides: Sequence[Dataset]) -> None:
    heeded = {option for each in formats for option in each.options}
    if reading.has_split:
        heeded.add("image_set")
    if all(side.table.box_format == reading.box_format for side in sides):
        heeded.add("box_format")  # it says what is so
    for option, advice in _IF_UNHEEDED.items():
        if (value := getattr(reading, option)) is not None and option not in heeded:
            names = " and ".join(dict.fromkeys(each.name for each in formats))
            flag = option.replace("_", "-")
            raise InputError(
                f"{option} (--{flag}) does not apply to {names}{advice.format(value)}."
            )
