import sys

from boxscore.compat import mask

sys.modules[__name__] = mask
