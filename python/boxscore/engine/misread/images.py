"""Other readings of image ids: as the stems of file names, as places in a list, or off by one."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from boxscore.engine.misread.evidence import Finding, Meet, as_given, lead_of
from boxscore.engine.misread.sample import draw
from boxscore.engine.scene import Scene, Side
from boxscore.engine.tables import Array, Places

_NUMBERED = re.compile(r"(?:^|[/\\])([0-9]{1,30})(?:\.\w+)?$")


class _Reading(NamedTuple):
    lookup: Array
    """The position of the image that each of the detections' ids stands for."""
    claim: str
    remedy: str
    fix: Mapping[str, Any] = {}


def _readings(scene: Scene) -> Iterator[_Reading]:
    used, given = scene.detections.table.image.values, scene.detections.image.lookup
    names, count = scene.image_fields.column("file_name"), len(scene.image_ids)
    by_stem: dict[int | str, int] = {}
    for position, name in enumerate(names):
        if isinstance(name, str) and (found := _NUMBERED.search(name)):
            by_stem[found[1]] = by_stem[int(found[1])] = position
    yield _Reading(
        np.array([by_stem.get(id_, -1) for id_ in used], np.int32),
        "like the stems of the file names, and not the ground truth's ids",
        "Give each result the 'id' of the image with that 'file_name'",
        {"image_ids": "stem"},
    )
    for step, claim, which in ((1, "1 too low", "next"), (-1, "1 too high", "previous")):
        lookup = np.where((given >= 0) & (given + step < count), given + step, -1)
        yield _Reading(lookup, claim, f"Give each result the id of the {which} image")
    orders = {"as it lists them": scene.image_fields.places, "by id": range(count)}
    if all(isinstance(name, str) for name in names):
        orders["by file name"] = names
    for order, keys in orders.items():
        for first in (0, 1):
            positions = sorted(range(len(keys)), key=keys.__getitem__)
            yield _Reading(
                np.array([*positions, -1], np.int32)[
                    Places(range(first, first + len(keys))).of(used)
                ],
                f"like places among the ground truth's images, {order} and counted from {first}",
                "Give each result the id of the image in that place",
            )


def misread_image_ids(scene: Scene, given: Meet) -> Finding | None:
    side, best, finding = scene.detections, 0.0, None
    tried, placed = {side.image.lookup.tobytes()}, np.count_nonzero(side.image.lookup >= 0)
    for lookup, claim, remedy, fix in _readings(scene):
        if lookup.tobytes() in tried or 2 * np.count_nonzero(lookup >= 0) < placed:
            continue
        tried.add(lookup.tobytes())
        sample = draw(replace(scene, detections=Side.of(side.table, lookup, side.cls.lookup)))
        sample = sample.confident().by_size()
        if (lead := lead_of(sample, as_given(sample), given)) and lead.fit > best:
            best, evidence = lead.fit, f"{lead.evidence} when read that way."
            claim = f"the image ids look {claim}"
            finding = Finding(sample.detections.name, claim, evidence, remedy, fix)
    return finding
