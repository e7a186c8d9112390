"""boxscore, standing in for xtcocotools."""

from boxscore.compat import provided
from boxscore.compat.pycocotools import mask
from boxscore.compat.xtcocotools import coco, cocoeval

provided.provide(__name__, coco=coco, cocoeval=cocoeval, mask=mask)
