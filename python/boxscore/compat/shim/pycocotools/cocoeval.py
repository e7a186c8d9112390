import sys

from boxscore.compat import cocoeval

sys.modules[__name__] = cocoeval
