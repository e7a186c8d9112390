// Greedy non-maximum suppression within each image and class.
#pragma once

#include "geometry/scene.h"
#include "support/parallel.h"

namespace boxscore {

// For each detection of a scene of upright or rotated boxes, whether a better one that was kept
// overlaps it by more than `threshold`.
Column<bool> find_suppressed(const Scene& scene, const Workers& workers, double threshold);

}  // namespace boxscore
