"""torchmetrics' MeanAveragePrecision on boxscore's engine."""

import contextlib
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
import torch.distributed as dist
from torchmetrics import Metric
from torchmetrics.utilities.distributed import gather_all_tensors

from boxscore import stored
from boxscore.arguments import choice, positive_numbers
from boxscore.engine.scene import match
from boxscore.errors import InputError
from boxscore.formats import DETECTIONS, TRUTH
from boxscore.formats.per_image import image_ids_of
from boxscore.geometries import GEOMETRIES
from boxscore.protocols import get_protocol
from boxscore.runtime import PathLike, thread_count
from boxscore.torch import batches, coco_files, scoring
from boxscore.torch.batches import Image, to_tensor

_SETTINGS = {"iou_thresholds", "rec_thresholds", "max_detection_thresholds", "sigmas"}
_SETTINGS |= {"class_metrics", "extended_summary", "average", "as_given"}


def _state_view(side: str, key: str) -> Any:
    def one_per_image(metric: Any) -> list[Any]:
        return batches.state_list(getattr(batches.unpacked(metric.batches), side), key)

    return property(one_per_image)


class MeanAveragePrecision(Metric):
    """Takes the arguments and inputs of torchmetrics' class, and gives the same keys.

    `protocol` may also be "voc07" or "voc12", and `iou_type` "keypoints", with its `sigmas`.
    `as_given` switches off the check for misread input. `backend` has no effect.
    """

    __module__ = "boxscore.torch"
    # forward() looks for misread input only once, or even a rare false alarm would stop a long run.
    _has_scored_a_batch = False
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
        self.max_detection_thresholds = sorted(max_detection_thresholds or scoring.USUAL_CAPS)
        self._caps_were_given = max_detection_thresholds is not None
        for each in self.iou_type:
            scoring.rules_of(self, each)
        self.add_state("batches", default=[], dist_reduce_fx=None)

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if name in _SETTINGS:
            self._computed = None

    def update(self, preds: Sequence[Image], target: Sequence[Image]) -> None:
        lists = isinstance(preds, Sequence) and isinstance(target, Sequence)
        if not lists or len(preds) != len(target):
            raise InputError("preds and target must be lists of one length: one dict per image")
        keys = {GEOMETRIES[each].array_key for each in self.iou_type}
        found = batches.columns_of(preds, DETECTIONS, {*keys, "scores"})
        truth = batches.columns_of(target, TRUTH, {*keys, "iscrowd", "difficult", "area"})
        for columns, images in ((found, preds), (truth, target)):
            if "boxes" in columns and self.protocol == "coco":
                columns["boxes"] = batches.with_sizes(columns["boxes"], self.box_format, images)
        ids = None
        with contextlib.suppress(InputError):  # torchmetrics lets this key hold anything
            ids = image_ids_of(target, TRUTH)
        # Matching waits for compute(), but a batch that it would refuse must not enter the state.
        if keys != {"boxes"} or not np.isfinite(truth["boxes"]).all():
            for scene in scoring.scenes_of(self, *map(batches.images_of, (found, truth))):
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
        kept, self.batches = self.batches, []
        super().set_dtype(dst_type)
        self.batches = kept
        return self

    def _copy_state_dict(self) -> dict[str, Any]:
        """A batch never changes, so each forward() need not clone all the earlier ones."""
        has_other_states = len(self._defaults) > 1
        return super()._copy_state_dict() if has_other_states else {"batches": [*self.batches]}

    def _sync_dist(
        self, dist_sync_fn: Callable[..., Any] = gather_all_tensors, process_group: Any = None
    ) -> None:
        """One tensor per rank, however many batches it has seen, even none."""
        group = process_group or self.process_group
        joined = torch.cat([to_tensor(), *(each.cpu() for each in self.batches)])
        self.batches = [joined.to(_gathering_device(group, self.device))]
        super()._sync_dist(dist_sync_fn, process_group)

    def compute(self) -> dict[str, Any]:
        return scoring.output_of(self)

    def plot(self, val: Any = None, ax: Any = None) -> Any:
        return self._plot(val, ax)

    def tm_to_coco(self, name: str = "tm_map_input") -> None:
        """Writes the input so far to {name}_preds.json and {name}_target.json."""
        detections, truth, matched = batches.unpacked(self.batches)
        if matched:
            raise InputError("an earlier boxscore stored some batches without their boxes.")
        for image in (*detections, *truth):
            if "boxes" in image and self.protocol != "coco":
                image["boxes"] = batches.with_sizes(image["boxes"], self.box_format, [image])
        coco_files.write_files(name, detections, truth)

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
            from boxscore.stored.version1.metric import attributes

            super().__setstate__(attributes(state))
            _note_old_settings(self)
        else:
            super().__setstate__(*stored.unpack(state)["attributes"])

    def _load_from_state_dict(self, state_dict: dict[str, Any], prefix: str, *others: Any) -> None:
        if any(key.startswith(f"{prefix}batches_") for key in state_dict):
            from boxscore.stored.version1.metric import state_name

            key = prefix + state_name(
                [scoring.rules_of(self, each) for each in self.iou_type], self
            )
            if key in state_dict:  # or else its settings were others, and torch reports the key
                self.batches, self._computed = [*state_dict.pop(key)], None
                _note_old_settings(self)
        super()._load_from_state_dict(state_dict, prefix, *others)


def _note_old_settings(metric: MeanAveragePrecision) -> None:
    """The batches of format version 1 do not say how they were matched, so a further one does."""
    rules = scoring.rules_of(metric, metric.iou_type[0])
    if metric.batches:
        settings = {"thresholds": list(rules.iou_thresholds), "cap": rules.cell_cap}
        metric.batches.append(to_tensor(matched=settings))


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
