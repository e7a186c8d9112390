"""The forms that go image by image in memory: a list of dicts, or a dict of rows."""

from collections.abc import Mapping, Sequence
from typing import Any

from boxscore.engine.tables import Dataset
from boxscore.errors import InputError
from boxscore.formats import instances, per_image
from boxscore.formats.files import image_key
from boxscore.formats.format import DETECTIONS, TRUTH, Format, Reading, Source
from boxscore.geometries import GEOMETRIES


def are_image_dicts(value: object) -> bool:
    """Or the objects that frameworks have in their place."""
    if not isinstance(value, list | tuple) or not value:
        return False
    first = value[0]
    return bool(instances.reader_of(first)) or (
        hasattr(first, "keys")
        and ("labels" in first or "boxes" in first or not first.keys() - {"image_id"})
    )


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
    objects, truth_format = _as_dicts(truth, reading, is_truth=True)
    found, detection_format = _as_dicts(detections, reading, is_truth=False)
    truth_ids, detection_ids = paired_ids(objects, found)
    return (
        _read_dicts(objects, truth_ids, reading, truth_format, is_truth=True),
        _read_dicts(found, detection_ids, reading, detection_format, is_truth=False),
    )


def _as_dicts(
    items: Sequence[Any], reading: Reading, *, is_truth: bool
) -> tuple[Sequence[Any], str]:
    """One dict per image, and the layout of their boxes."""
    box_format = reading.memory_format(is_truth=is_truth)
    if all(type(item) is dict and "instances" not in item for item in items):
        return items, box_format
    name, dicts = TRUTH if is_truth else DETECTIONS, []
    for position, item in enumerate(items):
        try:
            dicts.append(instances.as_dict(item, GEOMETRIES[reading.iou_type]))
        except ValueError as error:
            raise InputError(f"{name}, image {position}: {error}.") from None
    kept = [new is old for new, old in zip(dicts, items, strict=True)]
    if all(kept):
        return items, box_format
    # A framework's object fixes its own layout, so `box_format` is for the other side.
    if box_format != "xyxy" and any(kept):
        raise InputError(f"{name} mixes dicts in {box_format} with objects that hold corners.")
    return dicts, reading.own_box_format(is_truth=is_truth) or "xyxy"


def _read_dicts(
    items: Sequence[Any],
    ids: list[Any] | None,
    reading: Reading,
    box_format: str,
    *,
    is_truth: bool,
) -> Dataset:
    name, layout = TRUTH if is_truth else DETECTIONS, box_format.removeprefix("relative-")
    found = per_image.read_dicts(items, ids, name, reading.iou_type, layout, is_truth=is_truth)
    found.relative = reading.is_relative(is_truth=is_truth)
    if not is_truth and items and isinstance(names := items[0].get("class_names"), Mapping):
        found.classes = dict(names)
    return found


def _accepts_dicts(source: Source) -> bool:
    value = source.value
    return are_image_dicts(value) or (
        source.is_truth and type(value) in (list, tuple) and not value
    )


def _read_side(source: Source, reading: Reading) -> Dataset:
    truth = source.other
    if truth and not source.is_truth and are_image_dicts(truth.value):  # they share their ids
        truth.dataset, found = read_batch(truth.value, source.value, reading)
        return found
    items, box_format = _as_dicts(source.value, reading, is_truth=source.is_truth)
    ids = per_image.image_ids_of(items, source.name)
    # Against files, a framework's objects are known by the pictures that they were found in.
    by_name = not ids and items is not source.value and all("file_name" in each for each in items)
    if by_name:
        ids = [image_key(str(each["file_name"])) for each in items]
    found = _read_dicts(items, ids, reading, box_format, is_truth=source.is_truth)
    if by_name and found.images:
        found.images.ids_are_stems = found.ordered = found.classes_are_indexes = True
    return found


def _accepts_rows(source: Source) -> bool:
    return isinstance(source.value, Mapping) and not {"annotations", "images"} & source.value.keys()


def _read_rows(source: Source, reading: Reading) -> Dataset:
    if "labels" in source.value:
        raise InputError(f"{source.name} is one image's dict. Put it in a list.")
    layout = reading.memory_format(is_truth=source.is_truth).removeprefix("relative-")
    return per_image.read_rows(source.value, source.name, layout, is_truth=source.is_truth)


IMAGE_DICTS = Format("one dict per image", _accepts_dicts, _read_side, ("box_format",))
IMAGE_ROWS = Format("rows by image", _accepts_rows, _read_rows, ("box_format",))
