"""Task 1 of DOTA (Xia et al., CVPR 2018), as its devkit scores it."""

from dataclasses import replace

from boxscore.protocols.voc import VOC07

DOTA = replace(VOC07, name="dota", iou_type="obb", strictly_above=True, pixel_inclusive=False)
