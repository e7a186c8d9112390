"""Holds back batches of a few images, to be matched together.

A batch costs as much to set up as eight images do to match. But `update` has to raise for a bad
batch at once, so a batch is held only if it cannot fail: its numbers are finite, and it has the
same form as one that has been matched.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

from boxscore import _core
from boxscore.engine.rules import Protocol
from boxscore.engine.tables import MARKERS
from boxscore.formats import DETECTIONS, TRUTH
from boxscore.formats.per_image import image_ids_of, tensor_reader

_SMALL_BATCH, _MOST_IMAGES, _MOST_ROWS = 8, 64, 4000


class Batch(NamedTuple):
    detections: Sequence[Any]
    truth: Sequence[Any]
    form: object = None
    """The keys, types and shapes of its dicts; None if it cannot be held."""
    rows: int = 0


class Backlog:
    def __init__(self, protocol: Protocol) -> None:
        geometry = protocol.geometry.array_key
        self._keys = "labels", geometry, *{"boxes", "scores", "area", *MARKERS} - {geometry}
        # Masks and LVIS's lists can be broken in ways that only reading them shows. And poses that
        # were dropped for their scores have proven nothing about their length.
        dropped_poses = geometry == "keypoints" and protocol.min_score is not None
        self._usable = not (
            geometry == "masks" or protocol.only_listed_classes or dropped_poses or protocol.parts
        )
        self.proven_form: object = None
        self.clear()

    def clear(self) -> None:
        self.batches: list[Batch] = []
        self._images = self._rows = 0

    def copy_of(self, detections: Sequence[Any], truth: Sequence[Any]) -> Batch:
        """Safe from the caller's later edits, if it is a batch that could be held."""
        if not self._usable or not len(detections) == len(truth) <= _SMALL_BATCH:
            return Batch(detections, truth)
        reader = tensor_reader()
        found = _core.copy_arrays(detections, self._keys, *reader)
        objects = found and _core.copy_arrays(truth, self._keys, *reader)
        if not found or not objects:
            return Batch(detections, truth)
        ids, their_ids = image_ids_of(truth, TRUTH), image_ids_of(detections, DETECTIONS)
        if ids and their_ids and ids != their_ids:
            return Batch(detections, truth)
        ids = ids or their_ids
        for at, id_ in enumerate(ids or ()):
            objects[0][at]["image_id"] = id_
        return Batch(found[0], objects[0], (found[1], objects[1], not ids), found[2] + objects[2])

    def hold(self, batch: Batch) -> bool:
        """False if the batch has to be matched now."""
        if batch.form is None or batch.form != self.proven_form:
            return False
        self.batches.append(batch)
        self._images += len(batch.truth)
        self._rows += batch.rows
        return True

    def is_full(self) -> bool:
        return self._images >= _MOST_IMAGES or self._rows >= _MOST_ROWS

    def joined(self) -> Batch:
        detections = [each for batch in self.batches for each in batch.detections]
        return Batch(detections, [each for batch in self.batches for each in batch.truth])
