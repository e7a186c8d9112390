#include "geometry/quadrilateral.h"

namespace boxscore {
namespace {

// Measured from the first point, so that it stays exact far from the origin.
double signed_area(std::span<const Point> points) {
    double twice = 0;
    for (size_t at = 2; at < points.size(); ++at) {
        twice += cross(points[at - 1] - points[0], points[at] - points[0]);
    }
    return twice / 2;
}

std::array<Point, 4> rectangle_corners(std::span<const double> numbers) {
    const Point centre = {numbers[0], numbers[1]};
    const double cos = std::cos(numbers[4]), sin = std::sin(numbers[4]);
    const Point along = Point{cos, sin} * (numbers[2] / 2);
    const Point across = Point{-sin, cos} * (numbers[3] / 2);
    return {centre - (along + across), centre + (along - across), centre + (along + across),
            centre - (along - across)};
}

// The area of `subject` that lies in a convex window, by cutting along each of the window's edges
// (Sutherland and Hodgman, 1974).
double area_within(const std::array<Point, 4>& subject, std::span<const Point> window) {
    // A cut adds at most half as many points again, whatever the rounding: 4, 6, 9, 13, 19.
    std::array<Point, 19> first, second;
    Point *points = first.data(), *kept = second.data();
    const Point origin = subject[0];
    size_t count = 0;
    for (const Point corner : subject) points[count++] = corner - origin;

    Point start = window.back();
    for (const Point end : window) {
        const Point edge = end - start, anchor = start - origin;
        size_t kept_count = 0;
        Point last = points[count - 1];
        double last_depth = cross(edge, last - anchor);
        for (const Point point : std::span(points, count)) {
            const double depth = cross(edge, point - anchor);
            if ((depth >= 0) != (last_depth >= 0)) {
                // Dividing last keeps a crossing at whole pixels exact.
                kept[kept_count++] = last + (point - last) * last_depth / (last_depth - depth);
            }
            if (depth >= 0) kept[kept_count++] = point;
            last = point, last_depth = depth;
        }
        if (!kept_count) return 0;
        std::swap(points, kept);
        count = kept_count, start = end;
    }
    return signed_area({points, count});
}

double shared_area(const Quadrilateral& subject, const Quadrilateral& window) {
    if (subject.corners == window.corners) return subject.bounds.area;
    if (!window.concave) return area_within(subject.corners, window.corners);
    const auto [a, b, c, d] = window.corners;
    return area_within(subject.corners, std::array{a, b, c}) +
           area_within(subject.corners, std::array{a, c, d});
}

}  // namespace

Quadrilateral::Quadrilateral(std::span<const double> numbers) {
    const bool is_rectangle = numbers.size() == 5;
    if (is_rectangle) {
        corners = rectangle_corners(numbers);
    } else if (numbers.size() == 8) {
        for (size_t at = 0; at < 4; ++at) corners[at] = {numbers[2 * at], numbers[2 * at + 1]};
        put_in_order();
    } else {
        fault = "no_rotated_box";
        return;
    }
    const auto [a, b, c, d] = corners;
    const double area = is_rectangle ? numbers[2] * numbers[3] : signed_area(corners);
    const Point sum = a + b + c + d;
    if (!std::isfinite(area + sum.x + sum.y)) {
        fault = "non_finite_rotated_box";
    } else if (is_rectangle && (numbers[2] < 0 || numbers[3] < 0)) {
        fault = "negative_rotated_box";
    } else {
        bounds = {std::min({a.x, b.x, c.x, d.x}), std::min({a.y, b.y, c.y, d.y}),
                  std::max({a.x, b.x, c.x, d.x}), std::max({a.y, b.y, c.y, d.y}),
                  std::max(area, 0.0)};
    }
}

void Quadrilateral::put_in_order() {
    const auto turn = [&](size_t at) {
        return cross(corners[at] - corners[(at + 3) % 4], corners[(at + 1) % 4] - corners[at]);
    };
    // Sides cross if neither diagonal has a corner on each side of it.
    if (turn(0) * turn(2) < 0 && turn(1) * turn(3) < 0) {
        std::swap(corners[1], corners[turn(1) * turn(2) > 0 ? 2 : 0]);
        fault = "crossed_sides";
    }
    if (signed_area(corners) < 0) std::swap(corners[1], corners[3]);
    const std::array turns = {turn(0), turn(1), turn(2), turn(3)};
    const auto sharpest = std::ranges::min_element(turns);
    concave = *sharpest < 0;
    if (concave)
        std::rotate(corners.begin(), corners.begin() + (sharpest - turns.begin()), corners.end());
}

double overlap(const Quadrilateral& detection, const Quadrilateral& truth, bool crowd,
               double least) {
    const double own = detection.bounds.area, other = truth.bounds.area;
    // Most pairs are settled by the most that they could share.
    const double most = std::min({intersection(detection.bounds, truth.bounds), own, other});
    constexpr double rounding = 1e-6;
    if (!(most > 0) || share(most, own, other, crowd) + rounding < least) return 0;
    return share(std::min({shared_area(detection, truth), own, other}), own, other, crowd);
}

}  // namespace boxscore
