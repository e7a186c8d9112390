"""The annotations of two COCO objects that an evaluation covers, as a scene."""

import contextlib
import operator
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from boxscore import _core
from boxscore.compat.base.stores import Chosen, image_sizes, keys_of, rows_outside
from boxscore.compat.base.views import is_overridden
from boxscore.compat.pycocotools.coco import COCO
from boxscore.engine import checks
from boxscore.engine.pairing import build_scene
from boxscore.engine.pairing.classes import classes_by_id
from boxscore.engine.pairing.images import images_by_id
from boxscore.engine.rules import FREQUENCIES, NO_CAP, Protocol
from boxscore.engine.scene import Scene, prepare
from boxscore.engine.tables import Dataset, Ids, Images, Record, absent_from
from boxscore.errors import InputError
from boxscore.formats import coco
from boxscore.runtime import thread_count

NAMES = "the ground truth", "the results"


@dataclass(eq=False, repr=False)
class Indexed(coco.Records):
    """Annotations picked from an index, where a position in the list would mean nothing."""

    def locate(self, row: int) -> str:
        annotation = self.items[row]
        id_, image = annotation.get("id"), annotation.get("image_id")
        return f"{self.name}, annotation id {id_!r} of image {image!r}"


class Scope(NamedTuple):
    truth: Any
    detections: Any
    image_ids: list[Any]
    class_ids: list[Any]
    by_class: bool

    def prepared(self, scene: Scene) -> Scene:
        scene = prepare(scene, thread_count())
        return scene if self.by_class else replace(scene, class_ids=[-1])

    def select(self, protocol: Protocol) -> tuple[Scene, list[Chosen]]:
        """The scene before it is prepared, and the annotations behind each of its tables."""
        if self.truth is None or self.detections is None:
            raise InputError("COCOeval needs both cocoGt and cocoDt before it can evaluate.")
        if not self.by_class:
            protocol = replace(protocol, class_agnostic=True)
        listed, known = getattr(self.truth, "cats", {}), keys_of(getattr(self.truth, "imgs", ()))
        ids, wanted, sides, chosen = self.image_ids, set(self.class_ids), [], []
        # Other classes are left out at once, unless they use up places under a cap per image.
        narrow = 2 * len(wanted) < len(listed) and protocol.image_cap == NO_CAP
        unwanted = listed.keys() - wanted if narrow else ()
        for owner, name in zip((self.truth, self.detections), NAMES, strict=True):
            unlisted = []
            if len(ids) >= len(known):  # an evaluation of some images is meant to leave others out
                unlisted = absent_from(known, keys_of(getattr(owner, "imgToAnns", ())))
                unlisted = unlisted and absent_from(set(ids), unlisted)
            chosen.append(self._choose(owner, name, ids + unlisted, unwanted, protocol))
            table = chosen[-1].table
            checks.require_ids(table)
            strangers = absent_from(wanted, absent_from(listed, table.cls.values))
            notices = checks.unlisted_classes(table, strangers, listed, name)
            notices += checks.unlisted_images(table, unlisted, name)
            sides.append(Dataset(table, notices=notices))

        truth, detections = sides
        index = getattr(self.truth, "imgs", {})
        truth.images = Images(ids, records=lambda: [index.get(id_, {}) for id_ in ids])
        first = next(iter(listed.values()), None)
        if isinstance(first, dict) and first.get("frequency") in tuple(FREQUENCIES):
            truth.frequencies = {id_: each.get("frequency") for id_, each in listed.items()}
        images = images_by_id(truth, detections, ids)._replace(listed_at=range(len(ids)))
        if any(len(side.table.masks.begin) for side in sides):
            images = images._replace(sizes=image_sizes(self.truth, ids))
        classes = classes_by_id(truth, detections, self.class_ids)
        return build_scene(truth, detections, protocol, images, classes), chosen

    def _choose(
        self, owner: Any, name: str, images: list[Any], unwanted: Container[Any], protocol: Protocol
    ) -> Chosen:
        records = self._from_own_getters(owner)
        own_masks = has_masks(protocol) and (
            not isinstance(owner, COCO) or is_overridden(owner, "annToRLE")
        )
        if records is None:
            store = COCO._annotation_store(owner, images)
            if store and not own_masks:
                return store.choose(images, unwanted, protocol.iou_type)
            records = _from_indexes(owner, images, unwanted)
        shown = records
        if own_masks:
            scored = set(self.image_ids)  # the others are only read to be reported
            shown = [
                each | {"segmentation": as_rle(owner, each)} if each["image_id"] in scored else each
                for each in records
            ]
        return Chosen(
            coco.parse_records(Indexed(name, "annotation", shown), protocol.iou_type).table,
            lambda rows: [records[row] for row in rows.tolist()],
            lambda rows: [records[row].get("id") for row in rows.tolist()],
        )

    def _from_own_getters(self, owner: Any) -> list[Record] | None:
        """None if they only repeat the usual ones, which go by ids that may be faulty."""

        classes = {"catIds": self.class_ids} if self.by_class else {}

        def ask(get_ids: Callable[..., Any], load: Callable[..., Any]) -> list[Record]:
            return list(load(get_ids(imgIds=self.image_ids, **classes)))

        if getattr(owner, "_evaluated_by_get_anns", False) and is_overridden(owner, "getAnns"):
            return list(owner.getAnns(imgIds=self.image_ids, **classes))
        if not isinstance(owner, COCO):
            return ask(owner.getAnnIds, owner.loadAnns)
        if not is_overridden(owner, "getAnnIds", "loadAnns"):
            return None
        try:
            usual = ask(COCO.getAnnIds.__get__(owner), COCO.loadAnns.__get__(owner))
        except KeyError:  # annotations without ids
            with contextlib.suppress(KeyError):
                return ask(owner.getAnnIds, owner.loadAnns)
            return None
        own = ask(owner.getAnnIds, owner.loadAnns)
        is_patched = is_overridden(COCO(), "getAnnIds", "loadAnns")
        same = len(own) == len(usual) and all(map(operator.is_, own, usual))
        return None if same and not is_patched else own


def _from_indexes(owner: Any, image_ids: list[Any], unwanted: Container[Any]) -> list[Record]:
    by_image, by_id = owner.imgToAnns, owner.anns
    found = [each for image in image_ids for each in by_image.get(image, ())]
    if unwanted:
        kept = rows_outside(Ids(*_core.record_ids(found, "category_id")), unwanted)
        found = [found[at] for at in kept.tolist()]
    indexed = [by_id.get(each.get("id"), each) for each in found]
    if all(map(operator.is_, found, indexed)):
        return found
    # An entry of `anns` that was replaced counts, but not another annotation with the same id.
    listed = {id(each) for annotations in by_image.values() for each in annotations}
    return [
        mine if id(other) in listed else other for mine, other in zip(found, indexed, strict=True)
    ]


def has_masks(protocol: Protocol) -> bool:
    return protocol.geometry.record_key == "segmentation"


def as_rle(owner: Any, annotation: Record) -> Any:
    """A mask that cannot be converted stays as it is, for the core to judge."""
    try:
        return owner.annToRLE(annotation)
    except InputError:
        return annotation.get("segmentation")
