"""Masks, judged by their boundaries too (Cheng et al., CVPR 2021)."""

from dataclasses import replace

from boxscore.geometries.geometry import Geometry
from boxscore.geometries.segm import SEGM

# A boundary is this share of the image's diagonal thick.
BOUNDARY: Geometry = replace(
    SEGM, name="boundary", parameter_name="dilation_ratio", parameters=(0.02,)
)
