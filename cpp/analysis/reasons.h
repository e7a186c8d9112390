// Why each false positive is one.
#pragma once

#include "matching/match.h"

namespace boxscore {

// As match() with partners, for a scene with one threshold and one size range. Each false positive
// also gets a reason, and as its partner the object that shows it.
SceneMatches match_with_reasons(const Scene& scene, const Workers& workers,
                                Column<uint8_t>& reasons);

}  // namespace boxscore
