"""The registry of formats. Each input is read by the first format that accepts it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats.format import DETECTIONS, TRUTH, Format, Reading, Source
from boxscore.formats.memory import IMAGE_DICTS, are_image_dicts, read_batch
from boxscore.runtime import PathLike

__all__ = [
    "DETECTIONS",
    "TRUTH",
    "ClassNames",
    "Reading",
    "read_batch",
    "read_one",
    "read_pair",
    "read_source",
]

ClassNames = Mapping[Any, str] | Iterable[str] | PathLike

# Each format, and what it is asked about: "memory", "folder", any "file", or a file's suffix.
# Its module is imported only then.
_FORMATS: dict[str, Sequence[str]] = {
    "memory.IMAGE_DICTS": ["memory"],
    "memory.IMAGE_ROWS": ["memory"],
    "columns.FRAME": ["memory"],
    "delimited.CSV": [".csv", ".tsv", "folder"],
    "documents.ROBOFLOW": ["folder"],
    "cvat.XML": [".xml", "folder"],
    "darknet.RESULTS": [".json"],
    "voc.ANNOTATIONS": ["folder"],
    "voc.RESULTS": ["folder"],
    "dota.LABELS": ["folder"],
    "dota.RESULTS": ["folder"],
    "runs.RUN": ["folder"],
    "runs.ROTATED": [".json"],
    "labelme.FOLDER": ["folder"],
    # These take whatever is left, so other formats go above them.
    "folders.LABELS": ["folder", ".yaml", ".yml", ".data", ".txt"],
    "folders.DETECTIONS": ["folder"],
    "documents.COCO": ["file", "memory"],
}


def find_format(source: Source) -> Format:
    for entry, asked_about in _FORMATS.items():
        if source.kind in asked_about or source.suffix in asked_about:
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
    return read_source(Source(value, is_truth=is_truth), reading)


def read_pair(truth: Any, detections: Any, reading: Reading) -> tuple[Dataset, Dataset]:
    if are_image_dicts(truth) and are_image_dicts(detections):
        sides, formats = read_batch(truth, detections, reading), [IMAGE_DICTS]
    else:
        labelled, found = Source(truth, is_truth=True), Source(detections, is_truth=False)
        labelled.other, found.other = found, labelled
        results = read_source(found, reading)
        sides = read_source(labelled, reading), results
        formats = [each.format for each in (labelled, found) if each.format]
    _refuse_unheeded(reading, formats, sides)
    return sides


def _refuse_unheeded(reading: Reading, formats: Sequence[Format], sides: Sequence[Dataset]) -> None:
    unheeded = {"box_format", "score_column", "image_set"}.difference(
        *(each.options for each in formats)
    )
    if all(side.table.box_format == reading.box_format for side in sides):
        unheeded.discard("box_format")  # it says what is so
    for option in sorted(unheeded):
        if getattr(reading, option) is not None:
            names = " and ".join(dict.fromkeys(each.name for each in formats))
            other_way = (
                ", or give one side's with detection_box_format or truth_box_format "
                "(--detection-box-format, --truth-box-format)"
            )
            raise InputError(
                f"{option} (--{option.replace('_', '-')}) does not apply to {names}. "
                f"Leave it out{other_way * (option == 'box_format')}."
            )
