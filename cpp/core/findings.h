// What is awkward in the input. The core counts; boxscore/checks.py judges and words it.
#pragma once

#include <algorithm>
#include <array>
#include <limits>

#include "core/table.h"

namespace boxscore {

// clang-format off
#define BOXSCORE_FAULTS(X)                                                                  \
    X(no_score) X(nan_score) X(bad_area) X(bad_marker) X(ignore_without_crowd)              \
    X(bad_box) X(non_finite_box) X(negative_box)                                            \
    X(no_mask) X(box_as_mask) X(bad_mask) X(bad_rle) X(rle_sum) X(mask_size)                \
    X(no_image_size) X(huge_image) X(huge_bitmap)                                           \
    X(odd_polygon) X(non_finite_polygon) X(huge_polygon)                                    \
    X(pose_length) X(non_finite_pose) X(pose_without_area)
// clang-format on

#define BOXSCORE_ENUMERATOR(name) name,
#define BOXSCORE_NAME(name) #name,
enum class Fault { BOXSCORE_FAULTS(BOXSCORE_ENUMERATOR) };
inline constexpr std::array fault_names = {BOXSCORE_FAULTS(BOXSCORE_NAME)};
#undef BOXSCORE_ENUMERATOR
#undef BOXSCORE_NAME
#undef BOXSCORE_FAULTS

// The faults of one table.
struct Findings {
    struct Tally {
        size_t count = 0;
        Row first = std::numeric_limits<Row>::max();

        void add(const Tally& other) {
            count += other.count;
            first = std::min(first, other.first);
        }
    };
    std::array<Tally, fault_names.size()> tallies;

    void note(Fault fault, Row row) { tallies[static_cast<size_t>(fault)].add({1, row}); }
    void add(const Findings& other) {
        for (size_t fault = 0; fault < tallies.size(); ++fault) {
            tallies[fault].add(other.tallies[fault]);
        }
    }
};

}  // namespace boxscore
