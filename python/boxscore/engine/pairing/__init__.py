"""Lines two inputs up: which image is which, which class is which, and in what units."""

import itertools
import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.engine import checks
from boxscore.engine.pairing.class_map import ClassMap
from boxscore.engine.pairing.classes import (
    ClassPairing,
    UnpairedClassesError,
    classes_by_id,
    pair_classes,
)
from boxscore.engine.pairing.images import ImagePairing, pair_images
from boxscore.engine.rules import Protocol
from boxscore.engine.scene import ImageFields, Scene, Side
from boxscore.engine.tables import (
    Dataset,
    Ids,
    Places,
    Ragged,
    Table,
    in_order,
    to_corners,
    within_unit_square,
)
from boxscore.errors import InputError
from boxscore.geometries.keypoints import KEYPOINTS
from boxscore.geometries.segm import SEGM
from boxscore.runtime import PathLike

_PADDING = -1
_FEDERATION_KEYS = ("neg_category_ids", "not_exhaustive_category_ids")


def pair(
    truth: Dataset,
    detections: Dataset,
    protocol: Protocol,
    class_names: Mapping[Any, str],
    threads: int,
    image_source: PathLike | None = None,
    *,
    class_map: ClassMap | None = None,
    image_ids: str | None = None,
) -> Scene:
    """`class_map` may be given as the user did, or as `read_class_map` returned it."""
    if truth.sigmas and protocol.parameters is KEYPOINTS.parameters:  # so none were chosen
        protocol = replace(protocol, parameters=truth.sigmas)
    is_relative = truth.relative or detections.relative
    # A folder may be meant for a report's pictures.
    if image_source is not None and not is_relative and not os.path.isdir(image_source):
        if not os.path.exists(image_source):
            raise InputError(f"images (--images): there is no folder {image_source}")
        raise InputError(
            "images (--images) gives sizes for relative boxes, but both inputs are in pixels, "
            f"and {image_source} is no folder of pictures for a report. Leave it out, or mark "
            "relative boxes as in detection_box_format='relative-xyxy' (--detection-box-format)."
        )
    if not truth.ordered and _PADDING in truth.table.cls.values:
        truth = replace(truth, table=_without_padding(truth.table))
    images = pair_images(truth, detections, image_ids)
    # Bare results that name their images by stem are a YOLO model's, whatever the truth is.
    varies = not detections.images and (truth.classes_are_indexes or images.renamed is not None)
    try:
        options = pair_classes(truth, detections, class_names, class_map, numbering_varies=varies)
    except UnpairedClassesError:
        if not protocol.class_agnostic or class_map is not None:
            raise
        labels = {*truth.table.cls.values, *detections.table.cls.values}
        options = [classes_by_id(truth, detections, in_order(labels))]

    def scene_with(classes: ClassPairing) -> Scene:
        scene = build_scene(truth, detections, protocol, images, classes)
        if is_relative:
            from boxscore.engine.pairing.sizes import in_same_units

            return in_same_units(scene, truth, detections, images, image_source, threads)
        scene.sized = not looks_relative(truth.table)
        return scene

    scene = scene_with(options[0])
    if len(options) > 1 and (best := _best_fitting(scene, options)):
        scene = scene_with(options[best])
    scene.picture_folder = None if image_source is None else os.path.abspath(image_source)
    if truth.geometries or detections.geometries:
        shared = set(_geometries_of(truth)).intersection(_geometries_of(detections))
        if "obb" in shared:  # four corners are a polygon too, but were not meant as a mask
            shared.discard("segm")
        scene.other_geometries = tuple(sorted(shared - {protocol.iou_type}))
    return scene


def _without_padding(table: Table) -> Table:
    """Less the rows that only fill a batch's arrays: those with a label of -1 and an empty box."""
    if not len(table.boxes):
        return table
    rows = table.cls.rows_with([_PADDING])
    corners = to_corners(table.boxes[rows], table.box_format)
    blank = rows[(corners[:, 2:] <= corners[:, :2]).all(axis=1)]
    kept = table.take(np.delete(np.arange(len(table)), blank))
    used = Ids.of_integers(kept.cls.codes)
    return replace(kept, cls=Ids(used.codes, [table.cls.values[at] for at in used.values]))


