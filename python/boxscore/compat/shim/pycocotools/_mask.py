from boxscore.compat.mask import *  # noqa: F403
from boxscore.compat.mask import frPyObjects

frBbox = frPoly = frUncompressedRLE = frPyObjects
