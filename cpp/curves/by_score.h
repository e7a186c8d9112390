// Precision and true positives as functions of the score threshold.
#pragma once

#include "curves/accumulate.h"

namespace boxscore {

// Each is classes x thresholds.
struct ByScore {
    Column<double> precision, hits;
};

// In the first size range, at the first IoU. Between two detections' scores the values follow a
// straight line. `thresholds` rise evenly from 0 to 1.
ByScore sample_by_score(const Matches& matches, std::span<const double> thresholds);

}  // namespace boxscore
