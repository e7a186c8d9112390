"""xtcocotools.cocoeval"""

from dataclasses import replace
from typing import Any

import numpy as np

from boxscore.arguments import positive_numbers
from boxscore.compat.dialect import Dialect, pose_protocol
from boxscore.compat.provided import left_out, not_provided
from boxscore.compat.pycocotools import params as pycocotools
from boxscore.engine.rules import Protocol, Statistic, Step
from boxscore.errors import InputError
from boxscore.geometries.keypoints import PERSON_SIGMAS
from boxscore.protocols.crowdpose import (
    SizedByShareOfBox,
    WithoutAreas,
    WithoutKeypointCounts,
    WithoutUnseenPoses,
)
from boxscore.protocols.wholebody import POINTS, SIGMAS, BodyParts

# The iouTypes that read other fields than 'keypoints', and the parts of the body in each.
_PARTS = {f"keypoints_{part}": [part] for part in POINTS if part != "body"}
_PARTS["keypoints_wholebody"] = list(POINTS)


class Params(pycocotools.Params):
    def __init__(self, iouType: str = "segm") -> None:
        super().__init__("keypoints" if "keypoints" in iouType else iouType)
        self.iouType, self._no_match = iouType, -1


class COCOeval(Dialect):
    """`iouType` may also be keypoints_crowd, _body, _foot, _face, _lefthand, _righthand or
    _wholebody. Without `use_area`, an object's size is 0.53 of its box."""

    _stands_in_for, _stats_format = "xtcocotools", " .3f"
    get_type_result = left_out("xtcocotools.cocoeval.COCOeval.get_type_result")
    split = left_out("xtcocotools.cocoeval.COCOeval.split")

    def __init__(
        self,
        cocoGt: Any = None,
        cocoDt: Any = None,
        iouType: str = "keypoints",
        sigmas: Any = None,
        use_area: bool = True,
    ) -> None:
        self.sigmas = np.array(PERSON_SIGMAS) if sigmas is None else sigmas
        self.use_area = use_area
        self.anno_file = getattr(cocoGt, "anno_file", None)
        super().__init__(cocoGt, cocoDt, iouType)

    @property
    def score_key(self) -> str:
        iou_type = self.params.iouType
        return f"{iou_type.removeprefix('keypoints_')}_score" if iou_type in _PARTS else "score"

    @score_key.setter
    def score_key(self, key: str) -> None:
        """For poses, xtcocotools chooses the key again when it evaluates."""
        if key != "score" and "keypoints" not in self.params.iouType:
            raise NotImplementedError(not_provided(f"xtcocotools.COCOeval.score_key = {key!r}"))

    def _new_params(self, iouType: str) -> Params:
        return Params(iouType)

    def _protocol_of_params(self, params: Any) -> Protocol:
        iou_type = params.iouType
        if "keypoints" not in iou_type:
            steps = (SizedByShareOfBox(keeps_stated=bool(self.use_area)),)
            return replace(pycocotools.to_protocol(params), steps=steps)
        sigmas = positive_numbers("sigmas", self.sigmas)
        poses: list[Step] = [] if iou_type == "keypoints_crowd" else [WithoutKeypointCounts()]
        if iou_type in _PARTS:
            poses.append(BodyParts(tuple(_PARTS[iou_type]), self.score_key))
            sigmas = _among_all_points(sigmas, iou_type)
        poses += [WithoutUnseenPoses(), *[WithoutAreas()] * (not self.use_area)]
        return replace(pose_protocol(params), parameters=sigmas, steps=tuple(poses))

    def _statistics_under(self, protocol: Protocol) -> list[Statistic]:
        is_sized = self.params.iouType != "keypoints_crowd"
        return [
            each for each in super()._statistics_under(protocol) if is_sized or each.size == "all"
        ]

    def _stats_and_lines(self) -> tuple[list[float], list[str]]:
        values, lines = super()._stats_and_lines()
        if self.params.iouType != "keypoints_crowd":
            return values, lines
        more_values, more_lines = self._crowding_summary()
        return values + more_values, lines + more_lines


def _among_all_points(sigmas: tuple[float, ...], iou_type: str) -> tuple[float, ...]:
    """A part's sigmas, in their places among the 133 that BodyParts picks from."""
    first, end = POINTS[_PARTS[iou_type][0]].start, POINTS[_PARTS[iou_type][-1]].stop
    if len(sigmas) != end - first:
        raise InputError(f"{iou_type} needs {end - first} sigmas, not {len(sigmas)}.")
    return (*SIGMAS[:first], *sigmas, *SIGMAS[end:])
