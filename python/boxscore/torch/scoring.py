"""The metric's numbers, from its settings and its state."""

from dataclasses import replace
from typing import Any

import numpy as np
import torch

from boxscore import _core
from boxscore.arguments import fractions
from boxscore.compat.base.cells import overlaps_by_cell
from boxscore.engine import checks, coverage, misread, summary
from boxscore.engine.matches import Matches, accumulate
from boxscore.engine.pairing import pair
from boxscore.engine.rules import AR, NO_CAP, Protocol
from boxscore.engine.scene import Scene, match, prepare
from boxscore.engine.tables import in_order
from boxscore.errors import InputError
from boxscore.formats import Reading, repeats
from boxscore.formats.memory import read_batch
from boxscore.geometries.outlines import with_outlines
from boxscore.protocols import get_protocol
from boxscore.runtime import thread_count
from boxscore.torch.batches import Image, unpacked

USUAL_CAPS = [1, 10, 100]
_KEYS = {"AP": "map", "AP50": "map_50", "AP75": "map_75", "AR50": "mar_50", "AR75": "mar_75"}
_REMEDIES = misread.Interface(("box_format", "as_given"))


def rules_of(metric: Any, iou_type: str) -> Protocol:
    """From the metric's attributes as they are now, since users assign to them."""
    caps, points = metric.max_detection_thresholds, metric.rec_thresholds
    if len(caps) != 3:
        raise InputError("max_detection_thresholds must have a length of 3")
    get_protocol(max_detections=caps)
    rules = get_protocol(
        metric.protocol,
        iou_type=iou_type,
        iou_thresholds=metric.iou_thresholds,
        sigmas=metric.sigmas if iou_type == "keypoints" else None,
    )
    caps = sorted(map(int, caps))
    if metric._caps_were_given or caps != USUAL_CAPS:  # VOC has no cap, and poses have one
        rules = replace(rules, caps=tuple(caps[-1:] if iou_type == "keypoints" else caps))
    return replace(
        rules,
        recall_points=fractions("rec_thresholds", points) if len(points) else (),
        # Ranks have no order of arrival, so their tied scores go by image id if there is one.
        tie_order="image" if metric._is_synced else "input",
    )


def _reading(metric: Any, iou_type: str) -> Reading:
    """Under COCO's rules, update() has turned corners into sizes already."""
    box_format = "xywh" if metric.protocol == "coco" else metric.box_format
    return Reading(iou_type, thread_count(), box_format)


def scenes_of(metric: Any, detections: list[Image], truth: list[Image]) -> list[Scene]:
    """One for each IoU type, with the areas that torchmetrics would give."""
    is_coco, threads, scenes = metric.protocol == "coco", thread_count(), {}
    for iou_type in metric.iou_type:
        objects, found = read_batch(truth, detections, _reading(metric, iou_type))
        objects.table.written_as = found.table.written_as = metric.box_format
        found.table.box_gives_area = iou_type == "keypoints" or not is_coco
        scene = prepare(pair(objects, found, rules_of(metric, iou_type), {}, threads), threads)
        scenes[iou_type] = replace(scene, rows_are_ordered=True)
    if scenes.keys() >= {"bbox", "segm"}:
        # An object's size is then its mask's under either.
        boxes, masks = scenes["bbox"].truth, scenes["segm"].truth.table
        measured = with_outlines(replace(masks, flags=masks.flags_without(_core.HAS_BOX)), None, 1)
        flags = boxes.table.flags | (measured.flags & _core.HAS_AREA)
        scenes["bbox"].truth = boxes.with_columns(areas=measured.areas, flags=flags)
    return list(scenes.values())


def output_of(metric: Any) -> dict[str, Any]:
    (detections, truth, matched), threads, earlier = unpacked(metric.batches), thread_count(), None
    if matched:
        from boxscore.stored.version1.metric import Earlier

        earlier = Earlier(matched)
    _set_repeats_apart(metric, detections, truth)
    scenes = scenes_of(metric, detections, truth)
    labels = in_order({*scenes[0].class_ids, *(earlier.labels if earlier else ())})
    is_whole = metric._should_unsync  # which is off while forward() scores one batch
    output: dict[str, Any] = {}
    for scene in scenes:
        protocol, pooled, matches = scene.protocol, {"macro": scene, "micro": _pooled(scene)}, {}
        # Per-class numbers need classes kept apart, even if the headline ones do not.
        for average in {metric.average, *["macro"] * metric.class_metrics}:
            own = pooled[average]
            found = earlier.match(own, average, threads) if earlier else match(own, threads)
            matches[average] = found.with_classes(labels if average == "macro" else [0])
        if not metric.as_given and (is_whole or not metric._has_scored_a_batch):
            misread.check(scene, _REMEDIES, None if "macro" in matches else (), threads=threads)
        headline = matches[metric.average]
        checks.announce((*headline.notices, *(coverage.notices(headline) if is_whole else ())))
        values = _averages(metric, protocol, matches)
        if metric.extended_summary:
            values["ious"] = _overlaps(pooled[metric.average], headline.class_ids, earlier)
            curves = accumulate(headline, protocol, threads, with_scores=True)
            values |= {name: torch.tensor(array) for name, array in curves._asdict().items()}
        prefix = f"{protocol.iou_type}_" if len(scenes) > 1 else ""
        output |= {prefix + key: value for key, value in values.items()}
    metric._has_scored_a_batch |= not is_whole
    return output | {"classes": torch.tensor(labels, dtype=torch.int32)}


