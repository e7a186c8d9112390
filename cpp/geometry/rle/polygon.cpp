// COCO's polygon fill. Vertices snap to a grid five times finer than the pixels, each side is drawn
// as a digital line on it, and the mask flips wherever a side crosses the centre of a pixel column.
// Only those crossings are computed here, so the cost does not grow with the outline's length.
#include <cmath>

#include "geometry/rle/mask.h"

namespace boxscore {
namespace {

constexpr int64_t fineness = 5;
constexpr int64_t centre = 2;  // a column's centre lies between this fine step and the next

struct Point {
    int64_t x, y;    // on the fine grid
    int64_t column;  // the first whose centre is at or past x
};

// Truncates towards zero as the format's reference does, which matters left of and above the image.
int64_t snap(double value) { return static_cast<int64_t>(value + 0.5); }

// The first pixel whose centre is at or past a fine coordinate, held within 0..limit.
int64_t pixel_at(int64_t fine, int64_t limit) {
    return static_cast<uint32_t>(std::clamp<int64_t>(fine + centre, 0, limit * fineness)) /
           uint32_t{fineness};
}

// Calls cross(column, fine y) for each column centre that the side crosses.
template <class Cross>
void trace(Point from, Point to, Cross cross) {
    const int64_t dx = std::abs(to.x - from.x), dy = std::abs(to.y - from.y);
    const int64_t first = std::min(from.column, to.column), last = std::max(from.column, to.column);
    if (first == last) return;
    if (dx >= dy ? from.x > to.x : from.y > to.y) std::swap(from, to);

    if (dx >= dy) {
        const double slope = double(to.y - from.y) / double(dx);
        for (int64_t column = first; column < last; ++column) {
            // The higher of the two steps either side of the centre.
            const int64_t step = column * fineness + centre - from.x + (slope < 0);
            cross(column, snap(double(from.y) + slope * double(step)));
        }
        return;
    }
    const double slope = double(to.x - from.x) / double(dy), steps_per_x = 1 / slope;
    const double doubt = 1e-6 * std::abs(steps_per_x);
    for (int64_t column = first; column < last; ++column) {
        const int64_t x = column * fineness + centre;
        const auto crossed = [&](int64_t step) {
            return (snap(double(from.x) + slope * double(step)) > x) == (slope > 0);
        };
        const double estimate = (double(x - from.x) + 0.5) * steps_per_x;
        auto step = static_cast<int64_t>(estimate);
        // Close to a whole step, it is the line's own rounding that decides.
        if (std::abs(estimate - double(step) - 0.5) > 0.5 - doubt) {
            step = std::clamp<int64_t>(step, 0, dy - 1);
            while (step > 0 && crossed(step)) --step;
            while (step < dy - 1 && !crossed(step + 1)) ++step;
        }
        cross(column, from.y + step);
    }
}

}  // namespace

MaybeFault fill_polygon(std::span<const double> coordinates, Mask& mask) {
    Column<int64_t>& edges = mask.edges;
    edges.clear();
    const size_t corners = coordinates.size() / 2;
    Column<Point> points;
    points.reserve(corners + 1);
    for (const double value : coordinates) {
        if (!std::isfinite(value)) return "non_finite_polygon";
        if (std::abs(value) > max_polygon_coordinate) return "huge_polygon";
    }
    if (corners == 0) return {};
    const auto [height, width] = mask.size;
    for (size_t at = 0; at < 2 * corners; at += 2) {
        const int64_t x = snap(fineness * coordinates[at]);
        points.push_back({x, snap(fineness * coordinates[at + 1]), pixel_at(x, width)});
    }
    points.push_back(points[0]);

    // The corners tell how many sides cross each column, so crossings can go straight to their
    // places.
    const auto [leftmost, rightmost] = std::ranges::minmax(points, {}, &Point::column);
    const int64_t left = leftmost.column;
    Column<size_t> places(rightmost.column - left + 1, 0);
    for (size_t at = 0; at < corners; ++at) {
        ++places[std::min(points[at].column, points[at + 1].column) - left];
        --places[std::max(points[at].column, points[at + 1].column) - left];
    }
    size_t crossings = 0, sides = 0;
    for (size_t& place : places) {
        sides += std::exchange(place, crossings);
        crossings += sides;
    }
    if (crossings > max_polygon_crossings) return "huge_polygon";

    edges.resize(crossings);
    const auto cross = [out = edges.data(), next = places.data(), left, height = height](
                           int64_t column, int64_t y) {
        out[next[column - left]++] = column * height + pixel_at(y, height);
    };
    for (size_t at = 0; at < corners; ++at) trace(points[at], points[at + 1], cross);
    sort_within_columns(edges, places);

    // Two flips at one pixel cancel.
    size_t kept = std::ranges::adjacent_find(edges) - edges.begin();
    for (const int64_t edge : std::span(edges).subspan(kept)) {
        if (kept > 0 && edges[kept - 1] == edge) {
            --kept;
        } else {
            edges[kept++] = edge;
        }
    }
    edges.resize(kept);
    return {};
}

}  // namespace boxscore
