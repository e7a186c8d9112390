// Every detection and object that overlap, whatever their classes.
#pragma once

#include "matching/image.h"

namespace boxscore {

struct Pairs {
    Column<Row> detections, truth;
    Column<double> overlaps;
};

// Those whose overlap reaches `least`, in no set order. Crowds are left out.
Pairs overlapping_pairs(const Scene& scene, double least, const Workers& workers);

}  // namespace boxscore
