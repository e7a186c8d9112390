from boxscore.compat.pycocotools.mask import *  # noqa: F403
from boxscore.compat.pycocotools.mask import frPyObjects

frBbox = frPoly = frUncompressedRLE = frPyObjects
