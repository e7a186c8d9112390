"""Copies of small batches, which an Evaluator holds back and then matches together.

Setting a batch up costs as much as matching eight images. But a bad batch has to raise at once, so
one is held only if it cannot fail: its numbers are finite, its masks are sound, and it has the
form of one that has been matched.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from boxscore import _core
from boxscore.engine.rules import Protocol
from boxscore.engine.tables import MARKERS
from boxscore.formats.arrays import tensor_reader
from boxscore.formats.memory import paired_ids

MOST_IMAGES = 8


class Copy(NamedTuple):
    detections: Sequence[Any]
    truth: Sequence[Any]
    ids: Sequence[Any]
    form: object
    """Which arrays its dicts have, and of what kind and width."""


def keys_to_copy(protocol: Protocol) -> tuple[str, ...]:
    """Empty if a batch can be bad in ways that only matching shows."""
    column = protocol.geometry.column
    # Rows that were dropped for their scores have proven nothing about their length.
    is_unproven = column == "coordinates" and protocol.min_score is not None
    if is_unproven or protocol.only_listed_classes or protocol.steps or protocol.parts:
        return ()
    return "labels", *sorted({protocol.geometry.array_key, "boxes", "scores", "area", *MARKERS})


def copy_of(detections: Sequence[Any], truth: Sequence[Any], keys: tuple[str, ...]) -> Copy | None:
    """Safe from the caller's later edits; None if the batch cannot be held."""
    count, torch, has_masks = len(truth), tensor_reader(), "masks" in keys
    if not 0 < count == len(detections) <= MOST_IMAGES:
        return None
    keys = tuple(key for key in keys if key != "masks") if has_masks else keys
    images = *detections, *truth
    found = [_core.copy_image(each, keys, torch) for each in images]
    if None in found:
        return None
    copies, forms = zip(*found, strict=True)
    if count > 1 and not len({*forms[:count]}) == len({*forms[count:]}) == 1:
        return None
    ids, their_ids = paired_ids(truth, detections)
    if ids != their_ids or (ids and len({*ids}) < count):
        return None
    for at in range(count):
        if ids:
            copies[at]["image_id"] = copies[count + at]["image_id"] = ids[at]
        if has_masks and not _copy_masks(images[at::count], copies[at::count]):
            return None
    return Copy(copies[:count], copies[count:], ids or (), (forms[0], forms[-1], not ids))


def _copy_masks(sides: Sequence[Any], copies: Sequence[Any]) -> bool:
    """For one image. False unless all are compressed RLE, sound and of the image's size."""
    size = [sides[1].get("height"), sides[1].get("width")] if "height" in sides[1] else None
    try:
        for side, copy in zip(sides, copies, strict=True):
            if type(masks := side["masks"]) is not list or len(masks) != len(copy["labels"]):
                return False
            sizes, texts = [rle["size"] for rle in masks], [rle["counts"] for rle in masks]
            size = size or (sizes and [*sizes[0]])
            if sizes.count(size) < len(sizes) or not {*map(type, texts)} <= {str, bytes}:
                return False
            copy["masks"] = [{"size": size, "counts": text} for text in texts]
            _core.mask_areas(copy["masks"])
    except (LookupError, TypeError, ValueError, _core.MaskFault):
        return False  # matching will say what is wrong
    return True
