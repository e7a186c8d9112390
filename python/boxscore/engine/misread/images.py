"""Another reading of image ids: as the stems of the images' file names."""

import re
from dataclasses import replace

from boxscore.engine.misread.evidence import Finding, Meetings, as_given, lead_of
from boxscore.engine.misread.sample import draw
from boxscore.engine.scene import Scene, Side
from boxscore.engine.tables import look_up

_NUMBERED = re.compile(r"(?:^|[/\\])([0-9]{1,30})(?:\.\w+)?$")


def misread_image_ids(scene: Scene, given: Meetings) -> Finding | None:
    side = scene.detections
    by_stem: dict[int | str, int] = {}
    for position, name in enumerate(scene.image_fields.column("file_name")):
        if isinstance(name, str) and (found := _NUMBERED.search(name)):
            by_stem[found[1]] = by_stem[int(found[1])] = position
    lookup = look_up(side.table.image.values, by_stem)
    if not by_stem or (lookup == side.image.lookup).all():
        return None
    sample = draw(replace(scene, detections=Side.of(side.table, lookup, side.cls.lookup))).by_size()
    lead = lead_of(sample, as_given(sample), given)
    return lead and Finding(
        sample.detections.name,
        "the image ids look like the stems of the file names, and not the ground truth's ids",
        f"{lead.evidence} on the image of that file name.",
        "Give each result the 'id' of the image with that 'file_name'",
        {"image_ids": "stem"},
    )
