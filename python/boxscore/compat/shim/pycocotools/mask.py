import sys

from boxscore.compat.pycocotools import mask

sys.modules[__name__] = mask
