"""COCOeval.accumulate: any part of what was evaluated, from the engine's matches or evalImgs."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.compat.base.records import unread_matches
from boxscore.compat.pycocotools.params import SavedParams, plain_ids
from boxscore.engine.matches import Curves, Matches, Rows, accumulate
from boxscore.engine.rules import Protocol, find_threshold
from boxscore.engine.tables import Array, look_up, positions_of
from boxscore.errors import InputError
from boxscore.runtime import thread_count


def class_ids_of(params: Any) -> list[Any]:
    return plain_ids(params.catIds) if params.useCats else [-1]


def read_records(records: Any, evaluated: Any) -> Matches | list[Any]:
    """evalImgs, which runs over classes, size ranges and images; as matches if it is unread."""
    entries = records if isinstance(records, list) else list(np.ravel(records))
    image_ids, class_ids = plain_ids(evaluated.imgIds), class_ids_of(evaluated)
    shape = len(class_ids), len(evaluated.areaRng), len(image_ids)
    if len(entries) != np.prod(shape):
        raise InputError(
            f"evalImgs has {len(entries)} entries, but _paramsEval has {shape[0]} categories, "
            f"{shape[1]} area ranges and {shape[2]} images. Set _paramsEval to describe it."
        )
    matches = unread_matches(entries, shape)
    if matches is None or matches.outcomes.shape[2] != np.size(evaluated.iouThrs):
        return entries
    return replace(matches, image_ids=image_ids, class_ids=class_ids)


def matches_of_records(records: Sequence[Any], evaluated: Any, size_range: int) -> Matches:
    image_ids, class_ids = plain_ids(evaluated.imgIds), class_ids_of(evaluated)
    shape = len(class_ids), len(evaluated.areaRng), len(image_ids)
    starts = [(at * shape[1] + size_range) * shape[2] for at in range(shape[0])]
    thresholds = np.size(evaluated.iouThrs)
    found = _core.read_cell_records(records, starts, shape[2], thresholds)
    return Matches.of_columns(image_ids, class_ids, (1, thresholds), **found)


def to_eval(matches: Matches, protocol: Protocol, params: Any) -> dict[str, Any]:
    """COCOeval.eval, for all of these matches."""
    return as_eval(accumulate(matches, protocol, thread_count(), with_scores=True), params)


def as_eval(curves: Curves, params: Any) -> dict[str, Any]:
    counts, date = list(curves.precision.shape), time.strftime("%Y-%m-%d %H:%M:%S")
    return {"params": SavedParams(params), "counts": counts, "date": date, **curves._asdict()}


def curves_of(
    source: Matches | Sequence[Any], evaluated: Any, done: Protocol, wanted: Any, protocol: Protocol
) -> Curves:
    """Those that the `wanted` params ask for, with -1 for whatever `evaluated` did not cover."""
    thresholds = list(range(len(done.iou_thresholds)))
    if protocol.iou_thresholds != done.iou_thresholds:
        found = [find_threshold(done.iou_thresholds, each) for each in protocol.iou_thresholds]
        thresholds = [at for at in found if at is not None]
        if None in found:
            raise InputError("iouThrs has changed since evaluate(). Run evaluate() again.")
    known = [bounds in done.size_ranges for bounds in protocol.size_ranges]
    ranges = [
        done.size_ranges.index(bounds) if ok else 0
        for bounds, ok in zip(protocol.size_ranges, known, strict=True)
    ]
    class_ids = class_ids_of(wanted)
    distinct = list(dict.fromkeys(class_ids))
    if isinstance(source, Matches) and len(source.truth.verdicts) < len(distinct):
        # As in a loop over images: most classes have no objects, and only need their -1.
        present = {source.class_ids[at] for at in source.truth.cls.resolve().tolist() if at >= 0}
        distinct = [id_ for id_ in distinct if id_ in present]

    def chosen(matches: Matches, lanes: list[int]) -> Matches:
        matches = replace(matches, outcomes=matches.outcomes.take(lanes, 1).take(thresholds, 2))
        return _only_images(matches.with_classes(distinct), wanted.imgIds, evaluated.imgIds)

    if isinstance(source, Matches):
        parts = [chosen(source, ranges)]
    else:
        parts = [chosen(matches_of_records(source, evaluated, at), [0]) for at in ranges]
    beyond = [cap > max(done.caps) for cap in protocol.caps]

    def finished(arrays: tuple[Array, ...]) -> Array:
        array = np.concatenate(arrays, axis=-2) if len(arrays) > 1 else arrays[0]
        if any(beyond) or not all(known):
            array[..., np.logical_not(known), :] = array[..., beyond] = -1
        return array

    each = (accumulate(part, protocol, thread_count(), with_scores=True) for part in parts)
    curves = Curves(*map(finished, zip(*each, strict=True)))
    if len(distinct) == len(class_ids):
        return curves
    return _spread(curves, look_up(class_ids, positions_of(distinct)))


def _spread(curves: Curves, places: Array) -> Curves:
    """With the class at each of `places`, or with -1 where that is -1."""
    thresholds, points, _, *panels = curves.precision.shape
    # Allocators hand one large block out again more readily than two.
    precision, scores = np.full((2, thresholds, points, len(places), *panels), -1.0)
    spread = Curves(precision, np.full((thresholds, len(places), *panels), -1.0), scores)
    for at in np.flatnonzero(places >= 0):
        for whole, part in zip(spread, curves, strict=True):
            whole[..., at, :, :] = part[..., places[at], :, :]
    return spread


def _only_images(matches: Matches, wanted: Any, evaluated: Any) -> Matches:
    if isinstance(wanted, list) and wanted == evaluated:
        return matches
    chosen = positions_of(plain_ids(wanted))
    places = [at if id_ in chosen else -1 for at, id_ in enumerate(matches.image_ids)]
    return matches.with_images(matches.image_ids, np.array(places, np.int32))


def first_range(source: Matches | Sequence[Any], evaluated: Any) -> Matches:
    return source if isinstance(source, Matches) else matches_of_records(source, evaluated, 0)


def as_matches(source: Matches | Sequence[Any], evaluated: Any) -> Matches:
    """With all size ranges in one, as a Result has them."""
    if isinstance(source, Matches):
        return source
    parts = [matches_of_records(source, evaluated, at) for at in range(len(evaluated.areaRng))]
    if any(len(part.ranks) != len(parts[0].ranks) for part in parts):
        raise InputError("evalImgs holds different detections in different area ranges.")

    def lanes(sides: list[Rows]) -> Array:
        # A cell lists its truth in another order in each range, but only the counts matter.
        return np.concatenate(
            [part.outcomes[side.verdicts] for part, side in zip(parts, sides, strict=True)], axis=1
        )

    found = lanes([part.detections for part in parts])
    outcomes = np.concatenate([found, lanes([part.truth for part in parts])])
    verdicts = np.arange(len(outcomes), dtype=np.int32)
    return replace(
        parts[0],
        detections=parts[0].detections._replace(verdicts=verdicts[: len(found)]),
        truth=parts[0].truth._replace(verdicts=verdicts[len(found) :]),
        outcomes=outcomes,
    )
