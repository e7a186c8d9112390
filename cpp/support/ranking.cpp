#include "support/ranking.h"

#include <array>
#include <utility>

namespace boxscore {
namespace {

constexpr size_t few = 24;
constexpr int max_bucket_bits = 11;

void insertion_sort(std::span<Ranked> items) {
    for (size_t next = 1; next < items.size(); ++next) {
        const Ranked item = items[next];
        size_t at = next;
        for (; at > 0 && item < items[at - 1]; --at) items[at] = items[at - 1];
        items[at] = item;
    }
}

// Deals the items into buckets that evenly divide the range of one field, then sorts each bucket.
// A double's bits follow its logarithm, so a detector's skewed scores spread well.
template <auto field>
void bucket_sort(std::span<Ranked> items, Ranked* scratch, const Workers* workers) {
    uint64_t low = ~uint64_t{0}, high = 0;
    for (const Ranked& item : items) {
        low = std::min<uint64_t>(low, item.*field);
        high = std::max<uint64_t>(high, item.*field);
    }
    if (low == high) {
        if constexpr (sizeof(items[0].*field) == sizeof(Ranked::key)) {
            bucket_sort<&Ranked::tiebreak>(items, scratch, workers);
        }
        return;
    }
    const int bits = std::min<int>(max_bucket_bits, std::bit_width(items.size()) + 1);
    const int shift = std::max(0, static_cast<int>(std::bit_width(high - low)) - bits);
    const size_t buckets = ((high - low) >> shift) + 1;
    const auto bucket_of = [&](const Ranked& item) { return (item.*field - low) >> shift; };

    std::array<uint32_t, size_t{1} << max_bucket_bits> ends;
    std::fill_n(ends.begin(), buckets, 0);
    for (const Ranked& item : items) ++ends[bucket_of(item)];
    uint32_t total = 0;
    for (size_t bucket = 0; bucket < buckets; ++bucket) total += std::exchange(ends[bucket], total);
    for (const Ranked& item : items) scratch[ends[bucket_of(item)]++] = item;

    // Small buckets lying side by side share one insertion sort, which saves mispredicted exits.
    const auto finish = [&](size_t first, size_t last) {
        size_t unsorted = first ? ends[first - 1] : 0, begin = unsorted;
        std::copy(scratch + begin, scratch + ends[last - 1], items.begin() + begin);
        for (size_t bucket = first; bucket < last; begin = ends[bucket++]) {
            const size_t size = ends[bucket] - begin;
            if (size <= few) continue;
            insertion_sort(items.subspan(unsorted, begin - unsorted));
            bucket_sort<field>(items.subspan(begin, size), scratch + begin, nullptr);
            unsorted = ends[bucket];
        }
        insertion_sort(items.subspan(unsorted, begin - unsorted));
    };
    if (!workers) return finish(0, buckets);
    parallel_for(*workers, buckets, [&](size_t bucket, size_t) { finish(bucket, bucket + 1); });
}

void sort_with(std::span<Ranked> items, Column<Ranked>& scratch, const Workers* workers) {
    if (items.size() <= few) return insertion_sort(items);
    if (std::is_sorted(items.begin(), items.end())) return;
    scratch.clear();
    bucket_sort<&Ranked::key>(items, scratch.extend(items.size()), workers);
}

}  // namespace

void sort_ranked(std::span<Ranked> items, Column<Ranked>& scratch, const Workers& workers) {
    sort_with(items, scratch, workers.threads > 1 ? &workers : nullptr);
}

void sort_ranked(std::span<Ranked> items, Column<Ranked>& scratch) {
    sort_with(items, scratch, nullptr);
}

void RankIndex::build(std::span<const Ranked> sorted) {
    sorted_ = sorted;
    low_ = sorted.front().key;
    high_ = sorted.back().key;
    shift_ = static_cast<int>(std::bit_width((high_ - low_) / (2 * sorted.size())));
    starts_.clear();
    starts_.pad(bucket_of(high_) + 1);
    for (const Ranked& item : sorted) ++starts_[bucket_of(item.key)];
    fullest_ = std::ranges::max(starts_);
    const auto last_start = static_cast<uint32_t>(sorted.size() - fullest_);
    uint32_t total = 0;
    for (uint32_t& start : starts_) total += std::exchange(start, std::min(total, last_start));
}

// Binary searches that take each step together, so that none waits for its own last load.
void RankIndex::count_before(std::span<const Ranked> items, uint32_t* counts) const {
    for (size_t at = 0; at < items.size(); ++at) counts[at] = starts_[bucket_of(items[at].key)];
    for (size_t open = size_t{fullest_} + 1; open > 1; open -= open / 2) {
        const auto half = static_cast<uint32_t>(open / 2);
        const Ranked* const middles = &sorted_[half - 1];
        for (size_t at = 0; at < items.size(); ++at) {
            counts[at] += half & -uint32_t{middles[counts[at]] < items[at]};
        }
    }
}

}  // namespace boxscore
