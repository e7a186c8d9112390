"""torchmetrics' MeanAveragePrecision on boxscore's engine."""

import contextlib
import importlib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

from boxscore import _core, stored
from boxscore.arguments import choice, fractions, positive_numbers
from boxscore.compat.base.cells import overlaps_by_cell
from boxscore.engine import checks, coverage, misread, summary
from boxscore.engine.matches import Curves, Matches, accumulate
from boxscore.engine.pairing import pair
from boxscore.engine.rules import AR, NO_CAP, Protocol, Statistic
from boxscore.engine.scene import Scene, match, prepare
from boxscore.engine.tables import Table, in_order
from boxscore.errors import InputError
from boxscore.formats import DETECTIONS, TRUTH, Reading
from boxscore.formats.memory import read_batch
from boxscore.formats.per_image import image_ids_of
from boxscore.geometries import GEOMETRIES
from boxscore.geometries.outlines import with_outlines
from boxscore.protocols import get_protocol
from boxscore.runtime import PathLike, thread_count
from boxscore.torch import coco_files
from boxscore.torch.batches import (
    Image,
    columns_of,
    from_tensor,
    images_of,
    state_list,
    to_tensor,
    with_sizes,
)

_USUAL_CAPS = [1, 10, 100]
_KEYS = {"AP": "map", "AP50": "map_50", "AP75": "map_75", "AR50": "mar_50", "AR75": "mar_75"}
_SETTINGS = {"iou_thresholds", "rec_thresholds", "max_detection_thresholds", "sigmas"}
_SETTINGS |= {"class_metrics", "extended_summary", "average", "as_given"}
_REMEDIES = misread.Interface(("box_format", "as_given"))


def _state_view(side: str, key: str) -> Any:
    return property(lambda metric: state_list(metric._images()[side], key), doc="One per image.")


