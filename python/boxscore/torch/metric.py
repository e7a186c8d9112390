"""torchmetrics' MeanAveragePrecision on boxscore's engine."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

from boxscore import _core, stored
from boxscore.arguments import choice, fractions
from boxscore.compat.base.cells import overlaps_by_cell
from boxscore.engine import checks, summary
from boxscore.engine.matches import Curves, Matches, accumulate, concatenate
from boxscore.engine.pairing import pair
from boxscore.engine.rules import Protocol, Statistic
from boxscore.engine.scene import Scene, match, prepare
from boxscore.engine.tables import Table, in_order
from boxscore.errors import InputError
from boxscore.formats import DETECTIONS, TRUTH, Reading, read_batch
from boxscore.geometries import GEOMETRIES
from boxscore.geometries.outlines import with_outlines
from boxscore.protocols import get_protocol
from boxscore.runtime import thread_count
from boxscore.torch.batches import Image, columns_of, from_tensor, images_of, to_tensor, with_sizes

_USUAL_CAPS = [1, 10, 100]
_KEYS = {"AP": "map", "AP50": "map_50", "AP75": "map_75"}


class MeanAveragePrecision(Metric):
    """Takes the arguments and inputs of torchmetrics' class, and gives the same keys.

    `protocol` may also be "voc07" or "voc12". `backend` is accepted and has no effect.
    """

    __module__ = "boxscore.torch"
    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    plot_lower_bound = 0.0
    plot_upper_bound = 1.0

    batches: list[torch.Tensor]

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
        self.box_format = choice("box_format", box_format, ("xyxy", "xywh", "cxcywh"))
        iou_types = [iou_type] if isinstance(iou_type, str) else iou_type
        self.iou_type = tuple(choice("iou_type", each, ("bbox", "segm")) for each in iou_types)
        self.average = choice("average", average, ("macro", "micro"))
        self.class_metrics, self.extended_summary = class_metrics, extended_summary
        self.protocol = choice("protocol", protocol, ("coco", "voc07", "voc12"))
        rules = get_protocol(protocol)
        if protocol == "coco":
            # torchmetrics takes its defaults from float32, which moves borderline cases.
            iou_thresholds = iou_thresholds or torch.linspace(0.5, 0.95, 10).tolist()
            rec_thresholds = rec_thresholds or torch.linspace(0, 1, 101).tolist()
        self.iou_thresholds = list(iou_thresholds or rules.iou_thresholds)
        self.rec_thresholds = list(rec_thresholds or rules.recall_points)
        self.max_detection_thresholds = sorted(max_detection_thresholds or _USUAL_CAPS)
        self._caps_were_given = max_detection_thresholds is not None
        self._rules(self.iou_type[0])
        self.add_state("batches", default=[], dist_reduce_fx=None)

    def _rules(self, iou_type: str) -> Protocol:
        """From the attributes as they are now, since users assign to them."""
        caps, points = sorted(self.max_detection_thresholds), self.rec_thresholds
        if len(caps) != 3:
            raise InputError("max_detection_thresholds must have a length of 3")
        rules = get_protocol(
            self.protocol,
            iou_type=iou_type,
            iou_thresholds=self.iou_thresholds,
            max_detections=caps,
        )
        usual = get_protocol(self.protocol, iou_type=iou_type).caps
        return replace(
            rules,
            caps=tuple(caps) if self._caps_were_given or caps != _USUAL_CAPS else usual,
            recall_points=fractions("rec_thresholds", points) if len(points) else (),
        )

    def update(self, preds: Sequence[Image], target: Sequence[Image]) -> None:
        lists = isinstance(preds, Sequence) and isinstance(target, Sequence)
        if not lists or len(preds) != len(target):
            raise InputError(
                "preds and target must be lists of one length, with one dict per image"
            )
        geometry = {GEOMETRIES[each].array_key for each in self.iou_type}
        found = columns_of(preds, DETECTIONS, {*geometry, "scores"})
        truth = columns_of(target, TRUTH, {*geometry, "iscrowd", "difficult", "area"})
        if "boxes" in geometry and self.protocol == "coco":
            for columns, images in ((found, preds), (truth, target)):
                columns["boxes"] = with_sizes(columns["boxes"], self.box_format, images)
        # Matching waits for compute(), but a batch that it would refuse must not enter the state.
        if geometry != {"boxes"} or not np.isfinite(truth["boxes"]).all():
            for scene in self._scenes(images_of(found), images_of(truth)):
                match(scene, 1)
        # A MetricCollection shares the state of metrics whose first batch left the same state.
        setting = self.protocol, self.box_format, self.iou_type
        self.batches.append(to_tensor(detections=found, truth=truth, setting=setting))

    def _scenes(self, detections: list[Image], truth: list[Image]) -> list[Scene]:
        """One for each IoU type, with the areas that torchmetrics would give."""
        is_coco, threads, scenes = self.protocol == "coco", thread_count(), {}
        for iou_type in self.iou_type:
            reading = Reading(iou_type, threads, "xywh" if is_coco else self.box_format)
            sides = read_batch(truth, detections, reading)
            sides[1].table.box_gives_area = not is_coco
            scenes[iou_type] = prepare(pair(*sides, self._rules(iou_type), {}, threads), threads)
        if scenes.keys() >= {"bbox", "segm"}:
            boxes = scenes["bbox"].truth
            sized = boxes._replace(table=_with_mask_areas(boxes.table, scenes["segm"].truth.table))
            scenes["bbox"] = replace(scenes["bbox"], truth=sized)
        return list(scenes.values())

    def _sync_dist(
        self, dist_sync_fn: Callable[..., Any] = gather_all_tensors, process_group: Any = None
    ) -> None:
        """One tensor a rank, however many batches it has seen, even none."""
        empty = to_tensor()
        joined = torch.cat([empty, *(each.cpu() for each in self.batches)]).to(self.device)
        self.batches = list(dist_sync_fn(joined, group=process_group or self.process_group))

    def compute(self) -> dict[str, Any]:
        batches = [batch for tensor in self.batches for batch in from_tensor(tensor)]
        detections, truth = (
            [image for batch in batches if side in batch for image in images_of(batch[side])]
            for side in ("detections", "truth")
        )
        # A state that was stored in format version 1 holds matches, and no geometry.
        earlier = [batch["matched"] for batch in batches if "matched" in batch]
        scenes, threads = self._scenes(detections, truth), thread_count()
        labels = in_order({*scenes[0].class_ids}.union(*(each["labels"] for each in earlier)))
        output: dict[str, Any] = {}
        for scene in scenes:
            protocol, matches = scene.protocol, {}
            pooled = {"macro": scene, "micro": _pooled(scene)}
            # Per-class numbers need classes kept apart, even if the headline ones do not.
            for average in {self.average, *["macro"] * self.class_metrics}:
                found = match(pooled[average], threads)
                if earlier:
                    name = f"{protocol.iou_type} {average}"
                    found = concatenate([*(each[name] for each in earlier), found], threads)
                matches[average] = found.with_classes(labels if average == "macro" else [0])
            headline, curves = matches[self.average], None
            checks.announce(headline.notices)
            if self.extended_summary:
                curves = accumulate(headline, protocol, threads, with_scores=True)
            values = self._summarize(protocol, matches, curves)
            if curves:
                values["ious"] = _overlaps(pooled[self.average])
                values |= {name: torch.tensor(array) for name, array in curves._asdict().items()}
            prefix = f"{protocol.iou_type}_" if len(self.iou_type) > 1 else ""
            output |= {prefix + key: value for key, value in values.items()}
        return output | {"classes": torch.tensor(labels, dtype=torch.int32)}

    def _summarize(
        self, protocol: Protocol, matches: dict[str, Matches], curves: Curves | None
    ) -> dict[str, Any]:
        """`curves` are those of the headline average, if they have been found already."""
        shown = sorted(self.max_detection_thresholds)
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

    def __getstate__(self) -> dict[str, Any]:
        return stored.pack(**super().__getstate__())

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(stored.unpack(state))


def _within(protocol: Protocol, statistic: Statistic) -> Statistic:
    """VOC has no caps unless it was given some."""
    return (
        statistic if statistic.cap in protocol.caps else statistic._replace(cap=protocol.cell_cap)
    )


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


def _overlaps(scene: Scene) -> dict[tuple[Any, Any], Any]:
    found = [
        (image, cls, torch.tensor(matrix, dtype=torch.float32))
        for image, cls, matrix in _core.scene_overlaps(scene)
    ]
    return overlaps_by_cell(scene.image_ids, scene.class_ids, found)
