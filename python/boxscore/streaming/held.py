"""Copies of batches, which an Evaluator holds back and then matches together.

Setting a batch up costs as much as matching sixteen images, and a small one cannot use a second
thread. But a bad batch has to raise at once, so one is held only if it cannot fail: its numbers are
finite, its masks are sound, and it has the form of one that has been matched.
"""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

from boxscore import _core
from boxscore.engine.rules import Protocol
from boxscore.engine.tables import MARKERS, Dataset, Ids, Images, Ragged
from boxscore.formats import DETECTIONS, TRUTH, Reading
from boxscore.formats.arrays import tensor_reader
from boxscore.formats.memory import paired_ids
from boxscore.formats.per_image import ImageRows, read_dicts

# A dict with one of these is read in another way, and is not held since they are no such arrays.
_OTHER_KEYS = "instances", "class_names"


def can_hold(protocol: Protocol) -> bool:
    """False if a batch can be bad in ways that only matching shows."""
    # Rows that were dropped for their scores have proven nothing about their length.
    is_unproven = protocol.geometry.column == "coordinates" and protocol.min_score is not None
    may_refuse = protocol.parts or any(step.may_refuse for step in protocol.steps)
    return not (is_unproven or protocol.only_listed_classes or may_refuse)


class HeldBatches:
    """Batches of one form."""

    def __init__(self, images: _core.HeldImages, *, has_ids: bool) -> None:
        self._images, self._has_ids = images, has_ids
        self.is_full = images.is_full
        self.clear()

    @classmethod
    def like(
        cls, detections: Sequence[Any], truth: Sequence[Any], protocol: Protocol
    ) -> "HeldBatches | None":
        """None held yet, for the form of a batch that has been matched; if that can be held."""
        keys = "labels", protocol.geometry.array_key, "boxes", "scores", "area", *MARKERS
        images = _core.HeldImages((*dict.fromkeys(keys), *_OTHER_KEYS))
        if not 0 < len(truth) == len(detections):
            return None
        if not images.add(detections, truth, tensor_reader(), True):
            return None
        return cls(images, has_ids=bool(paired_ids(truth, detections)[0]))

    def clear(self) -> None:
        self._images.keep(0)
        self.labels: list[Any] = []
        """What a message calls each image: its id, or its place in its own batch."""
        self._ids: set[Any] = set()

    def add(self, detections: Sequence[Any], truth: Sequence[Any], seen: Container[Any]) -> bool:
        """False if the batch has to be matched now, as when an image comes again."""
        count = len(truth)
        if count != len(detections) or not self._images.add(
            detections, truth, tensor_reader(), False
        ):
            return False
        try:
            ids, their_ids = paired_ids(truth, detections)
            new = {id_ for id_ in ids or () if id_ not in self._ids and id_ not in seen}
            if ids != their_ids or len(new) != count * self._has_ids or bool(ids) != self._has_ids:
                return False
            self.labels += ids or range(count)
            self._ids |= new
            return True
        finally:
            self._images.keep(len(self.labels))

    def read(self, reading: Reading) -> tuple[Dataset, Dataset]:
        """The ground truth and the detections."""
        found, truth, sizes = self._images.columns()
        ids = list(self.labels if self._has_ids else range(len(self.labels)))
        images = Images(ids, sizes.reshape(-1, 2), ids_are_positions=not self._has_ids)

        def side(arrays: dict[str, Any], counts: list[int], *, is_truth: bool) -> Dataset:
            if "masks" in arrays:
                arrays["masks"] = Ragged.from_offsets(*arrays["masks"])
            name, layout = (
                TRUTH if is_truth else DETECTIONS,
                reading.memory_format(is_truth=is_truth),
            )
            whole = read_dicts([arrays], None, name, reading.iou_type, layout, is_truth=is_truth)
            origin = ImageRows(name, self.labels, counts)
            table = replace(whole.table, origin=origin, image=Ids.of_runs(ids, counts))
            return Dataset(table, images, ordered=False)

        return side(*truth, is_truth=True), side(*found, is_truth=False)
