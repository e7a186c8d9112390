"""What an Evaluator holds: the matches of the batches so far."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.engine import misread
from boxscore.engine.checks import Notice, merge_notices
from boxscore.engine.matches import Matches, concatenate, over_class_cap
from boxscore.engine.pairing import looks_relative
from boxscore.engine.rules import NO_CAP, Protocol
from boxscore.engine.scene import Scene, match, prepare
from boxscore.engine.tables import Dataset, Places, in_order
from boxscore.errors import InputError
from boxscore.formats import repeats

# A loose batch costs a few kilobytes beyond its detections, so every so often they are joined.
_MOST_LOOSE_BATCHES, _MOST_LOOSE_SAMPLES = 512, 16
# The rank of a detection that took no part in matching, but uses up a place under a class cap.
_BYSTANDER = _core.UNRANKED - 1


@dataclass(eq=False, repr=False)
class Tally:
    protocol: Protocol
    batches: tuple[Matches, ...] = ()
    as_pixels: tuple[Matches, ...] = ()
    """The same batches with VOC's +1, for as long as the ground truth might be relative."""
    has_ids: bool = False
    in_pixels: bool = False
    """Whether some corners have shown that VOC's +1 applies."""
    has_sizes: bool = True
    """Whether some object's box is too large to be relative."""
    lacks_sizes: bool = False
    """Whether some image with relative boxes did not state its size."""
    fingerprints: dict[Any, bytes] = field(default_factory=dict)
    """By image id, to tell a repeat from a mistake."""
    samples: tuple[misread.Sample, ...] = ()
    notices: tuple[Notice, ...] = ()

    @classmethod
    def of_batch(cls, paired: Scene, truth: Dataset, threads: int) -> "Tally":
        scene, table = prepare(paired, threads), paired.truth.table
        if not scene.image_ids:
            return cls(scene.protocol)
        tally = cls(paired.protocol, (_match(scene, threads),))
        tally.has_ids = not (truth.images and truth.images.ids_are_positions)
        tally.has_sizes = bool(len(table)) and not looks_relative(table)
        tally.lacks_sizes = not scene.sized and (truth.relative or not looks_relative(table))
        if tally.has_ids:
            tally.fingerprints = _fingerprints(paired)
        is_open = scene.protocol.pixel_inclusive is None and not truth.relative
        if is_open and truth.table.box_format == "xyxy":
            tally.in_pixels = scene.pixel_inclusive
            if not tally.in_pixels:  # a later batch may yet show that all corners are pixels
                tally.as_pixels = (_match(replace(scene, pixel_inclusive=True), threads),)
        return tally

    def add(self, other: "Tally", *, is_shard: bool = False) -> None:
        """If this raises, nothing was added. A shard is all that another evaluator has seen."""
        if not other.batches:
            return
        if not self.batches:
            vars(self).update(vars(other), fingerprints=dict(other.fingerprints))
            return
        if self.has_ids != other.has_ids:
            raise InputError("some batches have an 'image_id' and others do not. Give it in all.")
        if self.protocol is not other.protocol and self.protocol != other.protocol:
            raise InputError(
                "some batches have LVIS's 'neg_category_ids' and others do not. "
                "Give it in all, or name a protocol."
            )
        new = other.fingerprints
        if not self.fingerprints.keys().isdisjoint(new.keys()):
            self.notices += other._judge_repeats(self.fingerprints, is_shard=is_shard)
            new = {id_: each for id_, each in new.items() if id_ not in self.fingerprints}
        in_pixels = self.in_pixels or other.in_pixels
        mine, theirs = ((in_pixels and each.as_pixels) or each.batches for each in (self, other))
        as_pixels = () if in_pixels else self.as_pixels + other.as_pixels
        self.batches, self.as_pixels = _compacted(mine + theirs), _compacted(as_pixels)
        self.in_pixels = in_pixels
        self.has_sizes |= other.has_sizes
        self.lacks_sizes |= other.lacks_sizes
        self.fingerprints.update(new)
        self.notices += other.notices
        self.samples += other.samples
        if len(self.samples) >= _MOST_LOOSE_SAMPLES:
            self.samples = (misread.merge(self.samples),)

    def _judge_repeats(self, seen: Mapping[Any, bytes], *, is_shard: bool) -> tuple[Notice, ...]:
        """An image counts once. Its geometry is gone, so no detections can be added to it."""
        ids = [id_ for id_ in self.fingerprints if id_ in seen]
        first, again = (
            np.frombuffer(b"".join(prints[id_] for id_ in ids)).reshape(len(ids), -1)
            for prints in (seen, self.fingerprints)
        )
        for at in np.flatnonzero(~repeats.same_truth(first, again)):
            repeats.refuse_other_truth(ids[at])
        differing = np.flatnonzero(~repeats.same_detections(first, again))
        if not len(differing):
            return ()
        claim = f"image_id {ids[differing[0]]!r} comes again with other detections"
        # A sampler pads a rank with a few images of another, whose model may differ a little.
        images = len(self.fingerprints)
        if is_shard and len(differing) <= max(images > 1, images // 10):
            return (
                Notice("repeat", len(differing), f"{claim}, on another rank. The first count."),
            )
        raise InputError(
            f"{claim}. Give all the dicts of one image, such as its tiles, in one update(). "
            "Between epochs, call reset()."
        )

    def to_plain(self) -> dict[str, Any]:
        """A copy that takes the least room, for boxscore.stored."""
        batches, as_pixels = (
            each and (concatenate(each, 1, compact=True),)
            for each in (self.batches, self.as_pixels)
        )
        return vars(self) | {
            "batches": batches,
            "as_pixels": as_pixels,
            "fingerprints": list(self.fingerprints.items()),
            "samples": misread.merge(self.samples).to_plain(),
        }

    @classmethod
    def from_plain(cls, plain: Mapping[str, Any]) -> "Tally":
        tally = cls(**plain)
        tally.fingerprints = dict(plain.get("fingerprints", ()))
        tally.samples = (misread.Sample.from_plain(plain.get("samples", ())),)
        return tally

    def finish(self, threads: int) -> Matches:
        """All batches as one, with images in order of id and each counted once."""
        protocol = self.protocol
        if not self.batches:
            return Matches.empty(protocol)
        matches = concatenate(self.batches, threads)
        matches.notices = merge_notices((*matches.notices, *self.notices))
        arrived = matches.image_ids
        if len({isinstance(id_, str) for id_ in matches.class_ids}) > 1:
            raise InputError("some batches label classes by name and others by number.")
        first_arrival = {id_: at for at, id_ in reversed(list(enumerate(arrived)))}
        if not self.has_ids:
            matches = replace(matches, image_ids=list(range(len(arrived))))
        elif (ids := in_order(first_arrival)) != arrived:
            places = Places(first_arrival[id_] for id_ in ids).of(range(len(arrived)))
            matches = matches.with_images(ids, places)
        return matches if protocol.class_cap == NO_CAP else _capped(matches, protocol)


def _fingerprints(scene: Scene) -> dict[Any, bytes]:
    truth, detections, images = scene.truth, scene.detections, len(scene.image_ids)
    prints = repeats.fingerprints(truth.table, truth.image.lookup, images, is_truth=True)
    prints += repeats.fingerprints(
        detections.table, detections.image.lookup, images, is_truth=False
    )
    rows = prints.view(f"V{prints[0].nbytes}").ravel().tolist()
    return dict(zip(scene.image_ids, rows, strict=True))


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
