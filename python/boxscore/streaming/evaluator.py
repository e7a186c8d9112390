"""Evaluation batch by batch, for training loops."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from boxscore.arguments import choice
from boxscore.engine import checks
from boxscore.engine.matches import Matches, concatenate
from boxscore.engine.pairing import pair
from boxscore.engine.rules import FREQUENCIES, Protocol
from boxscore.engine.scene import Scene, match, prepare
from boxscore.engine.tables import BOX_FORMATS, Dataset, in_order, look_up, positions_of
from boxscore.errors import InputError
from boxscore.formats import ClassNames, Reading, read_batch
from boxscore.formats.yolo import read_names
from boxscore.protocols import get_protocol
from boxscore.result import Result
from boxscore.runtime import thread_count
from boxscore.streaming import state
from boxscore.streaming.backlog import Backlog, Batch
from boxscore.streaming.state import Packet, Settings, Tally

# A loose batch costs a few kilobytes beyond its detections, so every so often they are joined.
_MOST_LOOSE_BATCHES = 64


class Evaluator:
    """Matches batches as they come, and then keeps none of their geometry.

    The keywords are those of `evaluate`. `class_frequencies` maps each class to "r", "c" or "f",
    for LVIS's APr, APc and APf.
    """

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
        box_format = choice("box_format", box_format or "xyxy", BOX_FORMATS)
        frequencies = read_names(class_frequencies or {})
        self._settings = Settings(
            rules,
            box_format,
            choice("truth_box_format", truth_box_format or box_format, BOX_FORMATS),
            {} if class_names is None else read_names(class_names),
            {id_: choice("a frequency", each, FREQUENCIES) for id_, each in frequencies.items()},
        )
        self._threads = None if threads is None else thread_count(threads)
        self.reset()

    def reset(self) -> None:
        self._tally, self._backlog = Tally(), Backlog(self._settings.protocol)
        self._reading = Reading(
            self._settings.protocol.iou_type,
            thread_count(self._threads),
            self._settings.box_format,
            self._settings.truth_box_format,
        )

    def update(self, detections: Sequence[Any], truth: Sequence[Any]) -> None:
        """Adds a batch: one dict an image on each side. If this raises, nothing was added."""
        for name, items in (("detections", detections), ("truth", truth)):
            if not isinstance(items, Sequence) or isinstance(items, str):
                kind = type(items).__name__
                raise InputError(f"{name} must be a list with one dict an image, not {kind}")
        batch = self._backlog.copy_of(detections, truth)
        if not self._backlog.hold(batch):
            self._tally = _compacted(Tally.of_all([self._caught_up(), self._match(batch)]))
            self._backlog.proven_form = batch.form or self._backlog.proven_form
        elif self._backlog.is_full():
            self._caught_up()

    def _caught_up(self) -> Tally:
        """The tally, once it has taken in the batches that were held back."""
        if batches := self._backlog.batches:
            tallies = [self._match(self._backlog.joined())]
            if tallies[0].parts[0].notices:  # they must tell an image's place in its own batch
                tallies = list(map(self._match, batches))
            self._tally = _compacted(Tally.of_all([self._tally, *tallies]))
            self._backlog.clear()
        return self._tally

    def _match(self, batch: Batch) -> Tally:
        settings, threads = self._settings, self._reading.threads
        sides = read_batch(batch.truth, batch.detections, self._reading)
        scene = prepare(pair(*sides, settings.protocol, settings.class_names, threads), threads)
        return tally_of(scene, sides[0], threads)

    def merge(self, other: "Evaluator") -> "Evaluator":
        """Adds the other's images after these, and returns this evaluator."""
        if not isinstance(other, Evaluator):
            raise InputError(f"can only merge an Evaluator, not {type(other).__name__}")
        if differences := self._settings.differences(other._settings):
            raise InputError(f"cannot merge evaluators with different settings: {differences}")
        self._tally = _compacted(Tally.of_all([self._caught_up(), other._caught_up()]))
        return self

    def compute(self) -> Result:
        """The result so far, equal to that of `evaluate` on all the batches together."""
        settings, threads = self._settings, thread_count(self._threads)
        matches = finish(settings.protocol, self._caught_up(), threads)
        checks.announce(matches.notices)
        inclusive = settings.protocol.pixel_inclusive or self._tally.in_pixels
        return Result(
            settings.protocol,
            matches,
            threads,
            settings.class_names,
            settings.frequencies,
            inclusive,
        )

    def __getstate__(self) -> dict[str, Any]:
        return {
            "version": state.VERSION,
            "settings": self._settings.to_plain(),
            "threads": self._threads,
            "tally": b"".join(_compacted(self._caught_up(), most_loose=1).to_packet().pieces()),
        }

    def __setstate__(self, saved: Mapping[str, Any]) -> None:
        state.require_known_version(saved.get("version"))
        self._settings = Settings.from_plain(saved["settings"])
        self._threads = saved["threads"]
        self.reset()
        self._tally = Tally.from_packet(next(Packet.read_all(saved["tally"])))


def tally_of(scene: Scene, truth: Dataset, threads: int) -> Tally:
    """Matches one batch."""
    if not scene.image_ids:
        return Tally()
    protocol, matches = scene.protocol, match(scene, threads)
    has_ids = not (truth.images and truth.images.ids_are_positions)
    decided = protocol.pixel_inclusive is not None
    if decided or truth.table.box_format != "xyxy":
        return Tally((matches,), has_ids=has_ids)
    if scene.pixel_inclusive:
        return Tally((matches,), has_ids=has_ids, in_pixels=True)
    # These corners look relative, but a later batch may show that all are pixels.
    as_pixels = match(replace(scene, pixel_inclusive=True), threads)
    return Tally((matches,), (as_pixels,), has_ids=has_ids)


def _compacted(tally: Tally, most_loose: int = _MOST_LOOSE_BATCHES) -> Tally:
    """Joins the small parts at the end. A large one waits until they are twice its size."""
    if len(tally.parts) < most_loose:
        return tally

    def compact(parts: tuple[Matches, ...]) -> tuple[Matches, ...]:
        if most_loose == 1 or not parts:
            return (concatenate(parts, 1, compact=True),) if parts else ()
        start = len(parts) - most_loose // 2
        rows = sum(len(part.ranks) + 1 for part in parts[start:])
        while start > 0 and 2 * len(parts[start - 1].ranks) < rows:
            start -= 1
            rows += len(parts[start].ranks) + 1
        return (*parts[:start], concatenate(parts[start:], 1, compact=True))

    return Tally(compact(tally.parts), compact(tally.as_pixels), tally.has_ids, tally.in_pixels)


def finish(protocol: Protocol, tally: Tally, threads: int) -> Matches:
    """All batches as one, with images in order of id and each counted once."""
    if not tally.parts:
        return Matches.empty(protocol)
    matches = concatenate(tally.parts, threads)
    arrived = matches.image_ids
    if len({isinstance(id_, str) for id_ in matches.class_ids}) > 1:
        raise InputError("some batches label classes by name and others by number.")
    if not tally.has_ids:
        return replace(matches, image_ids=list(range(len(arrived))))
    first_arrival = {id_: at for at, id_ in reversed(list(enumerate(arrived)))}
    ids = in_order(first_arrival)
    if ids == arrived:
        return matches
    places = look_up(range(len(arrived)), positions_of(first_arrival[id_] for id_ in ids))
    return matches.with_images(ids, places)
