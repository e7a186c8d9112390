"""The engine's values, Result and Evaluator, as format version 1 stored them."""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine import matches, rules, scene, tables
from boxscore.engine.checks import Notice
from boxscore.engine.tables import Array
from boxscore.geometries import GEOMETRIES
from boxscore.protocols import get_protocol

State = dict[str, Any]


class Dropped:
    """Stands for a value that is worked out again, or that nothing needs."""

    def __new__(cls, *fields: object) -> "Dropped":
        return super().__new__(cls)


Statistic = Summary = Dropped


class Converted:
    """Turns into today's object in place, since the pickle already refers to this one."""

    def convert(self, old: State) -> object:
        raise NotImplementedError

    def __setstate__(self, old: State) -> None:
        new: Any = self.convert(dict(old))
        vars(self).update(vars(new))
        self.__class__ = type(new)


class Protocol(Converted):
    def convert(self, old: State) -> rules.Protocol:
        """The rules that users could not set are those that go with the name."""
        usual = get_protocol(
            old["name"], iou_type=old["iou_type"] if old["iou_type"] in GEOMETRIES else None
        )
        kept = ["iou_type", "iou_thresholds", "size_names", "size_ranges", "caps", "image_cap"]
        kept += "recall_points", "min_score", "nms_iou"
        if old["pixel_inclusive"] is not None:
            kept.append("pixel_inclusive")
        return replace(usual, parameters=old["sigmas"], **{name: old[name] for name in kept})


class Table(Converted):
    def convert(self, old: State) -> tables.Table:
        renamed = {"category": "cls", "shapes": "masks", "poses": "coordinates"}
        old["origin"] = tables.Origin(old["origin"].name)
        return tables.Table(**{renamed.get(name, name): value for name, value in old.items()})


class Scene(Converted):
    def convert(self, old: State) -> scene.Scene:
        ties_by_image = old.pop("ties_by_image")
        is_ordered = old["protocol"].tie_order == "image" or not ties_by_image
        return scene.Scene(**old, rows_are_ordered=is_ordered)


class Matches(Converted):
    def convert(self, old: State) -> matches.Matches:
        return matches.Matches(**old)


def result(old: State) -> State:
    fields = "_matches", "_threads", "_class_names", "_frequencies", "_pixel_inclusive", "_scene"
    values = {name.lstrip("_"): old[name] for name in ("protocol", *fields)}
    derived = "_statistics", "_summary", "_average_precisions", "curves", "classes", "per_class"
    others = {name: old[name] for name in old if name not in ("protocol", *fields, *derived)}
    return values | {"sized": True, "attributes": [others]}


def evaluator(old: State) -> State:
    options = dict(old["settings"])
    options["class_frequencies"] = options.pop("frequencies")
    return {
        "protocol": Protocol().convert(options.pop("protocol")),
        "options": options | {"detection_box_format": None, "class_map": None, "as_given": False},
        "threads": old["threads"],
        "tally": Packet.read(np.frombuffer(old["tally"], np.uint8), 0).tally(),
    }


class Packet(NamedTuple):
    """An 8-byte length, a JSON list of that length, and then the bytes of each array."""

    header: State
    arrays: list[Array]
    end: int

    @classmethod
    def read(cls, data: Array, start: int) -> "Packet":
        at = start + 8 + int.from_bytes(data[start : start + 8].tobytes(), "little")
        _, header, layout = json.loads(data[start + 8 : at].tobytes())
        arrays = []
        for dtype, shape in layout:
            arrays.append(np.ndarray(shape, dtype, data.data, at).copy())  # which aligns it
            at += arrays[-1].nbytes
        return cls(header, arrays, at)

    def tally(self) -> State:
        """The fields of the Tally that this holds."""
        header, arrays = self.header, iter(self.arrays)

        def rows() -> matches.Rows:
            image, cls = (matches.Positions(next(arrays), next(arrays)) for _ in range(2))
            return matches.Rows(image, cls, next(arrays))

        batches = tuple(
            matches.Matches(
                image_ids,
                class_ids,
                truth=rows(),
                detections=rows(),
                scores=next(arrays),
                ranks=next(arrays),
                outcomes=next(arrays),
                notices=tuple(Notice(*notice) for notice in notices),
            )
            for image_ids, class_ids, notices in header["parts"]
        )
        split = len(batches) - header["as_pixels"]
        flags = {name: header[name] for name in ("has_ids", "in_pixels")}
        return {"batches": batches[:split], "as_pixels": batches[split:], **flags}
