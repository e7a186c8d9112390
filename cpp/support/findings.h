// What is awkward in the input. The core counts; boxscore/engine/checks.py judges and words it.
#pragma once

#include <algorithm>
#include <limits>
#include <map>
#include <string_view>

#include "support/table.h"

namespace boxscore {

// A string literal: the name under which Python keeps the fault's text.
using Fault = std::string_view;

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
    std::map<Fault, Tally> tallies;

    void note(Fault fault, Row row) { tallies[fault].add({1, row}); }
    void add(const Findings& other) {
        for (const auto& [fault, tally] : other.tallies) tallies[fault].add(tally);
    }
};

}  // namespace boxscore
