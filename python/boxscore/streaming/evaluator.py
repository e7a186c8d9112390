"""Evaluation batch by batch, for training loops."""

import os
import threading
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from boxscore import stored
from boxscore.arguments import choice
from boxscore.engine import checks, coverage, misread
from boxscore.engine.pairing import pair
from boxscore.engine.pairing.class_map import ClassMap, read_class_map
from boxscore.engine.rules import FREQUENCIES, NO_CAP, Protocol
from boxscore.engine.tables import BOX_FORMATS, Dataset
from boxscore.errors import InputError
from boxscore.formats import ClassNames, Reading, box_layouts
from boxscore.formats.devices import on_host
from boxscore.formats.memory import read_batch
from boxscore.formats.names import read_names
from boxscore.protocols import get_protocol
from boxscore.result import Result
from boxscore.runtime import thread_count
from boxscore.streaming.held import HeldBatches, can_hold
from boxscore.streaming.state import Tally

_REMEDIES = misread.Interface(("truth_box_format", "detection_box_format", "class_map", "as_given"))

# One lock for all evaluators, so that none has to be pickled and a merge cannot deadlock.
_LOCK = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_LOCK.acquire, after_in_parent=_LOCK.release, after_in_child=_LOCK.release
    )


class Evaluator:
    """Matches batches as they come, and then keeps none of their geometry.

    The keywords are those of `evaluate`. `class_frequencies` maps each class to "r", "c" or "f",
    for LVIS's APr, APc and APf. Threads may share an evaluator.
    """

    __module__ = "boxscore"

    def __init__(
        self,
        protocol: str | Protocol | None = None,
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
        detection_box_format: str | None = None,
        class_agnostic: bool | None = None,
        size_ranges: Mapping[str, tuple[float, float]] | None = None,
        class_map: ClassMap | None = None,
        as_given: bool = False,
    ) -> None:
        with_settings = partial(
            get_protocol,
            iou_type=iou_type,
            iou_thresholds=iou_thresholds,
            max_detections=max_detections,
            sigmas=sigmas,
            pixel_inclusive=pixel_inclusive,
            min_score=min_score,
            nms_iou=nms_iou,
            class_agnostic=class_agnostic,
            size_ranges=size_ranges,
        )
        rules = with_settings("coco" if protocol is None else protocol)
        if rules.class_cap < NO_CAP and (rules.parts or rules.class_agnostic):
            raise InputError("with parts or class_agnostic, a class_cap needs boxscore.evaluate.")
        frequencies = read_names(class_frequencies or {})
        self._protocol = rules
        self._lvis = with_settings("lvis") if protocol is None and not class_agnostic else None
        """The protocol for a ground truth that turns out to be LVIS's."""
        layouts = box_layouts(
            rules.iou_type,
            box_format=box_format,
            truth_box_format=truth_box_format,
            detection_box_format=detection_box_format,
        )
        self._options: dict[str, Any] = {
            **layouts,
            "box_format": box_format or "xyxy",
            "class_map": None if class_map is None else read_class_map(class_map),
            "as_given": bool(as_given),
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
            detection_box_format=options.get("detection_box_format"),
        )
        # Classes that a map lacks and the sizes that relative boxes need are judged by matching.
        layouts = {self._reading.memory_format(is_truth=side) for side in (True, False)}
        self._may_hold = (
            options.get("class_map") is None and layouts <= {*BOX_FORMATS} and can_hold(protocol)
        )
        with _LOCK:
            self._tally = Tally(protocol)
            self._held: HeldBatches | None = None

    def update(self, detections: Sequence[Any], truth: Sequence[Any]) -> None:
        """Adds a batch: one dict per image on each side. If this raises, nothing was added."""
        for name, items in (("detections", detections), ("truth", truth)):
            if type(items) not in (list, tuple) and (
                not isinstance(items, Sequence) or isinstance(items, str)
            ):
                kind = type(items).__name__
                raise InputError(f"{name} must be a list with one dict per image, not {kind}")
        with_masks = self._protocol.geometry.column == "masks"
        detections = on_host(detections, with_masks=with_masks)
        truth = on_host(truth, with_masks=with_masks)
        protocol = self._lvis if self._lvis and self._is_lvis(truth) else self._protocol
        may_hold = self._may_hold and protocol is self._protocol
        with _LOCK:
            held = self._held if may_hold else None
            if held and held.is_full():
                self._caught_up()
            if held and held.add(detections, truth, self._tally.fingerprints):
                return
        tally = self._match(*read_batch(truth, detections, self._reading), protocol)
        held = HeldBatches.like(detections, truth, protocol) if may_hold else None
        with _LOCK:
            self._caught_up().add(tally)
            self._held = held or self._held

    def _is_lvis(self, truth: Sequence[Any]) -> bool:
        first = truth[0] if self._lvis and truth else None
        return isinstance(first, (dict, Mapping)) and "neg_category_ids" in first

    def _caught_up(self) -> Tally:
        """The tally, once it has taken in the batches that were held back. Needs the lock."""
        if (held := self._held) and held.labels:
            self._tally.add(self._match(*held.read(self._reading), self._protocol))
            held.clear()
        return self._tally

    def _match(self, truth: Dataset, detections: Dataset, protocol: Protocol) -> Tally:
        threads, names = self._reading.threads, self._options["class_names"]
        class_map = self._options.get("class_map")
        scene = pair(truth, detections, protocol, names, threads, class_map=class_map)
        tally = Tally.of_batch(scene, truth, threads)
        if not self._options.get("as_given"):
            merged = self._tally.samples[:1]
            sample = misread.draw(scene, merged[0].ceiling if merged else 1.0)
            tally.samples = (sample,) if len(sample.keys) else ()
        return tally

    def merge(self, other: "Evaluator") -> "Evaluator":
        """Adds the other's images after these, and returns this evaluator."""
        if not isinstance(other, Evaluator):
            raise InputError(f"can only merge an Evaluator, not {type(other).__name__}")
        mine, theirs = (each._settings() for each in (self, other))
        differing = [name for name in mine if mine[name] != theirs.get(name)]
        if differing not in ([], ["name"]):  # which is only a label
            names = "protocol" if "name" in differing else ", ".join(differing)
            raise InputError(f"cannot merge evaluators with different settings: {names}")
        with _LOCK:
            self._caught_up().add(other._caught_up(), is_shard=True)
        return self

    def _settings(self) -> dict[str, Any]:
        reading = self._reading
        return {
            **stored.to_plain(self._protocol),
            **self._options,
            "box_format": reading.memory_format(is_truth=False),
            "truth_box_format": reading.memory_format(is_truth=True),
            "detection_box_format": None,
            "as_given": None,
            "caveat": None,
        }

    def compute(self) -> Result:
        """The result so far, equal to that of `evaluate` on all the batches together."""
        options, threads = self._options, thread_count(self._threads)
        with _LOCK:
            tally = replace(self._caught_up())
        protocol, matches = tally.protocol, tally.finish(threads)
        if not options.get("as_given"):
            classes = () if protocol.class_agnostic else None
            misread.check(misread.merge(tally.samples), _REMEDIES, classes=classes)
        checks.announce((*matches.notices, *coverage.notices(matches)))
        names, frequencies = options["class_names"], options["class_frequencies"]
        inclusive = protocol.pixel_inclusive or tally.in_pixels
        sized = tally.has_sizes and not tally.lacks_sizes
        return Result(protocol, matches, threads, names, frequencies, inclusive, _sized=sized)

    def __getstate__(self) -> dict[str, Any]:
        with _LOCK:
            tally = self._caught_up().to_plain()
        return stored.pack(
            protocol=self._protocol,
            lvis=self._lvis,
            options=self._options,
            threads=self._threads,
            tally=tally,
        )

    def __setstate__(self, state: Mapping[str, Any]) -> None:
        if stored.is_packed(state):
            saved = stored.unpack(state)
        else:
            from boxscore.stored.version1 import values

            saved = values.evaluator(dict(state))
        self._protocol, self._lvis = saved["protocol"], saved.get("lvis")
        self._options, self._threads = saved["options"], saved["threads"]
        self.reset()
        self._tally = Tally.from_plain({"protocol": self._protocol} | saved["tally"])
