"""torchmetrics' MeanAveragePrecision on boxscore's engine."""

import zlib
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

from boxscore import _core
from boxscore.arguments import choice, fractions
from boxscore.compat.base.cells import overlaps_by_cell
from boxscore.engine import checks, summary
from boxscore.engine.matches import Curves, Matches, accumulate
from boxscore.engine.pairing import pair
from boxscore.engine.rules import Protocol, Statistic
from boxscore.engine.scene import Scene, prepare
from boxscore.engine.tables import BOX_FORMATS, Array, Dataset, Table, in_order, positions_of
from boxscore.errors import InputError
from boxscore.formats import Reading, read_batch
from boxscore.formats.per_image import to_numpy
from boxscore.geometries.outlines import with_outlines
from boxscore.protocols import get_protocol
from boxscore.runtime import collector_paused, thread_count
from boxscore.streaming.evaluator import finish, tally_of
from boxscore.streaming.state import Packet, Tally

Image = dict[str, Any]
_KEYS = {"AP": "map", "AP50": "map_50", "AP75": "map_75"}


class MeanAveragePrecision(Metric):
    """Takes the arguments and inputs of torchmetrics' class, and gives the same keys.

    `protocol` may also be "voc07" or "voc12". `backend` is accepted and has no effect.
    """

    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    plot_lower_bound = 0.0
    plot_upper_bound = 1.0

    def __init__(
        self,
        box_format: str = "xyxy",
        iou_type: str | Sequence[str] = "bbox",
        iou_thresholds: list[float] | None = None,
        rec_thresholds: list[float] | None = None,
        max_detection_thresholds: list[int] | None = None,
        class_metrics: bool = False,
        extended_summary: bool = False,
        average: str = "macro",
        backend: str = "pycocotools",
        protocol: str = "coco",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.box_format = choice("box_format", box_format, BOX_FORMATS)
        iou_types = [iou_type] if isinstance(iou_type, str) else iou_type
        self.iou_type = tuple(choice("iou_type", each, ("bbox", "segm")) for each in iou_types)
        self.average = choice("average", average, ("macro", "micro"))
        self.class_metrics, self.extended_summary = class_metrics, extended_summary
        if max_detection_thresholds is not None and len(max_detection_thresholds) != 3:
            raise InputError("max_detection_thresholds must have a length of 3")
        self.max_detection_thresholds = sorted(max_detection_thresholds or [1, 10, 100])

        rules = get_protocol(choice("protocol", protocol, ("coco", "voc07", "voc12")))
        if protocol == "coco":
            # torchmetrics takes its defaults from float32, which moves borderline cases.
            iou_thresholds = iou_thresholds or torch.linspace(0.5, 0.95, 10).tolist()
            rec_thresholds = rec_thresholds or torch.linspace(0, 1, 101).tolist()
        if protocol == "coco" or max_detection_thresholds:
            get_protocol(max_detections=self.max_detection_thresholds)
            rules = replace(rules, caps=tuple(self.max_detection_thresholds))
        if iou_thresholds:
            rules = replace(rules, iou_thresholds=fractions("iou_thresholds", iou_thresholds))
        if rec_thresholds:
            rules = replace(rules, recall_points=fractions("rec_thresholds", rec_thresholds))
        self.iou_thresholds, self.rec_thresholds = (
            list(rules.iou_thresholds),
            list(rules.recall_points),
        )
        self._protocols = [replace(rules, iou_type=each) for each in self.iou_type]

        # A MetricCollection shares the state of metrics whose first batch left the same state
        # under the same name. This name differs wherever later batches could.
        setting = self._protocols, box_format, average, self._averages(), extended_summary
        self._state_name = f"batches_{zlib.crc32(repr(setting).encode()):08x}"
        self.add_state(self._state_name, default=[], dist_reduce_fx=None)

    def _averages(self) -> list[str]:
        """Per-class numbers need classes kept apart, even if the headline ones do not."""
        return [self.average, *["macro"] * (self.average == "micro" and self.class_metrics)]

    def update(self, preds: Sequence[Image], target: Sequence[Image]) -> None:
        if not isinstance(preds, Sequence) or not isinstance(target, Sequence):
            raise InputError("preds and target must be lists, with one dict an image")
        packets, threads = [], thread_count()
        for protocol, sides in zip(self._protocols, self._read(preds, target), strict=True):
            scene = prepare(pair(*sides, protocol, {}, threads), threads)
            labels = scene.class_ids
            listed = np.ones(len(scene.image_ids), bool)
            if self.iou_type == ("segm",) and protocol.name == "coco":
                # With masks alone, torchmetrics leaves out an image that has no ground truth.
                listed = np.bincount(scene.truth.image.resolve(), minlength=len(listed)) > 0
                detections = scene.detections.take(
                    np.flatnonzero(listed[scene.detections.image.resolve()])
                )
                scene = replace(scene, detections=detections)
            for average in self._averages():
                pooled = _pooled(scene) if average == "micro" else scene
                tally = tally_of(pooled, sides[0], threads)
                name = f"{protocol.iou_type} {average}"
                packets.append(tally.to_packet(name=name, labels=labels))
                if self.extended_summary and average == self.average:
                    packets.append(_overlap_packet(pooled, listed, f"{protocol.iou_type} ious"))
        getattr(self, self._state_name).append(_to_tensor(packets))

    def _read(
        self, preds: Sequence[Image], target: Sequence[Image]
    ) -> list[tuple[Dataset, Dataset]]:
        """Both sides for each IoU type, with the areas that torchmetrics would give them."""
        geometry = [{"bbox": "boxes", "segm": "masks"}[each] for each in self.iou_type]
        kept = {"labels", "scores", "iscrowd", "difficult", *geometry}
        detections, truth = _with_only(preds, kept), _with_only(target, {*kept, "area"})
        pairs = {}
        for iou_type in self.iou_type:
            sides = read_batch(truth, detections, Reading(iou_type, 1, self.box_format))
            if self._protocols[0].name == "coco":
                for side, images in zip(sides, (truth, detections), strict=True):
                    _edit_as_torchmetrics(side.table, images)
            pairs[iou_type] = sides
        if len(pairs) == 2:
            masks, (boxes, found) = pairs["segm"][0].table, pairs["bbox"]
            pairs["bbox"] = replace(boxes, table=_with_mask_areas(boxes.table, masks)), found
        return [pairs[each] for each in self.iou_type]

    def _sync_dist(
        self, dist_sync_fn: Callable[..., Any] = gather_all_tensors, process_group: Any = None
    ) -> None:
        """One tensor a rank, however many batches it has seen, even none."""
        batches = [each.cpu() for each in getattr(self, self._state_name)]
        joined = torch.cat([_to_tensor([Packet({"name": ""}, [])]), *batches]).to(self.device)
        gathered = dist_sync_fn(joined, group=process_group or self.process_group)
        setattr(self, self._state_name, list(gathered))

    # Unpacking the batches could set off a collection of the whole training process.
    @collector_paused()
    def compute(self) -> dict[str, Any]:
        packets = defaultdict(list)
        for tensor in getattr(self, self._state_name):
            for packet in Packet.read_all(tensor.numpy(force=True).data):
                packets[packet.header["name"]].append(packet)
        batches = packets[f"{self.iou_type[0]} {self.average}"]
        labels = in_order({label for packet in batches for label in packet.header["labels"]})

        output: dict[str, Any] = {}
        for protocol in self._protocols:
            matches = {}
            for average in self._averages():
                tallies = map(Tally.from_packet, packets[f"{protocol.iou_type} {average}"])
                found = finish(protocol, Tally.of_all(tallies), thread_count())
                matches[average] = found.with_classes(labels if average == "macro" else [0])
            headline = matches[self.average]
            checks.announce(headline.notices)
            curves = None
            if self.extended_summary:
                curves = accumulate(headline, protocol, thread_count(), with_scores=True)
            values = self._summarize(protocol, matches, curves)
            if curves:
                values["ious"] = _overlaps(packets[f"{protocol.iou_type} ious"], headline)
                values |= {name: torch.tensor(array) for name, array in curves._asdict().items()}
            prefix = f"{protocol.iou_type}_" if len(self.iou_type) > 1 else ""
            output |= {prefix + key: value for key, value in values.items()}
        return output | {"classes": torch.tensor(labels, dtype=torch.int32)}

    def _summarize(
        self, protocol: Protocol, matches: dict[str, Matches], curves: Curves | None
    ) -> dict[str, Any]:
        """`curves` are those of the headline average, if they have been found already."""
        shown = self.max_detection_thresholds
        named = summary.pycocotools_statistics(Protocol("coco"), shown)
        statistics = [_within(protocol, each) for each in named]
        summaries = {
            average: summary.Summary.of_arrays(protocol, curves.precision, curves.recall)
            if curves and average == self.average
            else summary.Summary.of_matches(protocol, each, statistics, thread_count())
            for average, each in matches.items()
        }
        values = {}
        for each, statistic in zip(named, statistics, strict=True):
            kind = "mar" if each.measure == "recall" else "map"
            key = _KEYS.get(each.name) or f"{kind}_{each.cap if each.size == 'all' else each.size}"
            values[key] = summaries[self.average].mean(statistic)

        per_class: list[Any] = [[-1.0], [-1.0]]
        if self.class_metrics:
            precision, recall = (summaries["macro"].by_class(statistics[at]) for at in (0, 8))
            assert precision is not None and recall is not None
            per_class = [np.nan_to_num(each.mean(axis=0), nan=-1) for each in (precision, recall)]
        tensors = {key: [-1.0 if value is None else value] for key, value in values.items()}
        tensors |= {"map_per_class": per_class[0], f"mar_{shown[-1]}_per_class": per_class[1]}
        return {key: torch.tensor(value, dtype=torch.float32) for key, value in tensors.items()}

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        return self._plot(val, ax)


def _to_tensor(packets: Sequence[Packet]) -> Tensor:
    data = bytearray().join([piece for packet in packets for piece in packet.pieces()])
    return torch.frombuffer(data, dtype=torch.uint8)


def _with_only(images: Sequence[Image], keys: set[str]) -> Sequence[Image]:
    """torchmetrics reads no other keys, such as image_id."""
    if keys.issuperset(set().union(*images)):
        return images
    return [{key: image[key] for key in keys & image.keys()} for image in images]


def _within(protocol: Protocol, statistic: Statistic) -> Statistic:
    """VOC has no caps unless it was given some."""
    return (
        statistic if statistic.cap in protocol.caps else statistic._replace(cap=protocol.cell_cap)
    )


def _edit_as_torchmetrics(table: Table, images: Sequence[Image]) -> None:
    """It finds widths in the tensors' own precision, and takes an area of 0 for none."""
    table.box_gives_area = False
    if len(table.areas) and not table.areas.min() > 0:
        table.flags[~(table.areas > 0)] &= ~np.uint16(_core.HAS_AREA)
    filled = (each["boxes"] for each in images if len(table.boxes) and np.shape(each["boxes"])[0])
    dtype = getattr(next(filled, None), "dtype", None)
    if table.box_format == "xywh" or dtype not in (torch.float32, torch.float16, torch.bfloat16):
        return
    if (table.box_format, dtype) == ("xyxy", torch.float32):  # the usual case, many times as fast
        table.boxes = np.ascontiguousarray(table.boxes)
        _core.to_float32_sizes(table.boxes)
    else:
        boxes = torch.tensor(table.boxes, dtype=dtype)
        low, high = boxes[:, :2], boxes[:, 2:]
        if table.box_format == "cxcywh":
            low[:], high[:] = low - high / 2, low + high / 2
        high -= low
        table.boxes = to_numpy(boxes).astype(float)
    table.box_format = "xywh"


def _with_mask_areas(boxes: Table, masks: Table) -> Table:
    """With both IoU types, an object's size is its mask's under either."""
    boxless = replace(masks, flags=masks.flags & ~np.uint16(_core.HAS_BOX))
    measured = with_outlines(boxless, None, 1)
    return replace(
        boxes, areas=measured.areas, flags=boxes.flags | (measured.flags & _core.HAS_AREA)
    )


def _pooled(scene: Scene) -> Scene:
    truth, detections = scene.truth.as_one_class(), scene.detections.as_one_class()
    return replace(scene, truth=truth, detections=detections, class_ids=[0])


def _overlap_packet(scene: Scene, listed: Array, name: str) -> Packet:
    found = _core.scene_overlaps(scene)
    header = {
        "name": name,
        "images": len(scene.image_ids),
        "listed": np.flatnonzero(listed).tolist(),
        "cells": [(image, scene.class_ids[category]) for image, category, _ in found],
    }
    return Packet(header, [matrix.astype(np.float32) for *_, matrix in found])


def _overlaps(packets: Sequence[Packet], matches: Matches) -> dict[tuple[Any, Any], Any]:
    classes, first = positions_of(matches.class_ids), 0
    images: list[int] = []
    found = []
    for header, matrices in packets:
        places = {image: len(images) + at for at, image in enumerate(header["listed"])}
        for (image, label), matrix in zip(header["cells"], matrices, strict=True):
            found.append((places[image], classes[label], torch.tensor(matrix)))
        images += [first + image for image in header["listed"]]
        first += header["images"]
    return overlaps_by_cell(images, matches.class_ids, found)
