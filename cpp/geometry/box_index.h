// Finds the boxes that touch a given one, so that dense scenes never form the whole IoU matrix.
#pragma once

#include <span>
#include <vector>

#include "geometry/box.h"
#include "support/ranking.h"

namespace boxscore {

class BoxIndex {
  public:
    // `boxes` must outlive the searches. `padding` is BoxRules::padding().
    void build(std::span<const Box> boxes, double padding = 0);

    // The positions of all boxes that touch `box`, and perhaps of others, in no set order.
    std::span<const uint32_t> near(const Box& box) {
        return {found_.data(), entries_.empty() ? always_ : search(box)};
    }

  private:
    size_t search(const Box& box);

    struct Entry {
        double top, right, bottom;
        uint32_t position;
    };

    double padding_ = 0;
    // Boxes that every search returns: all when there are few, else those far wider than usual.
    size_t always_ = 0;
    Column<uint32_t> found_;
    // The rest, by left edge, with the furthest right edge so far.
    Column<Entry> entries_;
    Column<double> lefts_, reach_;
    Column<Ranked> order_, scratch_;
};

}  // namespace boxscore