def _best_fitting(scene: Scene, options: Sequence[ClassPairing]) -> int:
    """The pairing under which most overlapping boxes agree, or the first if they cannot tell."""
    from boxscore.engine.misread.classes import best_numbering

    labels = scene.detections.table.cls.values
    numberings = []
    for each in options:
        places = zip(labels, each.detection_lookup.tolist(), strict=True)
        numberings.append({label: each.ids[at] for label, at in places if at >= 0})
    # Two choices of names often pair the classes alike.
    distinct = [each for at, each in enumerate(numberings) if each not in numberings[:at]]
    best = best_numbering(scene, distinct) if len(distinct) > 1 else None
    return numberings.index(distinct[best or 0])


def _geometries_of(side: Dataset) -> Sequence[str]:
    """As it declares them, or going by its first record."""
    if side.geometries or not len(side.table):
        return side.geometries
    record = side.table.origin.record(0)
    keys = record if isinstance(record, Mapping) else ()
    return ["bbox", *(each.name for each in (SEGM, KEYPOINTS) if each.record_key in keys)]


def build_scene(
    truth: Dataset,
    detections: Dataset,
    protocol: Protocol,
    images: ImagePairing,
    classes: ClassPairing,
) -> Scene:
    inclusive = protocol.pixel_inclusive
    if inclusive is None:
        inclusive = gives_pixel_corners(truth)
    notices = [*truth.notices, *detections.notices, *images.notices, *classes.notices]
    if truth.frequencies and not protocol.only_listed_classes:
        notices.append(checks.lvis_notice(truth.name, protocol.name))
    scene = Scene(
        protocol,
        Side.of(truth.table, images.truth_lookup, classes.truth_lookup),
        Side.of(detections.table, images.detection_lookup, classes.detection_lookup),
        images.ids,
        classes.ids,
        image_sizes=images.sizes,
        pixel_inclusive=inclusive,
        rows_are_ordered=detections.ordered,
        class_names=classes.names,
        frequencies=truth.frequencies,
        image_fields=ImageFields(truth.images.records if truth.images else tuple, images.listed_at),
        pictures=truth.images.pictures if truth.images else {},
        notices=tuple(notices),
    )
    if protocol.only_listed_classes:
        absent, partly_labelled = _federation(scene)
        scene = replace(scene, absent_classes=absent, partly_labelled_classes=partly_labelled)
    return scene


def looks_relative(table: Table) -> bool:
    """Whether the objects are measured in fractions of their images, and so have no size."""
    numbers = table.boxes.ravel() if len(table.boxes) else table.coordinates.values
    if not len(numbers) or len(table.masks.begin):
        return False
    # A box may reach a little past its image. The first number usually settles it.
    return bool(abs(numbers[0]) < 1.5 and np.abs(numbers).max() < 1.5)


def gives_pixel_corners(truth: Dataset) -> bool:
    table = truth.table
    return table.box_format == "xyxy" and not truth.relative and not within_unit_square(table.boxes)


def _federation(scene: Scene) -> list[Ragged]:
    """For each image, the classes known to be absent and those only partly labelled."""
    positions, name = Places(scene.class_ids), scene.truth.table.origin.name
    columns = []
    for key in _FEDERATION_KEYS:
        lists = scene.image_fields.column(key)
        for id_, found in zip(scene.image_ids, lists, strict=True):
            if not hasattr(found, "__iter__"):
                raise InputError(
                    f"{name}, image {id_!r}: the LVIS protocol needs a list '{key}'. "
                    "For a data set labelled in full, use protocol='coco'."
                )
        plain = [each.tolist() if hasattr(each, "tolist") else list(each) for each in lists]
        places = positions.of(itertools.chain.from_iterable(plain))
        kept = np.append(0, np.cumsum(places >= 0))
        ends = np.cumsum([0, *map(len, plain)])
        columns.append(Ragged.from_offsets(places[places >= 0], kept[ends]))
    return columns
