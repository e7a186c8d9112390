"""pycocotools' Params, and the Protocol that they amount to."""

import copy
import operator
from collections.abc import Iterable
from dataclasses import replace
from functools import cache, lru_cache
from types import SimpleNamespace
from typing import Any

import numpy as np

from boxscore import _core
from boxscore.arguments import choice, fractions, positive_numbers
from boxscore.engine.rules import NO_CAP, Protocol
from boxscore.errors import InputError
from boxscore.geometries import GEOMETRIES
from boxscore.protocols import get_protocol


class Params:
    __module__ = "boxscore"

    def __init__(self, iouType: str = "segm") -> None:
        if has_sigmas(usual_protocol(choice("iouType", iouType, GEOMETRIES))):
            self.setKpParams()
        else:
            self.setDetParams()
        self.iouType = iouType
        self.useSegm: int | None = None

    def setDetParams(self) -> None:
        self._set_defaults(usual_protocol("bbox"))

    def setKpParams(self) -> None:
        defaults = usual_protocol("keypoints")
        self._set_defaults(defaults)
        self.kpt_oks_sigmas: Any = np.array(defaults.parameters)

    def _set_defaults(self, defaults: Protocol) -> None:
        self.imgIds: Any = []
        self.catIds: Any = []
        self.iouThrs: Any = np.array(defaults.iou_thresholds)
        self.recThrs: Any = np.array(defaults.recall_points)
        self.maxDets: Any = list(defaults.caps)
        self.areaRng: Any = [list(bounds) for bounds in defaults.size_ranges]
        self.areaRngLbl: Any = list(defaults.size_names)
        self.useCats: Any = 1


class SavedParams(Params):
    """eval["params"]: the same values, but pickled so that they load without boxscore."""

    __slots__ = ("_original", "are_own")

    def __init__(self, params: Any, are_own: bool) -> None:
        self.__dict__, self._original = vars(params), params
        self.are_own = are_own
        """Whether they were the evaluator's, and not an argument of accumulate()."""

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_original"), name)

    def __reduce__(self) -> tuple[Any, ...]:
        return SimpleNamespace, (), vars(self)


def has_sigmas(protocol: Protocol) -> bool:
    """pycocotools has Params and a computeOks of their own for such a geometry."""
    geometry = GEOMETRIES.get(protocol.iou_type)
    return geometry is not None and geometry.parameter_name == "sigmas"


def to_protocol(params: Any) -> Protocol:
    iou_type = params.iouType  # a subclass may have one of its own
    try:
        ranges = tuple((float(low), float(high)) for low, high in params.areaRng)
        caps = tuple(int(min(cap, NO_CAP)) for cap in params.maxDets)
        if not ranges or min(caps) < 0:
            raise ValueError
    except (TypeError, ValueError):
        raise InputError(
            "params.areaRng must be a list of [low, high], and params.maxDets a list of counts."
        ) from None
    return _varied(
        iou_type,
        iou_thresholds=fractions("params.iouThrs", params.iouThrs),
        parameters=parameters_of(params, iou_type),
        size_names=tuple(params.areaRngLbl)[: len(ranges)],
        size_ranges=ranges,
        caps=caps,
        recall_points=tuple(np.ravel(params.recThrs).tolist()),
    )


@lru_cache
def _varied(iou_type: str, **changes: Any) -> Protocol:
    """A loop over images asks for the same one thousands of times."""
    return replace(usual_protocol(iou_type), iou_type=iou_type, **changes)


@cache
def usual_protocol(iou_type: str) -> Protocol:
    return get_protocol(iou_type=iou_type if iou_type in GEOMETRIES else None)


def parameters_of(params: Any, iou_type: str) -> tuple[float, ...]:
    usual = usual_protocol(iou_type)
    name = usual.geometry.parameter_name
    given = getattr(params, "kpt_oks_sigmas" if name == "sigmas" else name, None)
    return usual.parameters if given is None else positive_numbers(name, given)


def snapshot(params: Any) -> Any:
    """As copy.deepcopy, which would spend longer on the ids than the evaluation takes."""
    copied = copy.copy(params)
    for name, value in vars(params).items():
        if name in ("imgIds", "catIds", "iouThrs", "recThrs", "maxDets", "areaRngLbl"):
            setattr(copied, name, copy.copy(value))
        elif name == "areaRng" and isinstance(value, list):
            copied.areaRng = list(map(copy.copy, value))
        elif not isinstance(value, str | int | None):
            setattr(copied, name, copy.deepcopy(value))
    return copied


def plain_ids(ids: Any) -> list[Any]:
    """Python's own values, from any nest of lists, arrays, sets, numpy scalars and tensors."""
    if hasattr(ids, "tolist"):
        ids = ids.tolist()
    if isinstance(ids, str | bytes) or not isinstance(ids, Iterable):
        return [ids]
    if type(ids) is list and _core.integers_of(ids) is not None:
        return ids.copy()
    if set(map(type, ids)) <= {int, np.int64}:
        return list(map(operator.index, ids))
    return [id_ for each in ids for id_ in plain_ids(each)]


def class_ids_of(params: Any) -> list[Any]:
    """The classes that evalImgs and eval run over."""
    return plain_ids(params.catIds) if params.useCats else [-1]


def no_match_mark(params: Any) -> int:
    """What dtMatches and gtMatches hold where there is no match."""
    return getattr(params, "_no_match", 0)


def as_numpy_scalars(ids: list[Any]) -> list[Any]:
    """pycocotools leaves its ids so. Those that numpy would round or turn into text stay as is."""
    if (array := _core.integers_of(ids)) is not None:
        return list(array)
    array = np.array(ids)
    return list(array) if array.tolist() == ids else ids
