"""COCOeval's `eval`: any part of what was evaluated, from the engine's matches or evalImgs.

Matches come as a list. It has one for all size ranges or, if they were read from entries that a
client may have changed, one for each.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.compat.base.records import unread_matches
from boxscore.compat.pycocotools.params import class_ids_of, no_match_mark, plain_ids
from boxscore.engine.matches import Curves, Matches, accumulate
from boxscore.engine.rules import Protocol, Statistic, find_threshold
from boxscore.engine.summary import panel_of
from boxscore.engine.tables import NO_NUMBERS, Array, Places
from boxscore.errors import InputError
from boxscore.runtime import thread_count


def read_records(records: Any, evaluated: Any) -> list[Matches]:
    """From evalImgs, which runs over classes, size ranges and images."""
    entries = records if isinstance(records, list) else list(np.ravel(records))
    image_ids, class_ids = plain_ids(evaluated.imgIds), class_ids_of(evaluated)
    classes, ranges, images = shape = len(class_ids), len(evaluated.areaRng), len(image_ids)
    if len(entries) != np.prod(shape):
        raise InputError(
            f"evalImgs has {len(entries)} entries, but _paramsEval has {classes} categories, "
            f"{ranges} area ranges and {images} images. Set _paramsEval to describe it."
        )
    matches, thresholds = unread_matches(entries, shape), np.size(evaluated.iouThrs)
    if matches and matches.outcomes.shape[2] == thresholds:
        return [replace(matches, image_ids=image_ids, class_ids=class_ids)]
    starts = np.arange(classes * ranges).reshape(classes, ranges).T * images
    layout = images, thresholds, no_match_mark(evaluated)
    found = (_core.read_cell_records(entries, each, *layout) for each in starts.tolist())
    return [Matches.of_columns(image_ids, class_ids, (1, thresholds), **each) for each in found]


def as_one(parts: list[Matches]) -> Matches:
    """With all size ranges in one, as a Result has them."""
    first = parts[0]
    if len(parts) == 1:
        return first
    if any(len(part.ranks) != len(first.ranks) for part in parts):
        raise InputError("evalImgs holds different detections in different area ranges.")
    # A cell lists its truth in another order in each range, but only the counts matter.
    lanes = [each.outcomes[np.r_[each.detections.verdicts, each.truth.verdicts]] for each in parts]
    found, objects = np.split(np.arange(len(lanes[0]), dtype=np.int32), [len(first.ranks)])
    return replace(
        first,
        detections=first.detections._replace(verdicts=found),
        truth=first.truth._replace(verdicts=objects),
        outcomes=np.concatenate(lanes, axis=1),
    )


def curves_of(
    parts: list[Matches], evaluated: Any, wanted: Any, protocol_of: Callable[[Any], Protocol]
) -> Curves:
    """Those that the `wanted` params ask for, with -1 for whatever `evaluated` did not cover."""
    done, protocol = protocol_of(evaluated), protocol_of(wanted)
    thresholds: list[Any] = list(range(len(done.iou_thresholds)))
    if protocol.iou_thresholds != done.iou_thresholds:
        thresholds = [find_threshold(done.iou_thresholds, each) for each in protocol.iou_thresholds]
        if None in thresholds:
            raise InputError("iouThrs has changed since evaluate(). Run evaluate() again.")
    ranges = Places(done.size_ranges).of(protocol.size_ranges)
    class_ids, truth = class_ids_of(wanted), parts[0].truth
    distinct = list(dict.fromkeys(class_ids))
    if len(parts) == 1 and len(truth.verdicts) < len(distinct):
        # As in a loop over images: most classes have no objects, and only need their -1.
        present = {parts[0].class_ids[at] for at in truth.cls.resolve().tolist() if at >= 0}
        distinct = [id_ for id_ in distinct if id_ in present]

    def accumulated(matches: Matches, lanes: Any) -> Curves:
        matches = replace(matches, outcomes=matches.outcomes.take(lanes, 1).take(thresholds, 2))
        matches = _only_images(matches.with_classes(distinct), wanted.imgIds, evaluated.imgIds)
        return accumulate(matches, protocol, thread_count(), with_scores=True)

    if len(parts) == 1:
        curves = accumulated(parts[0], ranges)
    else:
        each = (accumulated(parts[at], [0]) for at in ranges)
        curves = Curves(*(np.concatenate(arrays, axis=-2) for arrays in zip(*each, strict=True)))
    beyond = [cap > max(done.caps) for cap in protocol.caps]
    for array in curves if any(beyond) or -1 in ranges else ():
        array[..., ranges < 0, :] = array[..., beyond] = -1
    if len(distinct) == len(class_ids):
        return curves
    return _spread(curves, Places(distinct).of(class_ids))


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
    is_chosen = Places(plain_ids(wanted)).of(matches.image_ids) >= 0
    places = np.where(is_chosen, np.arange(len(is_chosen), dtype=np.int32), np.int32(-1))
    return matches.with_images(matches.image_ids, places)


def means(
    arrays: Mapping[str, Any], protocol: Protocol, wanted: Sequence[Statistic], classes: Any = None
) -> list[float]:
    """From `eval`, over all classes or those at these positions; -1 where one is undefined."""
    if not arrays:
        raise InputError("Please run accumulate() first")
    found, columns, threads = [], {}, thread_count()
    for each in wanted:
        array = np.asarray(arrays[each.measure])
        if each.measure not in columns:
            columns[each.measure] = _defined_classes(array, classes)
        panel = panel_of(protocol, each)
        at = slice(None) if each.iou is None else find_threshold(protocol.iou_thresholds, each.iou)
        defined = NO_NUMBERS
        if panel and panel[1] in protocol.caps and at is not None:
            values = array[at, ..., panel[0], protocol.caps.index(panel[1])]
            # One flat mean of the defined values sums them in pycocotools' order.
            flat = values.reshape(-1, values.shape[-1] or 1)
            defined = _core.defined_values(flat, columns[each.measure], threads)
        found.append(np.add.reduce(defined) / len(defined) if len(defined) else np.float64(-1))
    return found


def _defined_classes(array: Array, chosen: Any) -> Array:
    """In a loop over images most have only -1, which shows at the two ends of their curves."""
    ends = array[:, :: max(array.shape[1] - 1, 1)].max(axis=1) if array.ndim == 5 else array
    is_defined: Array = ends.max(axis=(0, 2, 3)) > -1
    places = np.ravel(np.arange(len(is_defined))[slice(None) if chosen is None else chosen])
    return places.compress(is_defined[places])


def summary_line(statistic: Statistic, thresholds: Any, setting: str, value: str) -> str:
    title = "Recall     (AR)" if statistic.measure == "recall" else "Precision  (AP)"
    iou = f"{statistic.iou:.2f}" if statistic.iou else f"{thresholds[0]:.2f}:{thresholds[-1]:.2f}"
    return f" Average {title} @[ IoU={iou:<9} | {setting}] = {value}"
