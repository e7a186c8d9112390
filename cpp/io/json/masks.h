// Segmentations in JSON. Polygons stay unparsed until masks are asked for.
#pragma once

#include "geometry/rle/packed.h"
#include "io/columns.h"
#include "io/json/value.h"
#include "support/parallel.h"

namespace boxscore {

// How a run-length object was written, which is what it takes to restore it.
enum class RleLayout : char { other, size_first, counts_first };

// Packs {"size": ..., "counts": ...}. Counts given as a list are skipped unless `with_lists`.
RleLayout pack_json_rle(json::value& object, bool with_lists, Column<double>& scratch,
                        Column<char>& packed);

// A copy of `masks` with those that are JSON text parsed, or nothing if none is.
std::optional<RaggedColumn<char>> parse_masks(const Ragged<char>& masks, const Workers& workers);

}  // namespace boxscore
