// The order of detections: best score first, NaN last.
#pragma once

#include <bit>
#include <cmath>
#include <span>

#include "support/column.h"
#include "support/parallel.h"
#include "support/table.h"

namespace boxscore {

// An integer that rises as the score falls.
inline uint64_t rank_key(double score) {
    if (std::isnan(score)) return ~uint64_t{1};              // which leaves room to add 1
    const auto bits = std::bit_cast<uint64_t>(score + 0.0);  // -0 + 0 is +0, so the zeros tie
    return bits >> 63 ? bits : bits ^ (~uint64_t{0} >> 1);
}

struct Ranked {
    uint64_t key;
    Row row;
    uint32_t tiebreak;

    Ranked() = default;
    Ranked(uint64_t key, uint32_t tiebreak, Row row) : key(key), row(row), tiebreak(tiebreak) {}

    // By key, then tiebreak, then row, with no branch.
    bool operator<(const Ranked& other) const {
        const auto rest = [](const Ranked& item) {
            return uint64_t{item.tiebreak} << 32 | item.row;
        };
        return key < other.key + (rest(*this) < rest(other));
    }
};

// Items that tie in both key and tiebreak must come in order of row.
void sort_ranked(std::span<Ranked> items, Column<Ranked>& scratch, const Workers& workers);
void sort_ranked(std::span<Ranked> items, Column<Ranked>& scratch);

// Finds where other items would stand among some sorted ones.
class RankIndex {
  public:
    // `sorted` is not empty, and must outlive the searches.
    void build(std::span<const Ranked> sorted);
    // For each item, how many of the sorted ones are less.
    void count_before(std::span<const Ranked> items, uint32_t* counts) const;

  private:
    size_t bucket_of(uint64_t key) const { return (std::clamp(key, low_, high_) - low_) >> shift_; }

    std::span<const Ranked> sorted_;
    // Buckets evenly divide the range of the keys. A search covers as much as the fullest holds.
    uint64_t low_ = 0, high_ = 0;
    int shift_ = 0;
    uint32_t fullest_ = 0;
    Column<uint32_t> starts_;
};

}  // namespace boxscore
