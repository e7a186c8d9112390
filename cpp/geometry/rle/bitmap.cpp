// Dense masks to and from run-length form, eight pixels at a time and with no transposing.
#include <cstring>

#include "geometry/rle/mask.h"

namespace boxscore {
namespace {

uint64_t load(const uint8_t* bytes) {
    uint64_t word;
    std::memcpy(&word, bytes, sizeof word);
    return word;
}

// Calls visit(i) wherever just one of a[i] and b[i] is foreground.
template <class Visit>
void each_difference(const uint8_t* a, const uint8_t* b, int64_t count, Visit visit) {
    const auto compare = [&](int64_t begin, int64_t end) {
        for (int64_t at = begin; at < end; ++at) {
            if (!a[at] != !b[at]) visit(at);
        }
    };
    int64_t at = 0;
    for (; at + 64 <= count; at += 64) {
        uint64_t differs = 0;
        for (int word = 0; word < 64; word += 8)
            differs |= load(a + at + word) ^ load(b + at + word);
        if (!differs) continue;
        for (int64_t word = at; word < at + 64; word += 8) {
            if (load(a + word) != load(b + word)) compare(word, word + 8);
        }
    }
    for (; at + 8 <= count; at += 8) {
        if (load(a + at) != load(b + at)) compare(at, at + 8);
    }
    compare(at, count);
}

// Sorts pixel numbers that rise within each column already.
void sort_by_column(Column<int64_t>& edges, std::span<const uint32_t> columns) {
    if (edges.empty()) return;
    const auto [low, high] = std::ranges::minmax(columns);
    Column<size_t> ends(high - low + 1, 0);
    for (const uint32_t column : columns) ++ends[column - low];
    size_t total = 0;
    for (size_t& end : ends) total += std::exchange(end, total);
    Column<int64_t> sorted(total);
    for (size_t at = 0; at < total; ++at) sorted[ends[columns[at] - low]++] = edges[at];
    edges = std::move(sorted);
}

void find_edges_by_row(const Bitmap& bitmap, Column<int64_t>& edges) {
    const int64_t height = bitmap.size.height, width = bitmap.size.width;
    Column<uint32_t> columns;
    const auto add = [&](int64_t row, int64_t column) {
        edges.push_back(column * height + row);
        columns.push_back(static_cast<uint32_t>(column));
    };
    const uint8_t* pixels = bitmap.pixels;
    if (pixels[0]) add(0, 0);
    // The top of each column follows the bottom of the one before.
    each_difference(pixels + 1, pixels + (height - 1) * width, width - 1,
                    [&](int64_t column) { add(0, column + 1); });
    for (int64_t row = 1; row < height; ++row, pixels += width) {
        if (std::memcmp(pixels, pixels + width, width) == 0) continue;
        each_difference(pixels, pixels + width, width, [&](int64_t column) { add(row, column); });
    }
    sort_by_column(edges, columns);
}

}  // namespace

void read_bitmap(const Bitmap& bitmap, Mask& mask) {
    mask.size = bitmap.size;
    mask.edges.clear();
    const int64_t count = bitmap.size.pixels();
    if (count == 0) return;
    if (bitmap.row_major) {
        find_edges_by_row(bitmap, mask.edges);
    } else {
        if (bitmap.pixels[0]) mask.edges.push_back(0);
        each_difference(bitmap.pixels, bitmap.pixels + 1, count - 1,
                        [&](int64_t before) { mask.edges.push_back(before + 1); });
    }
    if (mask.edges.size() % 2) mask.edges.push_back(count);
}

void paint(const Mask& mask, uint8_t* pixels) {
    for (size_t at = 0; at < mask.edges.size(); at += 2) {
        std::memset(pixels + mask.edges[at], 1, mask.edges[at + 1] - mask.edges[at]);
    }
}

}  // namespace boxscore
