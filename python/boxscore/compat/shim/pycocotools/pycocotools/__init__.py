"""boxscore, standing in for pycocotools."""

from boxscore.compat import provided
from boxscore.compat.pycocotools import coco, cocoeval, mask

provided.provide(__name__, coco=coco, cocoeval=cocoeval, mask=mask)
