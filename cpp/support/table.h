// The columns that every input form ends in. A Table only views them; numpy owns them.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>

namespace boxscore {

using Row = uint32_t;

// Input that cannot be read or has no right answer.
struct InputError : std::runtime_error {
    using std::runtime_error::runtime_error;
};

namespace flag {
enum Flag : uint16_t {
    has_box = 1 << 0,
    has_score = 1 << 1,
    has_area = 1 << 2,
    crowd = 1 << 3,
    ignore = 1 << 4,
    difficult = 1 << 5,
    has_keypoint_count = 1 << 6,
    no_keypoints = 1 << 7,
    float32_box = 1 << 8,  // pycocotools then rounds the area to float32 too
    // A field that is present but unreadable. It is judged when an evaluation needs it.
    bad_box = 1 << 9,
    bad_area = 1 << 10,
    bad_marker = 1 << 11,  // iscrowd or difficult
};
}  // namespace flag

enum class BoxFormat { xyxy, xywh, cxcywh };

// Rows of varying length. Empty `begin` means that every row is empty.
template <class T>
struct Ragged {
    std::span<const T> values;
    std::span<const int64_t> begin, end;

    std::span<const T> operator[](size_t row) const {
        if (begin.empty()) return {};
        return values.subspan(begin[row], end[row] - begin[row]);
    }
};

// A column of ids: each row's code, and each code's position in an evaluation, or -1.
struct Positions {
    std::span<const int32_t> codes, lookup;

    int32_t operator[](size_t row) const { return lookup[codes[row]]; }
};

// A column that no row has may be empty.
struct Table {
    std::span<const uint16_t> flags;
    std::span<const double> boxes;  // N x 4
    std::span<const double> scores;
    std::span<const double> areas;
    Ragged<char> masks;          // see packed.h
    Ragged<double> coordinates;  // x, y, visibility for each point
    BoxFormat box_format = BoxFormat::xywh;

    size_t size() const { return flags.size(); }
    bool has(Row row, unsigned any_of) const { return flags[row] & any_of; }
    const double* box(Row row) const { return &boxes[size_t{4} * row]; }
};

}  // namespace boxscore
