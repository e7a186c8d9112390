// Box arithmetic. The order of operations is each reference's own, since it decides the last bit.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "support/table.h"

namespace boxscore {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

struct Box {
    double left, top, right, bottom, area;
};

inline constexpr Box nowhere = {infinity, infinity, -infinity, -infinity, 0};
inline constexpr Box everywhere = {-infinity, -infinity, infinity, infinity, 0};

struct BoxRules {
    bool by_corners = false;       // VOC measures from corners, COCO from widths
    bool pixel_inclusive = false;  // a box's last row and column count

    // What to add to right - left to get a width.
    double padding() const { return by_corners && pixel_inclusive; }
};

struct Interval {
    double low, high, length;
};

// One axis of a box, from its two numbers on that axis.
inline Interval interval(double first, double second, BoxFormat format, BoxRules rules) {
    const double low = format == BoxFormat::cxcywh ? first - second / 2 : first;
    const double extra = rules.pixel_inclusive;
    if (rules.by_corners) {
        const double high = format == BoxFormat::xyxy ? second : low + second;
        return {low, high, high - low + extra};
    }
    const double length = (format == BoxFormat::xyxy ? second - low : second) + extra;
    return {low, low + length, length};
}

inline Box to_box(const Interval& x, const Interval& y) {
    return {x.low, y.low, x.high, y.high, x.length * y.length};
}

inline Box to_box(const double* numbers, BoxFormat format, BoxRules rules = {}) {
    return to_box(interval(numbers[0], numbers[2], format, rules),
                  interval(numbers[1], numbers[3], format, rules));
}

// Exactly max(x, 0), which compilers would turn into a branch that cannot be predicted.
template <class Real>
Real positive_part(Real x) {
    return (x + std::abs(x)) / 2;
}

inline double intersection(const Box& a, const Box& b, double padding = 0) {
    const double width = std::min(a.right, b.right) - std::max(a.left, b.left) + padding;
    const double height = std::min(a.bottom, b.bottom) - std::max(a.top, b.top) + padding;
    return positive_part(width) * positive_part(height);
}

// Intersection over union. A crowd is measured against the detection alone,
// so any detection inside it overlaps fully.
inline double share(double shared, double detection_area, double truth_area, bool crowd) {
    const double ratio = shared / (crowd ? detection_area : detection_area + truth_area - shared);
    // 0 unless something is shared, which is as hard to predict.
    return std::bit_cast<double>(std::bit_cast<uint64_t>(ratio) & -uint64_t{shared > 0});
}

inline double overlap(const Box& detection, const Box& truth, bool crowd, double padding = 0) {
    return share(intersection(detection, truth, padding), detection.area, truth.area, crowd);
}

}  // namespace boxscore
