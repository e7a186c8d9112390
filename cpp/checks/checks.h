// Known answers for the core alone, for builds that have no Python: other processors, and
// ThreadSanitizer. The inputs are large enough for each stage to use all of these threads.
#pragma once

#include <cmath>
#include <cstdio>
#include <string_view>

#include "io/json/file.h"

namespace boxscore::checks {

inline constexpr Workers four_threads{4};
inline int passed = 0, failed = 0;

inline void check(bool holds, std::string_view topic, std::string_view claim) {
    ++(holds ? passed : failed);
    if (holds) return;
    std::printf("FAILED %s: %s\n", std::string(topic).c_str(), std::string(claim).c_str());
}

// A sum over many detections gathers rounding errors.
inline bool near(double value, double expected) { return std::abs(value - expected) < 1e-10; }

// `list` ends with a comma in place of its last bracket.
inline Columns read_records(std::string& list, size_t block_size = 0) {
    list.back() = ']';
    JsonFile file = read_json_file(std::string_view(list), false, four_threads, block_size);
    return std::move(std::get<Records>(file).columns);
}

void check_reading();
void check_scoring();

}  // namespace boxscore::checks
