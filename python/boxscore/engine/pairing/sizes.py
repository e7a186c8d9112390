"""Turns relative coordinates into pixels, with image sizes from wherever they can be had."""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.engine.pairing.images import ImagePairing, keys_of
from boxscore.engine.scene import Scene, Side
from boxscore.engine.tables import (
    NO_ROWS,
    Array,
    Dataset,
    Places,
    Ragged,
    to_corners,
)
from boxscore.errors import InputError
from boxscore.formats import Reading, read_one
from boxscore.formats.file_names import FileNames
from boxscore.formats.files import PICTURE_SUFFIXES
from boxscore.formats.listing import Folder
from boxscore.formats.pictures import read_picture_sizes
from boxscore.runtime import PathLike

_POLYGONS = 2  # MaskKind in geometry/rle/packed.h


def in_same_units(
    scene: Scene,
    truth: Dataset,
    detections: Dataset,
    images: ImagePairing,
    source: PathLike | None,
    threads: int,
) -> Scene:
    sizes = _find_sizes(truth, detections, images, source, threads)

    def occupied(side: Side) -> Array:
        return np.bincount(side.image.resolve() + 1, minlength=len(sizes) + 1)[1:] > 0

    with_truth, with_detections = occupied(scene.truth), occupied(scene.detections)
    unknown = np.isnan(sizes[:, 0])
    unscaled = unknown & ((with_truth & truth.relative) | (with_detections & detections.relative))
    geometry = scene.protocol.geometry.record_key
    # The IoU of two boxes does not depend on the scale of either axis.
    needs_pixels = truth.relative != detections.relative or scene.pixel_inclusive
    stuck = (
        unscaled & with_truth & with_detections & needs_pixels if geometry == "bbox" else unscaled
    )
    if stuck.any():
        raise InputError(
            f"{(truth if truth.relative else detections).name} has relative coordinates, and the "
            f"size of image {images.ids[stuck.argmax()]!r} is not known. "
            "Give the pictures, or annotations with their sizes, with --images (images)."
        )
    scales = np.where(unknown[:, None], 1, sizes[:, ::-1])
    labelled, found = (
        _scaled(side, scales, geometry if given.geometries else "bbox") if given.relative else side
        for side, given in ((scene.truth, truth), (scene.detections, detections))
    )
    if detections.first_pixel and not detections.relative:  # the labels count from the edge
        found = found.with_columns(boxes=found.table.boxes - detections.first_pixel)
    sized = not unscaled.any()
    return replace(scene, truth=labelled, detections=found, image_sizes=sizes, sized=sized)


def _find_sizes(
    truth: Dataset, detections: Dataset, images: ImagePairing, source: PathLike | None, threads: int
) -> Array:
    """Height and width, from the ground truth, the detections or `source`; else NaN."""
    sizes = np.full((len(images.ids), 2), np.nan)

    def fill(places: Array, found: Array) -> None:
        if len(found):
            new = (places >= 0) & np.isnan(sizes[places, 0]) & (found > 0).all(axis=1)
            sizes[places[new]] = found[new]

    if not len(sizes):
        return sizes
    fill(np.arange(len(sizes)), images.sizes)
    if (theirs := detections.images) and len(theirs.sizes):
        ids = theirs.ids if images.renamed is None else list(map(images.renamed.get, theirs.ids))
        fill(Places(images.ids).of(ids), theirs.sizes)
    if source is not None:
        keys, wanted = keys_of(truth.images) or {}, np.flatnonzero(np.isnan(sizes[:, 0]))
        names = [keys.get(images.ids[at], images.ids[at]) for at in wanted.tolist()]
        fill(wanted, _sizes_in(source, names, threads))
    return sizes


def _sizes_in(source: PathLike, names: list[Any], threads: int) -> Array:
    """Of the images with these names, from the pictures or from any annotations of them."""
    entries: dict[str, Any] = {}
    if os.path.isdir(source):
        entries = Folder(source).all_files(PICTURE_SUFFIXES)
    if not (are_pictures := bool(entries)):
        listed = read_one(source, Reading("bbox", threads), is_truth=True).images
        if listed is None or not len(listed.sizes):
            raise InputError(f"{source} holds no pictures, and no annotations with their sizes.")
        keys = keys_of(listed) or {}
        entries = {
            str(keys.get(id_, id_)): size
            for id_, size in zip(listed.ids, listed.sizes, strict=True)
        }
    found = {at: entries[key] for at, key in enumerate(FileNames(entries).find_each(names)) if key}
    sizes, values = np.full((len(names), 2), np.nan), list(found.values())
    if found:
        sizes[list(found)] = read_picture_sizes(values, threads) if are_pictures else values
    return sizes


def _scaled(side: Side, scales: Array, geometry: str) -> Side:
    """In pixels. `scales` holds each image's width and height."""
    table = side.table
    if not len(table):
        return side
    scale = scales.take(side.image.resolve(), axis=0)
    columns: dict[str, Any] = {"written_as": f"relative-{table.written_as or table.box_format}"}
    if len(table.boxes):
        corners = _in_pixels(table.boxes, table.box_format, np.hstack([scale, scale]))
        columns |= {"boxes": corners, "box_format": "xyxy"}
    if len(table.coordinates.begin) and geometry != "bbox":
        values, begin, end = table.coordinates.compact()
        if geometry == "keypoints":
            scale = np.hstack([scale, np.ones((len(scale), 1))])
        factors = scale.repeat((end - begin) // scale.shape[1], axis=0).ravel()
        points = Ragged(np.multiply(factors, values, out=factors), begin, end)
        columns["coordinates"] = points
        if geometry == "segmentation":
            columns |= {"masks": _as_masks(points), "coordinates": NO_ROWS}
    return side.with_columns(**columns)


def _in_pixels(boxes: Array, box_format: str, scale: Array) -> Array:
    """An edge within the six decimals of a label file of a whole pixel is that pixel, which keeps
    an IoU that was exactly on a threshold there."""
    with np.errstate(invalid="ignore", over="ignore"):
        corners = to_corners(boxes, box_format) * scale
        whole = np.rint(corners)
        np.copyto(corners, whole, where=np.abs(corners - whole) < 1e-6 * scale)
    return np.asarray(corners)


def _as_masks(polygons: Ragged) -> Ragged:
    """Each row packed as one polygon: a byte for the kind, a count, and then the numbers."""
    values, begin, end = polygons
    words = np.insert(values, begin.repeat(2), 0)
    counts_at = begin + 2 * np.arange(len(begin)) + 1
    words.view(np.int64)[counts_at] = end - begin
    packed = words.view(np.uint8)
    packed[8 * counts_at - 1] = _POLYGONS
    return Ragged(packed, 8 * counts_at - 1, 8 * (counts_at + 1 + end - begin))