class MeanAveragePrecision(Metric):
    """Takes the arguments and inputs of torchmetrics' class, and gives the same keys.

    `protocol` may also be "voc07" or "voc12", and `iou_type` "keypoints", with its `sigmas`.
    `as_given` switches off the check for misread input. `backend` has no effect.
    """

    __module__ = "boxscore.torch"
    is_differentiable = False
    higher_is_better = True
    full_state_update = False
    plot_lower_bound = 0.0
    plot_upper_bound = 1.0

    warn_on_many_detections = True
    """It has no effect."""

    batches: list[torch.Tensor]
    # torchmetrics' own state, unpacked from `batches` on request.
    detection_box = _state_view("detections", "boxes")
    detection_mask = _state_view("detections", "masks")
    detection_scores = _state_view("detections", "scores")
    detection_labels = _state_view("detections", "labels")
    groundtruth_box = _state_view("truth", "boxes")
    groundtruth_mask = _state_view("truth", "masks")
    groundtruth_labels = _state_view("truth", "labels")
    groundtruth_crowds = _state_view("truth", "iscrowd")
    groundtruth_area = _state_view("truth", "area")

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
        *,
        sigmas: Sequence[float] | None = None,
        as_given: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.box_format = choice("box_format", box_format, ("xyxy", "xywh", "cxcywh"))
        self.iou_type = _iou_types(iou_type)
        if sigmas is not None and "keypoints" not in self.iou_type:
            raise InputError("sigmas are for iou_type='keypoints'.")
        self.sigmas = None if sigmas is None else list(positive_numbers("sigmas", sigmas))
        self.as_given = as_given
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
        for each in self.iou_type:
            self._rules(each)
        self.add_state("batches", default=[], dist_reduce_fx=None)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in _SETTINGS:
            self._computed = None

    def _rules(self, iou_type: str) -> Protocol:
        """From the attributes as they are now, since users assign to them."""
        caps, points = self.max_detection_thresholds, self.rec_thresholds
        if len(caps) != 3:
            raise InputError("max_detection_thresholds must have a length of 3")
        get_protocol(max_detections=caps)
        rules = get_protocol(
            self.protocol,
            iou_type=iou_type,
            iou_thresholds=self.iou_thresholds,
            sigmas=self.sigmas if iou_type == "keypoints" else None,
        )
        caps = sorted(map(int, caps))
        if self._caps_were_given or caps != _USUAL_CAPS:  # VOC has no cap, and poses have one
            rules = replace(rules, caps=tuple(caps[-1:] if iou_type == "keypoints" else caps))
        return replace(
            rules,
            recall_points=fractions("rec_thresholds", points) if len(points) else (),
            # Ranks have no order of arrival, so their tied scores go by image id if there is one.
            tie_order="image" if self._is_synced else "input",
        )

    def update(self, preds: Sequence[Image], target: Sequence[Image]) -> None:
        lists = isinstance(preds, Sequence) and isinstance(target, Sequence)
        if not lists or len(preds) != len(target):
            raise InputError(
                "preds and target must be lists of one length, with one dict per image"
            )
        keys = {GEOMETRIES[each].array_key for each in self.iou_type}
        found = columns_of(preds, DETECTIONS, {*keys, "scores"})
        truth = columns_of(target, TRUTH, {*keys, "iscrowd", "difficult", "area"})
        for columns, images in ((found, preds), (truth, target)):
            if "boxes" in columns and self.protocol == "coco":
                columns["boxes"] = with_sizes(columns["boxes"], self.box_format, images)
        ids = None
        with contextlib.suppress(InputError):  # torchmetrics lets this key hold anything
            ids = image_ids_of(target, TRUTH)
        # Matching waits for compute(), but a batch that it would refuse must not enter the state.
        if keys != {"boxes"} or not np.isfinite(truth["boxes"]).all():
            for scene in self._scenes(images_of(found), images_of(truth)):
                match(scene, thread_count())
        # A MetricCollection shares the state of metrics whose first batch left the same state.
        setting = self.protocol, self.box_format, self.iou_type
        self.batches.append(to_tensor(detections=found, truth=truth, ids=ids, setting=setting))

    def forward(self, *args: Any, **kwargs: Any) -> Any:
        """torchmetrics sets the earlier batches aside here, and a bad batch would lose them."""
        before = vars(self) | {"batches": [*self.batches]}
        try:
            return super().forward(*args, **kwargs)
        except BaseException:
            vars(self).update(before)
            raise

    def set_dtype(self, dst_type: Any) -> Any:
        """The batches are bytes, which no cast may touch."""
        batches, self.batches = self.batches, []
        super().set_dtype(dst_type)
        self.batches = batches
        return self

    def _images(self) -> dict[str, list[Any]]:
        """The dicts of the "detections" and of the "truth", and what was "matched" already."""
        batches = [batch for tensor in self.batches for batch in from_tensor(tensor)]
        filled = [batch for batch in batches if "truth" in batch]
        found = {
            side: [image for batch in filled for image in images_of(batch[side])]
            for side in ("detections", "truth")
        }
        ids = [id_ for batch in filled for id_ in batch["ids"] or ()]
        # A state that was stored in format version 1 holds matches, and no geometry or ids.
        matched = [batch["matched"] for batch in batches if "matched" in batch]
        if len(ids) == len(found["truth"]) and not matched:
            for image, id_ in zip(found["truth"], ids, strict=True):
                image["image_id"] = id_
        return found | {"matched": matched}

    def _scenes(self, detections: list[Image], truth: list[Image]) -> list[Scene]:
        """One for each IoU type, with the areas that torchmetrics would give."""
        is_coco, threads, scenes = self.protocol == "coco", thread_count(), {}
        for iou_type in self.iou_type:
            reading = Reading(iou_type, threads, "xywh" if is_coco else self.box_format)
            objects, found = read_batch(truth, detections, reading)
            objects.table.written_as = found.table.written_as = self.box_format
            found.table.box_gives_area = iou_type == "keypoints" or not is_coco
            scene = prepare(pair(objects, found, self._rules(iou_type), {}, threads), threads)
            scenes[iou_type] = replace(scene, rows_are_ordered=True)
        if scenes.keys() >= {"bbox", "segm"}:
            boxes, masks = scenes["bbox"].truth, scenes["segm"].truth
            sized = boxes._replace(table=_with_mask_areas(boxes.table, masks.table))
            scenes["bbox"] = replace(scenes["bbox"], truth=sized)
        return list(scenes.values())

    def _copy_state_dict(self) -> dict[str, Any]:
        """A batch never changes, so each forward() need not clone all the earlier ones."""
        return (
            super()._copy_state_dict() if len(self._defaults) > 1 else {"batches": [*self.batches]}
        )

    def _sync_dist(
        self, dist_sync_fn: Callable[..., Any] = gather_all_tensors, process_group: Any = None
    ) -> None:
        """One tensor per rank, however many batches it has seen, even none."""
        group = process_group or self.process_group
        joined = torch.cat([to_tensor(), *(each.cpu() for each in self.batches)])
        self.batches = [joined.to(_gathering_device(group, self.device))]
        super()._sync_dist(dist_sync_fn, process_group)

    def compute(self) -> dict[str, Any]:
        images, threads = self._images(), thread_count()
        scenes = self._scenes(images["detections"], images["truth"])
        earlier = _version1().Earlier(images["matched"]) if images["matched"] else None
        labels = in_order({*scenes[0].class_ids, *(earlier.labels if earlier else ())})
        is_whole = self._should_unsync  # which is off while forward() scores one batch
        output: dict[str, Any] = {}
        for scene in scenes:
            protocol, matches = scene.protocol, {}
            pooled = {"macro": scene, "micro": _pooled(scene)}
            # Per-class numbers need classes kept apart, even if the headline ones do not.
            for average in {self.average, *["macro"] * self.class_metrics}:
                own = pooled[average]
                found = earlier.match(own, average, threads) if earlier else match(own, threads)
                matches[average] = found.with_classes(labels if average == "macro" else [0])
            if not self.as_given:
                classes = None if "macro" in matches else ()
                misread.check(scene, _REMEDIES, classes)
            headline, curves = matches[self.average], None
            checks.announce((*headline.notices, *(coverage.notices(headline) if is_whole else ())))
            if self.extended_summary:
                curves = accumulate(headline, protocol, threads, with_scores=True)
            values = self._summarize(protocol, matches, curves)
            if curves:
                values["ious"] = _overlaps(pooled[self.average], headline.class_ids, earlier)
                values |= {name: torch.tensor(array) for name, array in curves._asdict().items()}
            prefix = f"{protocol.iou_type}_" if len(self.iou_type) > 1 else ""
            output |= {prefix + key: value for key, value in values.items()}
        return output | {"classes": torch.tensor(labels, dtype=torch.int32)}

    def _summarize(
        self, protocol: Protocol, matches: dict[str, Matches], curves: Curves | None
    ) -> dict[str, Any]:
        """`curves` are those of the headline average, if they have been found already."""
        usual, shown = Protocol("coco"), sorted(map(int, self.max_detection_thresholds))
        if protocol.iou_type == "keypoints":
            usual = get_protocol(iou_type="keypoints")
            shown = [protocol.cell_cap] if protocol.cell_cap < NO_CAP else shown[-1:]
        named = summary.pycocotools_statistics(usual, shown)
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
            precision, recall = map(summaries["macro"].by_class, (statistics[0], AR))
            assert precision is not None and recall is not None
            per_class = [np.nan_to_num(each.mean(axis=0), nan=-1) for each in (precision, recall)]
        tensors = {key: [-1.0 if value is None else value] for key, value in values.items()}
        tensors |= {"map_per_class": per_class[0], f"mar_{shown[-1]}_per_class": per_class[1]}
        return {key: torch.tensor(value, dtype=torch.float32) for key, value in tensors.items()}

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        return self._plot(val, ax)

    def tm_to_coco(self, name: str = "tm_map_input") -> None:
        """Writes the input so far to {name}_preds.json and {name}_target.json."""
        images = self._images()
        if images["matched"]:
            raise InputError("an earlier boxscore stored some batches without their boxes.")
        for image in (*images["detections"], *images["truth"]):
            if "boxes" in image and self.protocol != "coco":
                image["boxes"] = with_sizes(image["boxes"], self.box_format, [image])
        coco_files.write_files(name, images["detections"], images["truth"])

    @staticmethod
    def coco_to_tm(
        coco_preds: PathLike,
        coco_target: PathLike,
        iou_type: str | Sequence[str] = ("bbox",),
        backend: str = "pycocotools",
    ) -> tuple[list[Image], list[Image]]:
        """The arguments of update() from COCO's files, for box_format="xywh"."""
        keys = {GEOMETRIES[each].array_key for each in _iou_types(iou_type)}
        return coco_files.read_files(coco_preds, coco_target, keys)

    def __getstate__(self) -> dict[str, Any]:
        return stored.pack(attributes=[super().__getstate__()])

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "_state_name" in state:
            super().__setstate__(_version1().attributes(state))
            self._note_old_settings()
        else:
            super().__setstate__(*stored.unpack(state)["attributes"])

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        if any(key.startswith(f"{prefix}batches_") for key in state_dict):
            key = prefix + _version1().state_name([*map(self._rules, self.iou_type)], self)
            if key in state_dict:  # or else its settings were others, and torch reports the key
                self.batches, self._computed = [*state_dict.pop(key)], None
                self._note_old_settings()
        super()._load_from_state_dict(state_dict, prefix, *others)

    def _note_old_settings(self) -> None:
        if self.batches:
            self.batches.append(to_tensor(**_version1().matched_at(self._rules(self.iou_type[0]))))


