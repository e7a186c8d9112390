// Segmentations in JSON. Polygons stay unparsed until the moment that they are drawn.
#pragma once

#include "geometry/rle/packed.h"
#include "io/json/value.h"

namespace boxscore {

// How a run-length object was written, which is what it takes to restore it.
enum class RleLayout : char { other, size_first, counts_first };

// Packs {"size": ..., "counts": ...}. Counts given as a list are skipped unless `with_lists`.
RleLayout pack_json_rle(json::value& object, bool with_lists, Column<double>& scratch,
                        Column<char>& packed);

class JsonMaskParser {
  public:
    // From the text of a MaskKind::json to one of the other kinds. It lasts until the next call.
    std::span<const char> parse(std::string_view text);

  private:
    bool pack_plain_polygons(std::string_view text);

    PieceParser parser_;
    Column<char> padded_;
    Column<double> numbers_;
    Column<char> packed_;
};

}  // namespace boxscore
