"""What the relatives of pycocotools add to its COCOeval in the same way."""

from types import SimpleNamespace
from typing import Any

import numpy as np

from boxscore.compat.base.accumulation import curves_of, means, summary_line
from boxscore.compat.provided import not_provided
from boxscore.compat.pycocotools.cocoeval import COCOeval
from boxscore.compat.pycocotools.params import plain_ids, snapshot, to_protocol
from boxscore.engine.rules import AP, FREQUENCIES, Protocol, Statistic
from boxscore.errors import InputError
from boxscore.protocols.crowdpose import LEVELS
from boxscore.protocols.wholebody import BodyParts


def frequency_groups(truth: Any, class_ids: Any, order: Any) -> list[list[int]]:
    """The positions among these classes of those with each frequency, such as "r"."""
    letters = [each.get("frequency") for each in truth.loadCats(plain_ids(class_ids))]
    return [[at for at, own in enumerate(letters) if own == letter] for letter in order]


def frequency_index(statistic: Statistic) -> int | None:
    return list(FREQUENCIES).index(statistic.frequency) if statistic.frequency else None


def also_called(name: str) -> Any:
    """A second name for an attribute."""
    return property(lambda self: getattr(self, name), lambda self, new: setattr(self, name, new))


def pose_protocol(params: Any) -> Protocol:
    """For any of the iouTypes whose names hold "keypoints"."""
    return to_protocol(SimpleNamespace(**vars(params) | {"iouType": "keypoints"}))


class Dialect(COCOeval):
    _stands_in_for: str

    def _evaluate_each_cell(self, overlap_name: str) -> None:
        """A cell's dicts cannot say which classes are partly labelled, or a body part's score."""
        protocol = self._protocol_of_params(self.params)
        if protocol.only_listed_classes or any(type(each) is BodyParts for each in protocol.steps):
            what = "with replaced steps for LVIS or WholeBody"
            raise NotImplementedError(
                not_provided(f"{self._stands_in_for}.{type(self).__name__} {what}")
            )
        super()._evaluate_each_cell(overlap_name)

    def _crowding_summary(self) -> tuple[list[float], list[str]]:
        """CrowdPose's AP on its easy, medium and hard images, rounded as its tools round it."""
        images = self.cocoGt.loadImgs(plain_ids(self.params.imgIds))
        for image in images:
            if not isinstance(image.get("crowdIndex"), int | float | np.number):
                raise InputError(
                    f"the ground truth, image {image['id']!r}: keypoints_crowd needs a number "
                    "'crowdIndex'. For other data sets, use 'keypoints'."
                )
        (parts, evaluated), params = self._matches_and_params(), snapshot(self.params)
        values, lines = [], []
        for name, (low, high) in LEVELS.items():
            params.imgIds = [each["id"] for each in images if low <= each["crowdIndex"] < high]
            curves = curves_of(parts, evaluated, params, self._protocol_of_params)
            (mean,) = means(curves._asdict(), self._protocol_of_params(params), [AP])
            values.append(float(np.round(mean, 4)))
            setting = f"type={name:>6} | maxDets={params.maxDets[-1]:>3} "
            lines.append(summary_line(AP, params.iouThrs, setting, f"{values[-1]:.3f}"))
        return values, lines
