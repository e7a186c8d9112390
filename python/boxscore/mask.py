"""pycocotools' mask functions, under the name that `import boxscore.mask` finds."""

import sys

from boxscore.compat.pycocotools import mask
from boxscore.compat.pycocotools.mask import *  # noqa: F403

# One module under both names, so that patching a function in either takes effect.
sys.modules[__name__] = mask
