"""The geometries that can be scored, by the name that `iou_type` gives them."""

from boxscore.arguments import choice
from boxscore.geometries import bbox, boundary, keypoints, obb, segm
from boxscore.geometries.geometry import Geometry as Geometry

GEOMETRIES = {
    each.name: each
    for each in (bbox.BBOX, segm.SEGM, keypoints.KEYPOINTS, boundary.BOUNDARY, obb.OBB)
}


def geometry_named(iou_type: object) -> Geometry:
    return GEOMETRIES[choice("iou_type", iou_type, GEOMETRIES)]
