// Matches a whole scene.
#pragma once

#include "matching/image.h"
#include "matching/matcher.h"

namespace boxscore {

// The rank of a detection that took no part: over a cap, or in no evaluated cell.
inline constexpr uint32_t unranked = UINT32_MAX;

// Few distinct patterns of outcomes occur, so each object holds only the number of its pattern,
// its verdict. Columns line up with the rows of the tables.
struct SceneMatches {
    Column<uint8_t> outcomes;  // verdicts x size ranges x thresholds; verdict 0 is all ignored
    Column<uint32_t> ranks;    // within the detection's cell
    Column<int32_t> detection_verdicts;
    Column<int32_t> truth_verdicts;  // a positive wherever its outcome is not `ignored`
    SceneFindings findings;
    // Only when asked for: the truth row that each detection met in lane 0, or -1, and the overlap.
    Column<int32_t> partners;
    Column<double> partner_overlaps;
};

// `then` is called for each image once it is matched, on the thread that matched it.
SceneMatches match(const Scene& scene, const Workers& workers, bool with_partners,
                   const std::function<void(Image&, SceneMatches&)>& then = {});

}  // namespace boxscore
