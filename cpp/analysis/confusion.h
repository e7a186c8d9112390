// Which classes are taken for which.
#pragma once

#include "curves/accumulate.h"

namespace boxscore {

// Counts as (classes + 1) squared: a row for each true class and a column for each detected
// one, with background last. `matches` are the scene's, whose rules have one threshold and size.
//
// The true positives that reach `score` fill the diagonal. The false positives and the missed
// objects of each image are then matched again, with classes set aside.
Column<int64_t> count_confusions(const Scene& scene, const Matches& matches, double score,
                                 const Workers& workers);

}  // namespace boxscore
