"""The forms that go image by image in memory: a list of dicts, or a dict of rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats import per_image
from boxscore.formats.format import DETECTIONS, TRUTH, Format, Reading, Source


def are_image_dicts(value: object) -> bool:
    if not isinstance(value, list | tuple) or not value or not hasattr(value[0], "keys"):
        return False
    first = value[0]
    return "labels" in first or "boxes" in first or not first.keys() - {"image_id"}


def paired_ids(truth: Sequence[Any], detections: Sequence[Any]) -> tuple[Any, Any]:
    """Each side's image ids, or None. Dicts pair up by id if both have ids, else by position."""
    truth_ids = per_image.image_ids_of(truth, TRUTH)
    detection_ids = per_image.image_ids_of(detections, DETECTIONS)
    if not (truth_ids and detection_ids) or truth_ids == detection_ids:
        if len(truth) != len(detections):
            raise InputError(
                f"{TRUTH} has {len(truth)} images and {DETECTIONS} {len(detections)}. "
                "Give each image a dict on both sides, or each dict an 'image_id'."
            )
        truth_ids = detection_ids = truth_ids or detection_ids
    return truth_ids, detection_ids


def read_batch(
    truth: Sequence[Any], detections: Sequence[Any], reading: Reading
) -> tuple[Dataset, Dataset]:
    truth_ids, detection_ids = paired_ids(truth, detections)
    return (
        _read_dicts(truth, truth_ids, reading, is_truth=True),
        _read_dicts(detections, detection_ids, reading, is_truth=False),
    )


def _read_dicts(
    items: Sequence[Any], ids: list[Any] | None, reading: Reading, *, is_truth: bool
) -> Dataset:
    if ids and len(set(ids)) < len(ids):  # an image seen twice counts once
        firsts = dict(zip(reversed(ids), reversed(items), strict=True))
        ids, items = list(firsts), list(firsts.values())
    name, box_format = TRUTH if is_truth else DETECTIONS, reading.memory_format(is_truth=is_truth)
    return per_image.read_dicts(items, ids, name, reading.iou_type, box_format, is_truth=is_truth)


def _accepts_dicts(source: Source) -> bool:
    value = source.value
    return are_image_dicts(value) or (
        source.is_truth and type(value) in (list, tuple) and not value
    )


def _read_side(source: Source, reading: Reading) -> Dataset:
    ids = per_image.image_ids_of(source.value, source.name)
    return _read_dicts(source.value, ids, reading, is_truth=source.is_truth)


def _accepts_rows(source: Source) -> bool:
    return isinstance(source.value, Mapping) and not {"annotations", "images"} & source.value.keys()


def _read_rows(source: Source, reading: Reading) -> Dataset:
    if "labels" in source.value:
        raise InputError(f"{source.name} is one image's dict. Put it in a list.")
    box_format = reading.memory_format(is_truth=source.is_truth)
    return per_image.read_rows(source.value, source.name, box_format, is_truth=source.is_truth)


IMAGE_DICTS = Format("one dict per image", _accepts_dicts, _read_side, ("box_format",))
IMAGE_ROWS = Format("rows by image", _accepts_rows, _read_rows, ("box_format",))
