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
    int64_t x, y;
};

// Truncates towards zero as the format's reference does, which matters left of and above the image.
int64_t snap(double value) { return static_cast<int64_t>(value + 0.5); }

// The first pixel whose centre is at or past a fine coordinate, held within 0..limit.
int64_t pixel_at(int64_t fine, int64_t limit) {
    return std::clamp<int64_t>((fine + centre) / fineness, 0, limit);
}

// Calls cross(column, fine y) for each column centre that the side crosses.
template <class Cross>
void trace(Point from, Point to, int64_t width, Cross cross) {
    const int64_t dx = std::abs(to.x - from.x), dy = std::abs(to.y - from.y);
    const int64_t first = pixel_at(std::min(from.x, to.x), width);
    const int64_t last = pixel_at(std::max(from.x, to.x), width);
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
    const double slope = double(to.x - from.x) / double(dy);
    for (int64_t column = first; column < last; ++column) {
        const int64_t x = column * fineness + centre;
        const auto crossed = [&](int64_t step) {
            return (snap(double(from.x) + slope * double(step)) > x) == (slope > 0);
        };
        const auto estimate = static_cast<int64_t>((double(x - from.x) + 0.5) / slope);
        int64_t step = std::clamp<int64_t>(estimate, 0, dy - 1);
        while (step > 0 && crossed(step)) --step;
        while (step < dy - 1 && !crossed(step + 1)) ++step;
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
    for (size_t at = 0; at < 2 * corners; at += 2) {
        points.push_back({snap(fineness * coordinates[at]), snap(fineness * coordinates[at + 1])});
    }
    points.push_back(points[0]);

    const auto [height, width] = mask.size;
    size_t crossings = 0;
    for (size_t at = 0; at < corners; ++at) {
        crossings += std::abs(pixel_at(points[at].x, width) - pixel_at(points[at + 1].x, width));
    }
    if (crossings > max_polygon_crossings) return "huge_polygon";

    Column<uint32_t> columns(crossings);
    edges.resize(crossings);
    size_t count = 0;
    for (size_t at = 0; at < corners; ++at) {
        trace(points[at], points[at + 1], width, [&, height = height](int64_t column, int64_t y) {
            columns[count] = static_cast<uint32_t>(column);
            edges[count++] = column * height + pixel_at(y, height);
        });
    }
    sort_by_column(edges, columns);

    size_t kept = 0;  // two flips at one pixel cancel
    for (const int64_t edge : edges) {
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
