// Rotated rectangles and other quadrilaterals, and the area that two of them share.
#pragma once

#include <array>
#include <optional>
#include <span>

#include "geometry/box.h"
#include "support/findings.h"

namespace boxscore {

struct Point {
    double x, y;

    Point operator+(Point other) const { return {x + other.x, y + other.y}; }
    Point operator-(Point other) const { return {x - other.x, y - other.y}; }
    Point operator*(double factor) const { return {x * factor, y * factor}; }
    Point operator/(double divisor) const { return {x / divisor, y / divisor}; }
    bool operator==(const Point&) const = default;
};

inline double cross(Point a, Point b) { return a.x * b.y - a.y * b.x; }
inline double dot(Point a, Point b) { return a.x * b.x + a.y * b.y; }

class Quadrilateral {
  public:
    // From cx, cy, width, height and radians, or from four corners in either winding.
    explicit Quadrilateral(std::span<const double> numbers);
    Quadrilateral() = default;

    // An unusable one has no area and lies nowhere.
    bool usable() const { return bounds.left <= bounds.right; }

    std::array<Point, 4> corners = {};  // wound so that the signed area is not negative
    Box bounds = nowhere;               // with the area of the quadrilateral itself
    bool concave = false;               // if so, at the first corner
    std::optional<Fault> fault;

  private:
    void put_in_order();
};

// Intersection over union, as for upright boxes. It may give 0 for any value under `least`.
double overlap(const Quadrilateral& detection, const Quadrilateral& truth, bool crowd,
               double least = 0);

}  // namespace boxscore
