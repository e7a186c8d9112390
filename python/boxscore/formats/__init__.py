"""The registry of formats. Each input is read by the first format that accepts it."""

from collections.abc import Iterable, Mapping, Sequence
from importlib import import_module
from typing import Any

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats.format import DETECTIONS, TRUTH, Format, Reading, Source
from boxscore.formats.memory import are_image_dicts, read_batch
from boxscore.runtime import PathLike

__all__ = ["DETECTIONS", "TRUTH", "ClassNames", "Reading", "read_batch", "read_one", "read_pair"]

ClassNames = Mapping[Any, str] | Iterable[str] | PathLike

# Each format, and what it is asked about: "memory", "folder", any "file", or a file's suffix.
# Its module is imported only then.
_FORMATS: dict[str, Sequence[str]] = {
    "memory.IMAGE_DICTS": ["memory"],
    "memory.IMAGE_ROWS": ["memory"],
    "voc.ANNOTATIONS": ["folder"],
    "voc.RESULTS": ["folder"],
    # These take whatever is left, so other formats go above them.
    "folders.LABELS": ["folder", ".yaml", ".yml"],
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


def read_one(value: Any, reading: Reading, *, is_truth: bool) -> Dataset:
    source = Source(value, is_truth=is_truth)
    return find_format(source).read(source, reading)


def read_pair(truth: Any, detections: Any, reading: Reading) -> tuple[Dataset, Dataset]:
    if are_image_dicts(truth) and are_image_dicts(detections):
        return read_batch(truth, detections, reading)
    labelled, found = Source(truth, is_truth=True), Source(detections, is_truth=False)
    labelled.other, found.other = found, labelled
    found.dataset = find_format(found).read(found, reading)
    return find_format(labelled).read(labelled, reading), found.dataset
