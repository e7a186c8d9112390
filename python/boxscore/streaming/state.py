"""What an Evaluator holds: the matches of the batches so far."""

from dataclasses import dataclass, replace

import numpy as np

from boxscore import _core
from boxscore.engine.matches import Matches, concatenate, over_class_cap
from boxscore.engine.rules import NO_CAP, Protocol
from boxscore.engine.scene import Scene, match
from boxscore.engine.tables import Dataset, in_order, look_up, positions_of
from boxscore.errors import InputError

# A loose batch costs a few kilobytes beyond its detections, so every so often they are joined.
_MOST_LOOSE_BATCHES = 64
# The rank of a detection that took no part in matching, but uses up a place under a class cap.
_BYSTANDER = _core.UNRANKED - 1


@dataclass(eq=False, repr=False)
class Tally:
    batches: tuple[Matches, ...] = ()
    as_pixels: tuple[Matches, ...] = ()
    """The same batches with VOC's +1, for as long as the ground truth might be relative."""
    has_ids: bool = False
    in_pixels: bool = False

    @classmethod
    def of_batch(cls, scene: Scene, truth: Dataset, threads: int) -> "Tally":
        if not scene.image_ids:
            return cls()
        has_ids = not (truth.images and truth.images.ids_are_positions)
        tally = cls((_match(scene, threads),), has_ids=has_ids)
        if scene.protocol.pixel_inclusive is None and truth.table.box_format == "xyxy":
            tally.in_pixels = scene.pixel_inclusive
            if not tally.in_pixels:  # a later batch may yet show that all corners are pixels
                tally.as_pixels = (_match(replace(scene, pixel_inclusive=True), threads),)
        return tally

    def add(self, other: "Tally") -> None:
        """If this raises, nothing was added."""
        if not other.batches:
            return
        if self.batches and self.has_ids != other.has_ids:
            raise InputError("some batches have an 'image_id' and others do not. Give it in all.")
        in_pixels = self.in_pixels or other.in_pixels
        mine, theirs = ((in_pixels and each.as_pixels) or each.batches for each in (self, other))
        as_pixels = () if in_pixels else self.as_pixels + other.as_pixels
        self.batches, self.as_pixels = _compacted(mine + theirs), _compacted(as_pixels)
        self.has_ids, self.in_pixels = other.has_ids, in_pixels

    def joined(self) -> "Tally":
        """A copy that takes the least room."""
        batches, as_pixels = (
            each and (concatenate(each, 1, compact=True),)
            for each in (self.batches, self.as_pixels)
        )
        return replace(self, batches=batches, as_pixels=as_pixels)

    def finish(self, protocol: Protocol, threads: int) -> Matches:
        """All batches as one, with images in order of id and each counted once."""
        if not self.batches:
            return Matches.empty(protocol)
        matches = concatenate(self.batches, threads)
        arrived = matches.image_ids
        if len({isinstance(id_, str) for id_ in matches.class_ids}) > 1:
            raise InputError("some batches label classes by name and others by number.")
        first_arrival = {id_: at for at, id_ in reversed(list(enumerate(arrived)))}
        if not self.has_ids:
            matches = replace(matches, image_ids=list(range(len(arrived))))
        elif (ids := in_order(first_arrival)) != arrived:
            places = look_up(range(len(arrived)), positions_of(first_arrival[id_] for id_ in ids))
            matches = matches.with_images(ids, places)
        return matches if protocol.class_cap == NO_CAP else _capped(matches, protocol)


def _match(scene: Scene, threads: int) -> Matches:
    protocol = scene.protocol
    if protocol.class_cap == NO_CAP:
        return match(scene, threads)
    # Both caps wait for the end. They drop the lowest scores, which changes no other match.
    matches = match(replace(scene, protocol=replace(protocol, image_cap=NO_CAP)), threads)
    is_listed = matches.detections.cls.resolve() >= 0
    matches.ranks[(matches.ranks == _core.UNRANKED) & is_listed] = _BYSTANDER
    return matches


def _capped(matches: Matches, protocol: Protocol) -> Matches:
    images, classes = matches.detections.image.resolve(), matches.detections.cls.resolve()
    classes[images < 0] = -1  # the repeats of an image
    over = over_class_cap(classes, matches.scores, images, protocol.class_cap)
    over |= over_class_cap(np.where(over, -1, images), matches.scores, None, protocol.image_cap)
    matches.ranks[over | (matches.ranks == _BYSTANDER)] = _core.UNRANKED
    return matches


def _compacted(batches: tuple[Matches, ...]) -> tuple[Matches, ...]:
    """Joins the small batches at the end. A large one waits until they are twice its size."""
    if len(batches) < _MOST_LOOSE_BATCHES:
        return batches
    start = len(batches) - _MOST_LOOSE_BATCHES // 2
    rows = sum(len(each.ranks) + 1 for each in batches[start:])
    while start > 0 and 2 * len(batches[start - 1].ranks) < rows:
        start -= 1
        rows += len(batches[start].ranks) + 1
    return (*batches[:start], concatenate(batches[start:], 1, compact=True))
