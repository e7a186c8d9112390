// Reads well-formed run-length text eight numbers at a time, where the processor can.
#pragma once

#include "geometry/rle/mask.h"

namespace boxscore {

class QuickRleText {
  public:
    // False for text that is broken or unusual, which is left to read_rle_text().
    bool read(std::string_view text, Size size);

    // These describe the text last read.
    Extent extent() const { return extent_; }
    void write_edges(Column<int64_t>& edges) const;

  private:
    Column<char> padded_;
    Column<int32_t> inner_runs_;  // all but the first and the last
    Extent extent_;
};

}  // namespace boxscore
