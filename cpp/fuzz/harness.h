// What the libFuzzer harnesses share.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "geometry/rle/mask.h"

namespace boxscore {

inline void require(bool holds, const char* claim) {
    if (holds) return;
    std::fprintf(stderr, "not true: %s\n", claim);
    std::abort();
}

// What must hold of any mask that was read without a fault.
inline void check_mask(const Mask& mask) {
    require(mask.edges.size() % 2 == 0 && std::ranges::is_sorted(mask.edges),
            "edges rise in pairs");
    require(mask.area() <= mask.size.pixels(), "the area fits the image");
    require(intersection(mask, mask) == mask.area(), "a mask covers itself");
    const auto [left, top, width, height] = mask.bounds();
    require(left + width <= double(mask.size.width) && top + height <= double(mask.size.height),
            "the bounds fit the image");
    require(width * height >= double(mask.area()), "the bounds hold the mask");

    Column<int64_t> runs;
    to_runs(mask, runs);
    Mask again{mask.size, {}};
    const Column<char> text = to_rle_text(runs);
    require(!read_rle_text({text.data(), text.size()}, again), "its text can be read");
    require(std::ranges::equal(again.edges, mask.edges), "its text gives the same mask");
}

}  // namespace boxscore
