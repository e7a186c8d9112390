import sys

from boxscore.compat import coco

sys.modules[__name__] = coco
