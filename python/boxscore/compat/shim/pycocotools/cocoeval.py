import sys

from boxscore.compat.pycocotools import cocoeval

sys.modules[__name__] = cocoeval
