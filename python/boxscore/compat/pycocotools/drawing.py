"""COCO.showAnns"""

from typing import Any

import numpy as np

from boxscore.engine.tables import Record
from boxscore.errors import InputError, import_extra

_CROWD_COLOUR = (0.0, 0.65, 0.4)


def show_annotations(coco: Any, annotations: list[Record], draw_boxes: bool) -> int | None:
    if not annotations:
        return 0
    first = annotations[0]
    if not {"segmentation", "keypoints", "bbox"} & first.keys():
        if "caption" not in first:
            raise InputError("showAnns needs annotations with masks, keypoints, boxes or captions.")
        print(*(annotation["caption"] for annotation in annotations), sep="\n")
        return None

    axes = import_extra("matplotlib.pyplot", "matplotlib", "showAnns").gca()
    from matplotlib.collections import PatchCollection
    from matplotlib.patches import Polygon

    axes.set_autoscale_on(False)
    outlines, colours = [], []
    for annotation in annotations:
        colour = tuple(np.random.uniform(0.4, 1, 3))  # noqa: NPY002  clients seed the global state
        shape = annotation.get("segmentation") or []
        if isinstance(shape, dict):
            tint = _CROWD_COLOUR if annotation.get("iscrowd") else colour
            axes.imshow(coco.annToMask(annotation)[..., None] * np.array([*tint, 0.5]))
            shape = []
        if draw_boxes:
            x, y, width, height = annotation["bbox"]
            shape = [*shape, [x, y, x, y + height, x + width, y + height, x + width, y]]
        outlines += [Polygon(np.reshape(part[: len(part) // 2 * 2], (-1, 2))) for part in shape]
        colours += [colour] * len(shape)
        if isinstance(annotation.get("keypoints"), list):
            skeleton = coco.cats[annotation["category_id"]].get("skeleton", [])
            _draw_pose(axes, np.reshape(annotation["keypoints"], (-1, 3)), skeleton, colour)
    axes.add_collection(PatchCollection(outlines, facecolor=colours, linewidths=0, alpha=0.4))
    axes.add_collection(
        PatchCollection(outlines, facecolor="none", edgecolors=colours, linewidths=2)
    )
    return None


def _draw_pose(axes: Any, points: Any, skeleton: list[list[int]], colour: Any) -> None:
    for bone in skeleton:
        ends = points[np.subtract(bone, 1)]
        if (ends[:, 2] > 0).all():
            axes.plot(ends[:, 0], ends[:, 1], linewidth=3, color=colour)
    # A hidden point keeps its black rim.
    for least, rim in ((0, "black"), (1, colour)):
        x, y, _ = points[points[:, 2] > least].T
        axes.plot(x, y, "o", markersize=8, color=colour, markeredgecolor=rim, markeredgewidth=2)
