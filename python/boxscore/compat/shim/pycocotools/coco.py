import sys

from boxscore.compat.pycocotools import coco

sys.modules[__name__] = coco
