"""Evaluation batch by batch, for training loops."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from boxscore import _core, stored
from boxscore.arguments import choice
from boxscore.engine import checks
from boxscore.engine.pairing import pair
from boxscore.engine.rules import FREQUENCIES, NO_CAP, Protocol
from boxscore.engine.scene import prepare
from boxscore.engine.tables import BOX_FORMATS, MARKERS
from boxscore.errors import InputError
from boxscore.formats import ClassNames, Reading
from boxscore.formats.memory import paired_ids, read_batch
from boxscore.formats.per_image import tensor_reader
from boxscore.formats.yolo import read_names
from boxscore.protocols import get_protocol
from boxscore.result import Result
from boxscore.runtime import thread_count
from boxscore.streaming.state import Tally

_SMALL_BATCH, _MOST_HELD_BATCHES = 8, 64

# One lock for all evaluators, so that none has to be pickled and a merge cannot deadlock.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )

Batch = tuple[Sequence[Any], Sequence[Any]]
"""The detections and the ground truth."""


class Evaluator:
    """Matches batches as they come, and then keeps none of their geometry.

    The keywords are those of `evaluate`. `class_frequencies` maps each class to "r", "c" or "f",
    for LVIS's APr, APc and APf. Threads may share an evaluator.
    """

    __module__ = "boxscore"

    def __init__(
        self,
        protocol: str | Protocol = "coco",
        *,
        iou_type: str | None = None,
        iou_thresholds: float | Iterable[float] | None = None,
        max_detections: int | Iterable[int] | None = None,
        sigmas: Iterable[float] | None = None,
        box_format: str | None = None,
        pixel_inclusive: bool | None = None,
        class_names: ClassNames | None = None,
        min_score: float | None = None,
        nms_iou: float | None = None,
        threads: int | None = None,
        truth_box_format: str | None = None,
        class_frequencies: Mapping[Any, str] | None = None,
    ) -> None:
        rules = get_protocol(
            protocol,
            iou_type=iou_type,
            iou_thresholds=iou_thresholds,
            max_detections=max_detections,
            sigmas=sigmas,
            pixel_inclusive=pixel_inclusive,
            min_score=min_score,
            nms_iou=nms_iou,
        )
        if rules.class_cap < NO_CAP and (rules.parts or rules.class_agnostic):
            raise InputError("with parts or class_agnostic, a class_cap needs boxscore.evaluate.")
        box_format = choice("box_format", box_format or "xyxy", BOX_FORMATS)
        frequencies = read_names(class_frequencies or {})
        self._protocol = rules
        self._options: dict[str, Any] = {
            "box_format": box_format,
            "truth_box_format": choice(
                "truth_box_format", truth_box_format or box_format, BOX_FORMATS
            ),
            "class_names": {} if class_names is None else read_names(class_names),
            "class_frequencies": {
                id_: choice("a frequency", each, FREQUENCIES) for id_, each in frequencies.items()
            },
        }
        self._threads = None if threads is None else thread_count(threads)
        self.reset()

    def reset(self) -> None:
        protocol, options = self._protocol, self._options
        self._reading = Reading(
            protocol.iou_type,
            thread_count(self._threads),
            options["box_format"],
            options["truth_box_format"],
        )
        # Masks, LVIS's lists and what steps read can be broken in ways that only matching shows.
        # And rows that were dropped for their scores have proven nothing about their length.
        column, key = protocol.geometry.column, protocol.geometry.array_key
        self._may_hold = not (
            protocol.steps or protocol.parts or protocol.only_listed_classes
        ) and (column == "boxes" or (column == "coordinates" and protocol.min_score is None))
        self._held_keys = "labels", *{key, "boxes", "scores", "area", *MARKERS}
        with _LOCK:
            self._tally, self._proven_form = Tally(), None
            self._held: list[Batch] = []

    def update(self, detections: Sequence[Any], truth: Sequence[Any]) -> None:
        """Adds a batch: one dict per image on each side. If this raises, nothing was added."""
        for name, items in (("detections", detections), ("truth", truth)):
            if not isinstance(items, list | tuple | Sequence) or isinstance(items, str):
                kind = type(items).__name__
                raise InputError(f"{name} must be a list with one dict per image, not {kind}")
        # Setting a batch up costs as much as matching eight images, so small ones are held back
        # and matched together. A bad one has to raise at once. So a batch is held only if it
        # cannot fail: its numbers are finite, and it has the form of one that has been matched.
        batch, form = self._copy_if_small(detections, truth)
        with _LOCK:
            if form and form == self._proven_form:
                self._held.append(batch)
                if len(self._held) >= _MOST_HELD_BATCHES:
                    self._caught_up()
                return
        tally = self._match(batch)
        with _LOCK:
            self._caught_up().add(tally)
            self._proven_form = form or self._proven_form

    def _copy_if_small(self, detections: Sequence[Any], truth: Sequence[Any]) -> tuple[Batch, Any]:
        """The batch and its form, which is None if it cannot be held."""
        count, torch = len(truth), tensor_reader()
        if self._may_hold and 0 < count == len(detections) <= _SMALL_BATCH:
            ids, their_ids = paired_ids(truth, detections)
            found = [
                _core.copy_image(each, self._held_keys, torch) for each in (*detections, *truth)
            ]
            if ids == their_ids and None not in found:
                copies, forms = zip(*found, strict=True)
                for copy, id_ in zip(copies, ids * 2, strict=True) if ids else ():
                    copy["image_id"] = id_
                if len({*forms[:count]}) == len({*forms[count:]}) == 1:
                    return (copies[:count], copies[count:]), (forms[0], forms[-1], not ids)
        return (detections, truth), None

    def _caught_up(self) -> Tally:
        """The tally, once it has taken in the batches that were held back. Needs the lock."""
        if held := self._held:
            detections, truth = ([each for batch in held for each in batch[at]] for at in (0, 1))
            tally = self._match((detections, truth))
            # A warning must tell an image's place in its own batch.
            for each in map(self._match, held) if tally.batches[0].notices else [tally]:
                self._tally.add(each)
            self._held = []
        return self._tally

    def _match(self, batch: Batch) -> Tally:
        threads, names = self._reading.threads, self._options["class_names"]
        truth, detections = read_batch(batch[1], batch[0], self._reading)
        scene = prepare(pair(truth, detections, self._protocol, names, threads), threads)
        return Tally.of_batch(scene, truth, threads)

    def merge(self, other: "Evaluator") -> "Evaluator":
        """Adds the other's images after these, and returns this evaluator."""
        if not isinstance(other, Evaluator):
            raise InputError(f"can only merge an Evaluator, not {type(other).__name__}")
        mine, theirs = (each._settings() for each in (self, other))
        if differing := [name for name in mine if mine[name] != theirs[name]]:
            names = "protocol" if "name" in differing else ", ".join(differing)
            raise InputError(f"cannot merge evaluators with different settings: {names}")
        with _LOCK:
            self._caught_up().add(other._caught_up())
        return self

    def _settings(self) -> dict[str, Any]:
        return {**stored.to_plain(self._protocol), **self._options}

    def compute(self) -> Result:
        """The result so far, equal to that of `evaluate` on all the batches together."""
        protocol, options, threads = self._protocol, self._options, thread_count(self._threads)
        with _LOCK:
            tally = replace(self._caught_up())
        matches = tally.finish(protocol, threads)
        checks.announce(matches.notices)
        names, frequencies = options["class_names"], options["class_frequencies"]
        inclusive = protocol.pixel_inclusive or tally.in_pixels
        return Result(protocol, matches, threads, names, frequencies, inclusive)

    def __getstate__(self) -> dict[str, Any]:
        with _LOCK:
            tally = self._caught_up().joined()
        return stored.pack(
            protocol=self._protocol, options=self._options, threads=self._threads, tally=vars(tally)
        )

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        saved = stored.unpack(state)
        self._protocol, self._options = saved["protocol"], saved["options"]
        self._threads = saved["threads"]
        self.reset()
        self._tally = Tally(**saved["tally"])
