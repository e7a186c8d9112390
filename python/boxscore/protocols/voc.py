"""PASCAL VOC, as its official devkit scores it."""

import math
from dataclasses import replace

from boxscore.engine.rules import AR, NO_CAP, PRECISIONS, RECALL_BY_SIZE, Protocol

VOC12 = Protocol(
    "voc12",
    iou_thresholds=(0.5,),
    match_rule="best_only",
    overlap_ties="first",
    box_arithmetic="corners",
    pixel_inclusive=None,
    tie_order="input",
    ignored=("iscrowd", "difficult"),
    crowds=(),
    size_names=("all",),
    size_ranges=((-math.inf, math.inf),),
    caps=(NO_CAP,),
    recall_points=(),
    epsilon=0.0,
    averaging="by_class",
    statistics=(*PRECISIONS, AR, RECALL_BY_SIZE),
)
VOC07 = replace(VOC12, name="voc07", recall_points=tuple(k * 0.1 for k in range(11)))