def _version1() -> Any:
    return importlib.import_module("boxscore.stored.version1.metric")


def _iou_types(given: str | Sequence[str]) -> tuple[str, ...]:
    names = [given] if isinstance(given, str) or not given else given
    return tuple(choice("iou_type", each, ("bbox", "segm", "keypoints")) for each in names)


def _gathering_device(group: Any, own: torch.device) -> torch.device:
    """One that the group's backend can send from. A metric that was never moved is on the CPU."""
    if not (dist.is_available() and dist.is_initialized()):
        return own
    # A name such as "nccl", or one per kind of device, as in "cpu:gloo,cuda:nccl".
    backend = str(dist.get_backend(group))
    kinds = dist.Backend.backend_capability.get(backend) or re.findall(r"(\w+):", backend)
    if "cpu" in kinds:
        return torch.device("cpu")
    return own if own.type in kinds or not kinds else torch.device(kinds[0])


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


def _overlaps(scene: Scene, class_ids: list[Any], earlier: Any) -> dict[tuple[Any, Any], Any]:
    """By class, and by each image's place in the order of arrival."""
    none: Any = 0, [], {}
    first, listed, found = earlier.overlaps(scene.protocol.iou_type) if earlier else none
    places = {id_: at for at, id_ in enumerate(scene.truth.table.image.values, first)}
    for image, cls, matrix in _core.scene_overlaps(scene):
        found[places[scene.image_ids[image]], scene.class_ids[cls]] = matrix
    cells = overlaps_by_cell([*listed, *places.values()], class_ids, ())
    return cells | {key: torch.tensor(each, dtype=torch.float32) for key, each in found.items()}
