"""The metric of format version 1, which matched each batch at once and kept no geometry.

Its tensors stay in the state as they are, and compute() puts their matches before the newer ones.
"""

import itertools
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import make_dataclass, replace
from typing import Any

from boxscore.engine.matches import Matches, concatenate
from boxscore.engine.rules import NO_CAP, Protocol
from boxscore.engine.scene import Scene, match
from boxscore.errors import InputError
from boxscore.stored.version1.values import Packet, State


def attributes(old: State) -> State:
    """Version 1 went by `_protocols`, whatever was assigned to the attributes later."""
    new = dict(old)
    name, protocol = new.pop("_state_name"), new.pop("_protocols")[0]

    def renamed(states: State) -> State:
        return {"batches" if key == name else key: value for key, value in states.items()}

    for key in ("_defaults", "_persistent", "_reductions", "_cache"):
        new[key] = new[key] and renamed(new[key])
    return renamed(new) | {
        "protocol": protocol.name,
        "iou_thresholds": list(protocol.iou_thresholds),
        "rec_thresholds": list(protocol.recall_points),
        "_caps_were_given": protocol.cell_cap < NO_CAP,
        "sigmas": None,
        "as_given": False,
    }


def state_name(protocols: Sequence[Protocol], metric: Any) -> str:
    """The key in a state_dict, which is a checksum of the settings as they were printed then."""
    fields = "name iou_type iou_thresholds sigmas size_names size_ranges caps image_cap"
    fields += " devkit_matching federated ignored_flags crowd_flags recall_points epsilon"
    fields += " pixel_inclusive min_score nms_iou"
    printed = make_dataclass("Protocol", fields.split())
    fixed = {"sigmas": (), "federated": False, "pixel_inclusive": None}
    fixed["devkit_matching"] = metric.protocol != "coco"
    old = [
        printed(*(fixed[name] if name in fixed else getattr(each, name) for name in fields.split()))
        for each in protocols
    ]
    averages = [metric.average, *["macro"] * (metric.average == "micro" and metric.class_metrics)]
    setting = old, metric.box_format, metric.average, averages, metric.extended_summary
    return f"batches_{zlib.crc32(repr(setting).encode()):08x}"


class Earlier:
    """The old batches of a state."""

    def __init__(self, matched: Iterable[Any]) -> None:
        self._settings, self._packets = [], defaultdict(list)
        self.labels: set[int] = set()
        for each in matched:
            if isinstance(each, Packet):
                self._packets[each.header["name"]].append(each)
                self.labels.update(each.header.get("labels", ()))
            else:
                self._settings.append(each)

    def match(self, scene: Scene, average: str, threads: int) -> Matches:
        """Those of the old batches, and then those of the scene."""
        protocol = scene.protocol
        tallies = [each.tally() for each in self._packets[f"{protocol.iou_type} {average}"]]
        if (self.labels and not tallies) or any(
            each["thresholds"] != list(protocol.iou_thresholds) or each["cap"] < protocol.cell_cap
            for each in self._settings
        ):
            raise InputError(
                "an earlier boxscore stored these batches without their boxes, so they cannot be "
                "scored with other settings. Put the settings back, or call reset()."
            )
        in_pixels = scene.pixel_inclusive or any(each["in_pixels"] for each in tallies)
        old = [(in_pixels and each["as_pixels"]) or each["batches"] for each in tallies]
        new = match(replace(scene, pixel_inclusive=in_pixels), threads)
        return concatenate([*itertools.chain(*old), new], threads)

    def overlaps(self, iou_type: str) -> tuple[int, list[int], dict[tuple[int, Any], Any]]:
        """The count of images, those that `ious` lists, and the matrices by image and class."""
        places, cells, first = [], {}, 0
        for header, matrices, _ in self._packets[f"{iou_type} ious"]:
            for (image, cls), matrix in zip(header["cells"], matrices, strict=True):
                cells[first + image, cls] = matrix
            places += [first + image for image in header["listed"]]
            first += header["images"]
        return first, places, cells
