"""Entries of evalImgs that wait to be read.

torchvision and DETR collect every entry of every batch, only to hand them back to accumulate().
Building a quarter of a million dicts of arrays would take most of their time, so an entry stays
empty until someone looks inside, and accumulate() goes straight to the matches of unread ones.
"""

import itertools
import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.compat.base.views import UNREAD, LazyDict
from boxscore.compat.pycocotools.params import no_match_mark
from boxscore.engine.matches import Matches, concatenate
from boxscore.engine.scene import Scene
from boxscore.engine.tables import Array, Places, Record
from boxscore.runtime import collector_paused, once, thread_count


@dataclass(eq=False, repr=False)
class Matched:
    """What the engine found in one evaluation, addressed by place in evalImgs."""

    params: Any
    scene: Scene
    matches: Matches
    annotation_ids: Callable[[], list[list[Any]]]
    """Of each row of the ground truth, and of the detections."""

    def class_ids(self) -> list[Any]:
        return list(self.params.catIds) if self.params.useCats else [-1]

    def records(self) -> list[Record | None]:
        scene = self.scene
        images, ranges = len(scene.image_ids), len(scene.protocol.size_ranges)
        places = np.add.outer(self.first_places, np.arange(ranges) * images)
        size = len(scene.class_ids) * ranges * images
        return _core.unread_records(partial(CellRecord, UNREAD), self, places, size)

    @once
    def full_records(self) -> list[Record | None]:
        """What each entry is filled from."""
        params, (truth_ids, detection_ids) = self.params, self.annotation_ids()
        cells = list(params.imgIds), self.class_ids(), list(params.areaRng), params.maxDets[-1]
        with collector_paused():
            return _core.scene_records(
                self.scene, truth_ids, detection_ids, *cells, no_match_mark(params)
            )

    @once
    def first_places(self) -> Array:
        """Where each occupied cell's entry for the first size range is."""
        block = len(self.scene.protocol.size_ranges) * len(self.scene.image_ids)
        places = []
        for side in (self.scene.truth, self.scene.detections):
            image, category = side.image.resolve(), side.cls.resolve().astype(np.int64)
            places.append((category * block + image)[(image >= 0) & (category >= 0)])
        found = np.sort(np.concatenate(places))
        return found[np.diff(found, prepend=-1) > 0]

    def cells_by_image(self) -> Array:
        images = len(self.scene.image_ids)
        return np.bincount(self.first_places % images, minlength=images)


class CellRecord(LazyDict):
    """Filled from its place in an evaluation."""

    __slots__ = ("place",)
    owner: Matched | None
    place: int

    def _items_from(self, owner: Matched) -> Record:
        return owner.full_records[self.place] or {}


def unread_matches(records: Sequence[Any], shape: tuple[int, int, int]) -> Matches | None:
    """The matches behind evalImgs of classes x size ranges x images, with image ids left to set.

    None unless each image's entries are all those of one image of one evaluation, and unread.
    """
    is_present = bytes(map(operator.is_not, records, itertools.repeat(None)))
    present = np.flatnonzero(np.frombuffer(is_present, bool))
    found = list(itertools.compress(records, is_present))
    if set(map(type, found)) != {CellRecord}:
        return None
    each_owner = [getattr(record, "owner", None) for record in found]
    numbers = Places(dict.fromkeys(each_owner))
    if None in numbers:
        return None
    evaluations, owners = list(numbers), numbers.of(each_owner)
    first = evaluations[0].scene
    settings = {(each.scene.protocol, tuple(each.scene.class_ids)) for each in evaluations}
    if len(settings) > 1 or (len(first.class_ids), len(first.protocol.size_ranges)) != shape[:2]:
        return None

    # Number the images of all the evaluations in a row, as concatenate() does.
    sizes = np.array([len(each.scene.image_ids) for each in evaluations])
    lane, image = np.divmod(present, shape[2])
    source_lane, source = np.divmod([record.place for record in found], sizes[owners])
    source += (np.cumsum(sizes) - sizes)[owners]
    places = np.full(sizes.sum(), -1, np.int32)
    places[source] = image
    occupied = np.concatenate([each.cells_by_image() for each in evaluations]) * shape[1]
    taken = np.flatnonzero(places >= 0)
    if not (
        (lane == source_lane).all()
        and (places[source] == image).all()
        and (np.bincount(image, minlength=shape[2])[places[taken]] == occupied[taken]).all()
        and len(present) == occupied[taken].sum()
    ):
        return None
    joined = concatenate([each.matches for each in evaluations], thread_count())
    return joined.with_classes(first.class_ids).with_images([], places)
