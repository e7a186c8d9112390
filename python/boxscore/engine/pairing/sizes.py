"""Turns relative boxes into pixels, with image sizes from wherever they can be had."""

from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.engine.pairing.images import ImagePairing, stems_of
from boxscore.engine.scene import Scene, Side
from boxscore.engine.tables import Array, Dataset, Images, positions_of, to_corners
from boxscore.errors import InputError
from boxscore.formats.folders import read_image_list
from boxscore.formats.yolo import read_image_sizes
from boxscore.runtime import PathLike


def in_same_units(
    scene: Scene,
    truth: Dataset,
    detections: Dataset,
    images: ImagePairing,
    source: PathLike | None,
    threads: int,
) -> Scene:
    mixed = truth.relative != detections.relative and len(truth.table) and len(detections.table)
    needs_pixels = mixed or scene.pixel_inclusive
    sizes = images.sizes.copy() if len(images.sizes) else np.full((len(images.ids), 2), np.nan)
    sizes[sizes <= 0] = np.nan
    positions = positions_of(images.ids)
    if theirs := detections.images:
        _fill(sizes, theirs, [positions.get(images.translate(id_)) for id_ in theirs.ids], threads)
    if source is not None:
        by_stem = positions | {
            name: positions[id_] for id_, name in (stems_of(truth.images) or {}).items()
        }
        listed = read_image_list(source, threads)
        stems = stems_of(listed) or {}
        _fill(sizes, listed, [by_stem.get(stems.get(id_)) for id_ in listed.ids], threads)
    if truth.images and truth.images.pictures:
        _fill(sizes, truth.images, [positions[id_] for id_ in truth.images.ids], threads)

    def occupied(side: Side) -> Array:
        return np.bincount(side.image.resolve() + 1, minlength=len(sizes) + 1)[1:] > 0

    # IoU does not depend on the scale of either axis, so matching needs an image's size only if its
    # two sides are in different units.
    with_truth, with_detections = occupied(scene.truth), occupied(scene.detections)
    unknown = np.isnan(sizes).any(axis=1)
    if needs_pixels and (stuck := unknown & with_truth & with_detections).any():
        raise InputError(
            f"{(truth if truth.relative else detections).name} has relative boxes, and the size of "
            f"image {images.ids[stuck.argmax()]!r} is not known. "
            "Give the pictures, or annotations with their sizes, with --images (images)."
        )
    sizes[unknown] = 1
    unscaled = (with_truth & truth.relative) | (with_detections & detections.relative)
    return replace(
        scene,
        truth=_scaled(scene.truth, sizes) if truth.relative else scene.truth,
        detections=_scaled(scene.detections, sizes) if detections.relative else scene.detections,
        sized=not (unknown & unscaled).any(),
    )


def _fill(sizes: Array, source: Images, positions: list[Any], threads: int) -> None:
    """Gives the source's sizes to those of its images that have none yet."""
    unknown = np.isnan(sizes.sum(axis=1)).tolist()
    wanted = [at for at, place in enumerate(positions) if place is not None and unknown[place]]
    if not wanted or not (source.pictures or len(source.sizes)):
        return
    if source.pictures:
        found = read_image_sizes([source.pictures[source.ids[at]] for at in wanted], threads)
    else:
        found = source.sizes[wanted]
    sizes[[positions[at] for at in wanted]] = np.where(found > 0, found, np.nan)


def _scaled(side: Side, sizes: Array) -> Side:
    """In pixels. An edge within the six decimals of a label file of a whole pixel is that pixel,
    which keeps an IoU that was exactly on a threshold there."""
    scale = sizes[:, [1, 0, 1, 0]].take(side.image.resolve(), axis=0)
    with np.errstate(invalid="ignore"):
        corners = to_corners(side.table.boxes, side.table.box_format) * scale
        whole = np.rint(corners)
        np.copyto(corners, whole, where=np.abs(corners - whole) < 1e-6 * scale)
    return side._replace(table=replace(side.table, boxes=corners, box_format="xyxy"))
