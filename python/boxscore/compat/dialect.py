"""What the relatives of pycocotools add to its COCOeval in the same way."""

import math
from types import SimpleNamespace
from typing import Any

import numpy as np

from boxscore.compat.provided import not_provided
from boxscore.compat.pycocotools.cocoeval import COCOeval
from boxscore.compat.pycocotools.params import plain_ids, snapshot, to_protocol
from boxscore.engine.rules import AP, FREQUENCIES, PRECISIONS, RECALLS, Protocol, Statistic
from boxscore.engine.summary import Summary
from boxscore.errors import InputError
from boxscore.protocols.wholebody import BodyParts

CROWD_STATISTICS = (*PRECISIONS[:3], *RECALLS)
_CROWDING = {"easy": (-math.inf, 0.2), "medium": (0.2, 0.8), "hard": (0.8, math.inf)}


def summary_line(statistic: Statistic, thresholds: Any, setting: str, value: str) -> str:
    title = "Recall     (AR)" if statistic.measure == "recall" else "Precision  (AP)"
    iou = f"{statistic.iou:.2f}" if statistic.iou else f"{thresholds[0]:.2f}:{thresholds[-1]:.2f}"
    return f" Average {title} @[ IoU={iou:<9} | {setting}] = {value}"


def frequency_index(statistic: Statistic) -> int | None:
    return list(FREQUENCIES).index(statistic.frequency) if statistic.frequency else None


def also_called(name: str) -> Any:
    """A second name for an attribute."""
    return property(lambda self: getattr(self, name), lambda self, new: setattr(self, name, new))


def pose_protocol(params: Any) -> Protocol:
    """For any of the iouTypes whose names hold "keypoints"."""
    return to_protocol(SimpleNamespace(**vars(params) | {"iouType": "keypoints"}))


class Dialect(COCOeval):
    _package: str

    def _evaluate_each_cell(self, overlap_name: str) -> None:
        """A cell's dicts cannot say which classes are partly labelled, or a body part's score."""
        protocol = self._protocol(self.params)
        if protocol.only_listed_classes or any(type(each) is BodyParts for each in protocol.steps):
            what = "with replaced steps for LVIS or WholeBody"
            raise NotImplementedError(not_provided(f"{self._package}.{type(self).__name__} {what}"))
        super()._evaluate_each_cell(overlap_name)

    def _mean(self, statistic: Statistic, classes: Any = None) -> float:
        """From `eval`, over all classes or those at these positions; -1 if it is undefined."""
        if not self.eval:
            raise InputError("Please run accumulate() first")
        arrays = (np.asarray(self.eval[key]) for key in ("precision", "recall"))
        averages = Summary.of_arrays(self._protocol(self.eval["params"]), *arrays)
        marks = None if classes is None else np.isin(range(len(averages.held)), classes).tolist()
        mean = averages.mean(statistic, marks)
        return np.float64(-1 if mean is None else mean)

    def _frequency_groups(self) -> list[list[int]]:
        """The positions among the evaluated classes of the rare, common and frequent ones."""
        categories = self.cocoGt.loadCats(plain_ids(self.params.catIds))
        return [
            [at for at, each in enumerate(categories) if each.get("frequency") == letter]
            for letter in FREQUENCIES
        ]

    def _crowding_summary(self) -> tuple[list[float], list[str]]:
        """CrowdPose's AP on its easy, medium and hard images, rounded as its tools round it."""
        images = self.cocoGt.loadImgs(plain_ids(self.params.imgIds))
        for image in images:
            if not isinstance(image.get("crowdIndex"), int | float | np.number):
                raise InputError(
                    f"the ground truth, image {image['id']!r}: keypoints_crowd needs a number "
                    "'crowdIndex'. For other data sets, use 'keypoints'."
                )
        values, lines = [], []
        for name, (low, high) in _CROWDING.items():
            part = Dialect.__new__(type(self))
            vars(part).update(vars(self), _say=lambda _: None, params=snapshot(self.params))
            part.params.imgIds = [each["id"] for each in images if low <= each["crowdIndex"] < high]
            COCOeval.accumulate(part)
            values.append(float(np.round(part._mean(AP), 4)))
            setting = f"type={name:>6} | maxDets={self.params.maxDets[-1]:>3} "
            lines.append(summary_line(AP, self.params.iouThrs, setting, f"{values[-1]:.3f}"))
        return values, lines
