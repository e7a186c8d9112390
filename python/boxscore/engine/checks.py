"""The verdict on each kind of awkward input, and its wording, for every interface."""

import reprlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np

from boxscore.engine.tables import Id, Ids, Table
from boxscore.errors import InputError, UnknownImageError, warn
from boxscore.geometries import Geometry
from boxscore.geometries.geometry import COUNTS_AS_MISS
from boxscore.geometries.segm import SEGM

Findings = Mapping[str, tuple[int, int]]
"""{fault: (count, first row)}, from the core."""

# The faults of any geometry that stop an evaluation. Each geometry adds its own.
_ERRORS = {
    "no_score": "the detection needs a numeric 'score', but {score}.",
    "bad_box": "'bbox' must be a list of length 4, all numbers, but {bbox}. "
    "Rotated boxes need iou_type='obb' (--iou-type obb).",
    "non_finite_box": "the box {numbers} is not finite. Fix or remove this annotation.",
    "bad_area": "'area' must be a number, but {area}. Leave it out to have it computed.",
    "bad_marker": "'iscrowd' must be 0 or 1, but {iscrowd}.",
}
# Faults that only warn, on one side.
_TRUTH_WARNINGS = {
    "negative_box": "the box {numbers} has a negative width or height, so nothing can match it. "
    "Its corners are probably swapped.",
    "ignore_without_crowd": "'ignore' is set without 'iscrowd'. "
    "COCO scores such an object as an ordinary one; set 'iscrowd' to have it ignored.",
}
_DETECTION_WARNINGS = {
    "nan_score": "the score is NaN. It ranks last.",
    "non_finite_box": "the box {numbers} is not finite (NaN or infinity). " + COUNTS_AS_MISS,
    "negative_box": "the box {numbers} has a negative width or height, read as {box_format}. "
    + COUNTS_AS_MISS,
}


class Notice(NamedTuple):
    """A warning that waits for the end of an evaluation, so that each kind is given once."""

    kind: str
    total: int
    example: str


def merge_notices(notices: Iterable[Notice]) -> tuple[Notice, ...]:
    merged: dict[str, Notice] = {}
    for notice in notices:
        first = merged.get(notice.kind)
        merged[notice.kind] = first._replace(total=first.total + notice.total) if first else notice
    return tuple(merged.values())


def announce(notices: Iterable[Notice]) -> None:
    for notice in notices:
        warn(notice.example + (f" ({notice.total:,} in all)" if notice.total else ""))


class _Details(dict[str, object]):
    """Fills a message's blanks. Any name not given describes that field of the record."""

    def __init__(self, record: object, **given: object) -> None:
        super().__init__(given)
        self.record = record

    def __missing__(self, name: str) -> str:
        if not isinstance(self.record, Mapping):
            return "it is not"
        return f"it is {reprlib.repr(self.record[name])}" if name in self.record else "it has none"


def size_text(size: Iterable[float]) -> str:
    return "x".join(f"{side:.0f}" for side in size)


def judge(
    findings: Findings,
    table: Table,
    geometry: Geometry,
    parameters: Sequence[float],
    *,
    is_truth: bool,
    image_size: Callable[[int], Sequence[float]] | None = None,
    tolerated: Callable[[str], bool] | None = None,
) -> list[Notice]:
    """Raise on the first fault with no right answer; return notices of the others."""
    errors = {**_ERRORS, **geometry.errors}
    warnings = (
        {**_TRUTH_WARNINGS, **geometry.truth_warnings}
        if is_truth
        else {**_DETECTION_WARNINGS, **geometry.detection_warnings}
    )
    notices = []
    for fault, (count, row) in sorted(findings.items(), key=lambda item: item[1][1]):
        fatal = fault not in warnings
        if fatal and tolerated and tolerated(fault):
            continue
        size = image_size(row) if image_size else ()
        details = _Details(
            table.origin.record(int(table.source_row(row))) if fatal else None,
            numbers=table.boxes[row].tolist() if len(table.boxes) else None,
            box_format=table.box_format,
            image=repr(table.image.values[table.image.codes[row]]),
            image_size=size_text(size) if len(size) else "different, going by its first mask",
            mask_size=fault in ("mask_size", "rle_sum") and size_text(_stated_size(table, row)),
            coordinates=len(table.coordinates.row(row)),
            parameters=len(parameters),
        )
        cause = (errors if fatal else warnings)[fault].format_map(details)
        if fatal:
            raise InputError(f"{table.locate(row)}: {cause}")
        side = "truth" if is_truth else "detections"
        notices.append(Notice(f"{side} {fault}", count, f"{table.locate(row)}: {cause}"))
    return notices


