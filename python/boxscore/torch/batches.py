"""The metric's state: the columns of each batch, as one tensor of bytes."""

import json
import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
import torch

from boxscore import _core, stored
from boxscore.engine.tables import Array
from boxscore.errors import InputError
from boxscore.formats.arrays import to_numpy
from boxscore.formats.coco import whole_numbers
from boxscore.formats.per_image import ImageDicts
from boxscore.geometries.keypoints import KEYPOINTS

Image = dict[str, Any]


def columns_of(images: Sequence[Image], name: str, keys: Collection[str]) -> dict[str, Any]:
    """The values under `keys` of all images end to end, checked, with dense masks encoded."""
    for position, image in enumerate(images):
        if not isinstance(image, dict | Mapping):
            kind = type(image).__name__
            raise InputError(f"{name}, image {position}: expected a dict, not {kind}")
    reader = ImageDicts(images, name, list(range(len(images))))
    labels = reader.labels
    if labels.dtype.kind != "i":
        whole = whole_numbers(reader.column("labels"), reader.batch, "a label")
        labels = np.array(whole.values, np.int64)[whole.codes]
    columns: dict[str, Any] = {"counts": reader.batch.counts, "labels": labels}
    if "keypoints" in keys:
        poses = reader.coordinates(KEYPOINTS)
        if len(lengths := {*(poses.end - poses.begin).tolist()}) > 1:
            raise InputError(f"{name}: 'keypoints' must hold the same points in each image.")
        columns["keypoints"] = poses.to_matrix(max(lengths, default=0))
    # A pose needs no box, but takes its scale from one if it has no area.
    if "boxes" in keys or ("keypoints" in keys and "boxes" in reader.keys):
        columns["boxes"] = reader.column("boxes", 4)
    if "masks" in keys:
        columns["masks"] = [
            rle
            for masks in reader.each_images_masks()
            for rle in (_core.encode_masks(masks) if isinstance(masks, np.ndarray) else masks)
        ]
    if "scores" in keys:
        columns["scores"] = reader.column("scores")
    for key in {"iscrowd", "difficult", "area"} & reader.keys & {*keys}:
        columns[key] = reader.column(key, default=0)
    if "area" in columns:  # torchmetrics takes an area of 0 for none
        columns["area"] = np.where(columns["area"] > 0, columns["area"], np.nan)
    return columns


def images_of(columns: dict[str, Any]) -> list[Image]:
    ends = pairwise(accumulate(columns["counts"], initial=0))
    items = [item for item in columns.items() if item[0] != "counts"]
    return [{key: column[begin:end] for key, column in items} for begin, end in ends]


class State(NamedTuple):
    detections: list[Image]
    truth: list[Image]
    matched: list[Any]
    """The batches that format version 1 stored, which hold matches and no geometry or ids."""


def unpacked(tensors: Sequence[torch.Tensor]) -> State:
    state = State([], [], [])
    ids: list[Any] = []
    for batch in (each for tensor in tensors for each in from_tensor(tensor)):
        if "matched" in batch:
            state.matched.append(batch["matched"])
        elif "truth" in batch:
            state.detections.extend(images_of(batch["detections"]))
            state.truth.extend(images_of(batch["truth"]))
            ids += batch["ids"] or ()
    if len(ids) == len(state.truth) and not state.matched:
        for image, id_ in zip(state.truth, ids, strict=True):
            image["image_id"] = id_
    return state


def state_list(images: Sequence[Image], key: str) -> list[Any]:
    """What torchmetrics' class keeps of each image under this key."""
    if key in ("iscrowd", "area"):
        values = [np.nan_to_num(each.get(key, 0 * each["labels"])) for each in images]
    else:
        values = [each[key] for each in images if key in each]
    if key == "masks":
        return [tuple(map(_size_and_counts, masks)) for masks in values]
    dtype = torch.int64 if key in ("labels", "iscrowd") else None
    return [torch.tensor(each, dtype=dtype) for each in values]


def _size_and_counts(rle: dict[str, Any]) -> tuple[Any, Any]:
    counts = rle["counts"]
    return tuple(rle["size"]), counts.encode() if isinstance(counts, str) else counts


def with_sizes(boxes: Array, box_format: str, images: Sequence[Image]) -> Array:
    """As x, y, width and height, worked out in the tensors' own precision as torchmetrics does."""
    if box_format == "xywh" or not len(boxes):
        return boxes
    given = next(each["boxes"] for each in images if len(each["labels"]))
    dtype: Any = getattr(given, "dtype", None)
    found: Any = boxes.astype(np.float32) if dtype == torch.float32 else boxes.copy()
    if dtype in (torch.float16, torch.bfloat16):
        found = torch.tensor(boxes, dtype=dtype)
    with np.errstate(invalid="ignore", over="ignore"):
        for low, high in zip(found.T[:2], found.T[2:], strict=True):
            if box_format == "cxcywh":
                low[:], high[:] = low - high / 2, low + high / 2
            high -= low
    return to_numpy(found)


def to_tensor(**values: Any) -> torch.Tensor:
    """An 8-byte length, JSON of that length, and then the bytes of each array that it describes.

    Unlike a pickle, this runs no code when it is read, and such tensors can be laid end to end.
    """
    arrays = []

    def described(value: Any) -> Any:
        if isinstance(value, bytes):
            return value.decode()
        arrays.append(_narrowed(to_numpy(value)))
        return {"dtype": arrays[-1].dtype.str, "shape": arrays[-1].shape}

    text = json.dumps({"version": stored.VERSION, **values}, default=described).encode()
    text += b" " * (-len(text) % 8)  # with the padding below, this keeps each array aligned
    pieces: list[Any] = [len(text).to_bytes(8, "little"), text]
    for array in arrays:
        pieces += np.ascontiguousarray(array), bytes(-array.nbytes % 8)
    return torch.frombuffer(bytearray().join(pieces), dtype=torch.uint8)


def _narrowed(array: Array) -> Array:
    """In half the room, if that loses nothing."""
    if array.dtype.kind not in "fi" or array.itemsize < 8:
        return array
    with np.errstate(over="ignore"):
        narrow = array.astype(array.dtype.kind + "4")
    return narrow if (narrow == array).all() else array


def from_tensor(tensor: torch.Tensor) -> Iterator[dict[str, Any]]:
    """The values of each call of `to_tensor` that this is made of."""
    data, at = tensor.numpy(force=True), 0

    def restored(value: dict[str, Any]) -> Any:
        nonlocal at
        if "dtype" not in value:
            return value
        array = np.frombuffer(data, value["dtype"], math.prod(value["shape"]), at)
        at += array.nbytes + -array.nbytes % 8
        return (array if array.flags.aligned else array.copy()).reshape(value["shape"])

    while at < len(data):
        begin = at + 8
        if data[begin] == ord("["):
            from boxscore.stored.version1.values import Packet

            packet = Packet.read(data, at)
            at = packet.end
            yield {"matched": packet}
            continue
        at = begin + int.from_bytes(data[at:begin].tobytes(), "little")
        yield stored.unpack(json.loads(data[begin:at].tobytes(), object_hook=restored))
