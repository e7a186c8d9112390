"""The annotations of two COCO objects that an evaluation covers, as a scene."""

import operator
from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from boxscore.compat.base import sources
from boxscore.compat.base.views import is_overridden, is_untouched
from boxscore.compat.pycocotools.coco import COCO, METHODS
from boxscore.engine import checks
from boxscore.engine.rules import FREQUENCIES, Protocol
from boxscore.engine.scene import Scene, Side
from boxscore.engine.tables import Array, Ids, Record, Table, absent_from, look_up, positions_of
from boxscore.errors import InputError
from boxscore.formats import coco


class Scope(NamedTuple):
    truth: Any
    detections: Any
    image_ids: list[Any]
    class_ids: list[Any]
    by_class: bool


@dataclass(eq=False, repr=False)
class Chosen(coco.Records):
    """Annotations picked from an index, where a position in the list would mean nothing."""

    def locate(self, row: int) -> str:
        annotation = self.items[row]
        id_, image = annotation.get("id"), annotation.get("image_id")
        return f"{self.name}, annotation id {id_!r} of image {image!r}"


def _has_own_getters(owner: Any) -> bool:
    return not isinstance(owner, COCO) or is_overridden(owner, METHODS, "getAnnIds", "loadAnns")


def annotations_of(owner: Any, scope: Scope) -> list[Record]:
    """In the scope's images, and perhaps of other classes too."""
    if _has_own_getters(owner):
        classes = {"catIds": scope.class_ids} if scope.by_class else {}
        return list(owner.loadAnns(owner.getAnnIds(imgIds=scope.image_ids, **classes)))
    by_image, by_id = owner.imgToAnns, owner.anns
    found = [each for image in scope.image_ids for each in by_image.get(image, ())]
    indexed = [by_id.get(each.get("id"), each) for each in found]
    if all(map(operator.is_, found, indexed)):
        return found
    # An entry of `anns` that was replaced counts, but not another annotation with the same id.
    listed = {id(each) for annotations in by_image.values() for each in annotations}
    return [
        mine if id(other) in listed else other for mine, other in zip(found, indexed, strict=True)
    ]


def _columns(owner: Any, scope: Scope, iou_type: str, name: str) -> coco.Parsed:
    own_masks = iou_type in ("segm", "boundary") and is_overridden(owner, METHODS, "annToRLE")
    lazy = is_untouched(owner, "anns", "imgToAnns") and "annotations" not in vars(owner._source)
    source = owner._source if lazy and not own_masks and not _has_own_getters(owner) else None
    parsed = source.parsed(iou_type) if source else None
    if parsed is None:
        annotations = annotations_of(owner, scope)
        if own_masks:
            annotations = [{**each, "segmentation": owner.annToRLE(each)} for each in annotations]
        parsed = coco.parse_records(Chosen(name, "annotation", annotations), iou_type)
    elif isinstance(source, sources.FileSource):
        table = parsed.table
        if 4 * len(scope.image_ids) < len(table.image.values):
            table = table.take(source.rows_of(table, scope.image_ids))
            parsed = replace(parsed, table=replace(table, image=_without_unused(table.image)))
    checks.require_ids(parsed.table)
    return parsed


def _without_unused(ids: Ids) -> Ids:
    used = Ids.of_integers(ids.codes)
    return Ids(used.codes, [ids.values[code] for code in used.values])


def annotation_ids(parsed_ids: Array, table: Table) -> Array:
    """Each row's 'id'; results are numbered from 1."""
    rows = table.source_row(np.arange(len(table)))
    return np.asarray(parsed_ids[rows] if len(parsed_ids) else rows + 1)


def build_scene(scope: Scope, protocol: Protocol) -> tuple[Scene, list[Array]]:
    """The scene, and the annotation ids of its two tables as they were read."""
    if scope.truth is None or scope.detections is None:
        raise InputError("COCOeval needs both cocoGt and cocoDt before it can evaluate.")
    image_positions, class_positions = positions_of(scope.image_ids), positions_of(scope.class_ids)
    listed = getattr(scope.truth, "cats", {})
    sides, ids, notices = [], [], []
    for owner, name in ((scope.truth, "the ground truth"), (scope.detections, "the results")):
        parsed = _columns(owner, scope, protocol.iou_type, name)
        table = parsed.table
        strangers = [
            id_ for id_ in table.cls.values if id_ not in class_positions and id_ not in listed
        ]
        notices += checks.unlisted_classes(table, strangers, listed, name)
        notices += _unlisted_images(owner, table, scope, image_positions, name)
        side = Side.of(
            table,
            look_up(table.image.values, image_positions),
            look_up(table.cls.values, class_positions),
        )
        if not scope.by_class:
            # Ties then go by the order of params.catIds.
            side = side.take(np.argsort(side.cls.resolve(), kind="stable")).as_one_class()
        sides.append(side)
        ids.append(parsed.ids)
    first = next(iter(listed.values()), None)
    if isinstance(first, dict) and first.get("frequency") in tuple(FREQUENCIES):
        notices.append(checks.lvis_notice(sides[0].table.origin.name, protocol.name))

    scene = Scene(
        protocol,
        sides[0],
        sides[1],
        scope.image_ids,
        scope.class_ids if scope.by_class else [-1],
        notices=tuple(notices),
    )
    if any(
        len(side.table.masks.begin)
        for side in sides
        if protocol.iou_type in ("segm", "boundary") or not len(side.table.boxes)
    ):
        scene = replace(scene, image_sizes=sources.image_sizes(scope.truth, scope.image_ids))
    return scene, ids


def _unlisted_images(
    owner: Any, table: Table, scope: Scope, evaluated: Collection[Any], name: str
) -> list[checks.Notice]:
    """Only when all images are evaluated; an evaluation of some is meant to leave others out."""
    truth = scope.truth
    if not isinstance(truth, COCO) or _has_own_getters(owner):
        return []
    index = truth._image_index()
    known = index.positions if index else truth.imgs
    if len(evaluated) < len(known):
        return []
    if isinstance(table.origin, Chosen):
        strays = [
            each for id_, found in owner.imgToAnns.items() if id_ not in known for each in found
        ]
        table = coco.parse_records(Chosen(name, "annotation", strays)).table
        checks.require_ids(table)
    strangers = absent_from(evaluated, absent_from(known, table.image.values))
    return checks.unlisted_images(table, strangers, name)