def _stated_size(table: Table, row: int) -> Iterable[float]:
    """Of a run-length mask, packed as geometry/rle/packed.h says."""
    packed = table.masks.row(row).tobytes()
    if packed.startswith(b"\x03{"):  # still JSON text
        record: Any = table.origin.record(int(table.source_row(row)))
        return map(float, record["segmentation"]["size"])
    return list(np.frombuffer(packed[1:17], np.int64))


def refuse_mask(fault: str, where: str, segmentation: Any) -> NoReturn:
    """For the functions that take masks outside of any table."""
    if fault == "mask_size":
        raise InputError(f"{where}: its size differs from that of the first mask.") from None
    details = _Details({"segmentation": segmentation}, image="of this annotation")
    if fault == "rle_sum":
        details["mask_size"] = "x".join(map(str, segmentation["size"]))
    raise InputError(f"{where}: {SEGM.errors[fault].format_map(details)}") from None


def require_ids(table: Table) -> None:
    for field, ids in (("image_id", table.image), ("category_id", table.cls)):
        if None in ids.values and len(rows := ids.rows_with([None])):
            raise InputError(f"{table.locate(rows[0])}: expected a record with '{field}'.")


def _miscounted(used: Sequence[Id], known: Sequence[Id]) -> str | None:
    """Advice, if all these image ids make sense when they are counted in another way."""
    numbers = {id_ for id_ in used if type(id_) is int}
    if len(numbers) < max(len(used), 5, len(known) / 2):
        return None
    for step, remedy in ((1, "add 1 to"), (-1, "subtract 1 from")):
        if {id_ + step for id_ in numbers} <= set(known):
            return f"All the results' ids look off by one. If so, {remedy} each."
    for first in (0, 1):
        if first <= min(numbers) and max(numbers) < first + len(known):
            return (
                "All the results' ids look like places in its list of images, counted from "
                f"{first}. If so, give each result the id of the image in that place."
            )
    return None


def refuse_unknown_image(
    where: str, image: Id, used: Sequence[Id], known: Iterable[Id], truth: str
) -> NoReturn:
    known = list(known)
    lookalike = next((other for other in known if str(other) == str(image)), None)
    if lookalike is not None:
        hint = f"It has {lookalike!r}: write image ids as strings on both sides, or on neither."
    elif advice := _miscounted(used, known):
        hint = advice
    elif known:
        hint = f"Its images are such as {reprlib.repr(known[:3])}; are the results for another set?"
    else:
        hint = "It lists no images."
    raise UnknownImageError(f"{where}: image_id {image!r} is not in {truth}. {hint}")


def _unlisted(table: Table, ids: Ids, strangers: list[Any], kind: str, text: str) -> list[Notice]:
    if not strangers or not len(rows := ids.rows_with(strangers)):
        return []
    example = text.format(ids.values[ids.codes[rows[0]]])
    return [Notice(kind, len(rows), f"{table.locate(rows[0])}: {example}")]


def unlisted_images(table: Table, strangers: list[Any], side: str) -> list[Notice]:
    text = (
        "image_id {!r} is not among the ground truth's images, so this annotation is left out. "
        "The image list was probably filtered on its own."
    )
    return _unlisted(table, table.image, strangers, f"{side} unlisted_image", text)


def unlisted_classes(
    table: Table, strangers: list[Any], listed: Iterable[Any], side: str
) -> list[Notice]:
    """Notices for the categories that the ground truth does not list."""
    if not strangers:
        return []
    as_text = {str(id_): id_ for id_ in listed}
    for id_ in strangers:
        if str(id_) in as_text and len(rows := table.cls.rows_with([id_])):
            raise InputError(
                f"{table.locate(rows[0])}: category_id {id_!r} is {as_text[str(id_)]!r} among the "
                "categories. Write category ids as strings on both sides, or on neither."
            )
    text = (
        "category {!r} is not one that the ground truth lists, so it is left out. "
        "Check that both sides use the same class list."
    )
    return _unlisted(table, table.cls, strangers, f"{side} unlisted_class", text)


def lvis_notice(truth: str, protocol: str) -> Notice:
    text = (
        f"{truth} is an LVIS file, whose images are not labelled for every class. "
        f"Under {protocol} it scores too low; use protocol='lvis' (--protocol lvis)."
    )
    return Notice("lvis", 0, text)
