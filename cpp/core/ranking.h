// The order of detections: best score first, NaN last.
#pragma once

#include <bit>
#include <cmath>
#include <span>

#include "core/column.h"
#include "core/parallel.h"
#include "core/table.h"

namespace boxscore {

// An integer that rises as the score falls.
inline uint64_t rank_key(double score) {
    if (std::isnan(score)) return ~uint64_t{0};
    const auto bits = std::bit_cast<uint64_t>(score + 0.0);  // -0 + 0 is +0, so the zeros tie
    return bits >> 63 ? bits : bits ^ (~uint64_t{0} >> 1);
}

struct Ranked {
    uint64_t key;
    uint32_t tiebreak;
    Row row;
};

// A stable sort by key, then tiebreak.
void sort_ranked(std::span<Ranked> items, Column<Ranked>& scratch, const Workers& workers);
void sort_ranked(std::span<Ranked> items, Column<Ranked>& scratch);

}  // namespace boxscore
