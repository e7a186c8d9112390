"""Poses: x, y and visibility for each point."""

import numpy as np

from boxscore.engine.tables import Array, Ragged, Table
from boxscore.geometries.geometry import COUNTS_AS_MISS, Geometry
from boxscore.geometries.outlines import SizesOf, with_outlines

# The nose, then pairs: eyes, ears, shoulders, elbows, wrists, hips, knees and ankles.
PERSON_SIGMAS = tuple(
    (np.repeat([0.26, 0.25, 0.35, 0.79, 0.72, 0.62, 1.07, 0.87, 0.89], 2)[1:] / 10).tolist()
)


def shows_no_point(poses: Ragged) -> Array:
    """For each pose, whether all its visibilities are 0. Nothing if the poses are malformed."""
    lengths = poses.end - poses.begin
    if not len(lengths) or not lengths[0] or (lengths != lengths[0]).any():
        return np.zeros(0, bool)
    return np.asarray(~(poses.to_matrix(lengths[0])[:, 2::3] > 0).any(axis=1))


def _with_visibilities(poses: Array) -> Array:
    """Points given as x and y alone are all labelled."""
    if poses.shape[2:] != (2,):
        return poses
    return np.concatenate([poses, np.ones((*poses.shape[:2], 1))], axis=2)


def _complete(table: Table, sizes_of: SizesOf, threads: int) -> Table:
    """A result without a box takes its area from its mask, if it has one."""
    is_result_with_masks = len(table.scores) and len(table.masks.begin)
    return with_outlines(table, sizes_of, threads) if is_result_with_masks else table


KEYPOINTS = Geometry(
    "keypoints",
    record_key="keypoints",
    array_key="keypoints",
    complete=_complete,
    fill_out=_with_visibilities,
    parameter_name="sigmas",
    parameters=PERSON_SIGMAS,
    errors={
        "pose_length": "'keypoints' holds {coordinates} numbers, but {parameters} sigmas call for "
        "x, y and visibility of {parameters} points. Other skeletons need their own sigmas.",
        "non_finite_pose": "a labelled keypoint is not finite. Set its visibility to 0.",
    },
    truth_warnings={
        "pose_without_area": "the pose has no positive 'area'. "
        "Keypoint similarity is scaled by area, so only exact points can match it.",
    },
    detection_warnings={
        "non_finite_pose": "a keypoint is not finite (NaN or infinity). " + COUNTS_AS_MISS
    },
)