def _set_repeats_apart(metric: Any, detections: list[Image], truth: list[Image]) -> None:
    """An id that comes again with other detections is a further image, as in torchmetrics.

    Left as it is, the engine would join them to the first ones, where they would be duplicates.
    """
    ids = [each["image_id"] for each in truth if "image_id" in each]
    if len(set(ids)) == len(ids):
        return
    nameless = [each | {"image_id": None} for each in truth]
    sides = read_batch(nameless, detections, _reading(metric, metric.iou_type[0]))
    places = np.arange(len(ids), dtype=np.int32)
    objects, found = (
        repeats.fingerprints(side.table, places, len(ids), is_truth=side is sides[0])
        for side in sides
    )
    runs: dict[Any, list[int]] = {}
    for at, id_ in enumerate(ids):
        earlier = runs.setdefault(id_, [])
        if not earlier:
            earlier.append(at)
        elif not repeats.same_truth(objects[earlier[0]], objects[at]):
            repeats.refuse_other_truth(id_)
        elif (same := repeats.same_detections(found[earlier], found[at])).any():
            first = earlier[same.argmax()]
            detections[at], truth[at] = detections[first], truth[first]
        else:
            earlier.append(at)
            truth[at]["image_id"] = f"{id_}, run {len(earlier)}"


def _averages(metric: Any, protocol: Protocol, matches: dict[str, Matches]) -> dict[str, Any]:
    usual, shown = Protocol("coco"), sorted(map(int, metric.max_detection_thresholds))
    if protocol.iou_type == "keypoints":
        usual = get_protocol(iou_type="keypoints")
        shown = [protocol.cell_cap] if protocol.cell_cap < NO_CAP else shown[-1:]
    statistics = {}
    for each in summary.pycocotools_statistics(usual, shown):
        kind = "mar" if each.measure == "recall" else "map"
        key = _KEYS.get(each.name) or f"{kind}_{each.cap if each.size == 'all' else each.size}"
        # VOC has no caps unless it was given some.
        statistics[key] = each if each.cap in protocol.caps else each._replace(cap=None)
    summaries = {
        average: summary.Summary.of_matches(protocol, each, [*statistics.values()], thread_count())
        for average, each in matches.items()
    }
    values: dict[str, Any] = {
        key: [summaries[metric.average].mean(each)] for key, each in statistics.items()
    }
    for key, each in (("map", statistics["map"]), (f"mar_{shown[-1]}", AR)):
        found = summaries["macro"].by_class(each) if metric.class_metrics else None
        values[f"{key}_per_class"] = [None] if found is None else found.mean(axis=0)
    # What is undefined is None or NaN here, and -1 in torchmetrics.
    return {
        key: torch.tensor(np.array(each, np.float32)).nan_to_num(-1) for key, each in values.items()
    }


def _pooled(scene: Scene) -> Scene:
    truth, detections = scene.truth.as_one_class(), scene.detections.as_one_class()
    return replace(scene, truth=truth, detections=detections, class_ids=[0])


def _overlaps(scene: Scene, class_ids: list[Any], earlier: Any) -> dict[tuple[Any, Any], Any]:
    """By class, and by each image's place in the order of arrival."""
    none: Any = 0, [], {}
    first, listed, found = earlier.overlaps(scene.protocol.iou_type) if earlier else none
    places = {id_: at for at, id_ in enumerate(scene.truth.table.image.values, first)}
    for image, cls, matrix in _core.scene_overlaps(scene):
        found[places[scene.image_ids[image]], scene.class_ids[cls]] = matrix
    cells = overlaps_by_cell([*listed, *places.values()], class_ids, ())
    return cells | {key: torch.tensor(each, dtype=torch.float32) for key, each in found.items()}
