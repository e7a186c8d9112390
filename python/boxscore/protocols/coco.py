"""COCO, as pycocotools 2.0.11 scores it. Its rules are the defaults of Protocol."""

from boxscore.engine.rules import PRECISIONS, RECALL_BY_SIZE, RECALLS, Protocol

COCO = Protocol("coco")
COCO_POSES = Protocol(
    "coco",
    iou_type="keypoints",
    size_names=("all", *COCO.size_names[2:]),
    size_ranges=(COCO.size_ranges[0], *COCO.size_ranges[2:]),
    caps=(20,),
    statistics=(*PRECISIONS, *RECALLS, RECALL_BY_SIZE),
)
VARIANTS = COCO, COCO_POSES
