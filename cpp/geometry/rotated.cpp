// Rotated boxes: by true IoU, by that of their smallest rectangles, or by probiou.
#include "geometry/geometry.h"
#include "geometry/quadrilateral.h"

namespace boxscore {
namespace {

struct Rectangle {
    Point centre = {}, along = {}, across = {};  // the last two are whole sides
    double area = infinity;
};

// It has a side along a side of the convex hull. `shape` has an area.
Rectangle smallest_around(const Quadrilateral& shape) {
    const auto& corners = shape.corners;
    const auto extent = [&](Point axis) {
        const auto at = [&](size_t corner) { return dot(corners[corner] - corners[0], axis); };
        const auto [low, high] = std::minmax({0.0, at(1), at(2), at(3)});
        return Interval{low, high, high - low};
    };
    const auto hull = std::span(corners).subspan(shape.concave);
    Rectangle best;
    Point start = hull.back();
    for (const Point end : hull) {
        const Point side = end - std::exchange(start, end);
        if (!(dot(side, side) > 0)) continue;
        const Point along = side / std::sqrt(dot(side, side)), across = {-along.y, along.x};
        const Interval u = extent(along), v = extent(across);
        if (!(u.length * v.length < best.area)) continue;
        best = {corners[0] + (along * (u.low + u.high) + across * (v.low + v.high)) / 2,
                along * u.length, across * v.length, u.length * v.length};
    }
    return best;
}

struct SmallestRectangle : Quadrilateral {
    explicit SmallestRectangle(const Quadrilateral& shape) : Quadrilateral(shape) {
        if (!(shape.bounds.area > 0)) return;
        const auto [centre, along, across, area] = smallest_around(shape);
        const Point to = (along + across) / 2, fro = (along - across) / 2;
        const Point a = centre - to, b = centre + fro, c = centre + to, d = centre - fro;
        Quadrilateral::operator=(Quadrilateral(std::array{a.x, a.y, b.x, b.y, c.x, c.y, d.x, d.y}));
    }
};

// The normal distribution with the mean and covariance of a quadrilateral's smallest rectangle.
struct Gaussian {
    Gaussian() = default;
    explicit Gaussian(const Quadrilateral& shape);

    Point mean = {};
    double xx = 0, yy = 0, xy = 0;
    Box bounds = nowhere;  // with the rectangle's area
};

Gaussian::Gaussian(const Quadrilateral& shape) {
    if (!(shape.bounds.area > 0)) return;
    const auto [centre, a, b, area] = smallest_around(shape);
    mean = centre;
    // A uniform stretch of length n has a variance of n^2 / 12.
    xx = (a.x * a.x + b.x * b.x) / 12;
    yy = (a.y * a.y + b.y * b.y) / 12;
    xy = (a.x * a.y + b.x * b.y) / 12;
    // Two that are this many deviations apart have a probiou under 1e-7.
    constexpr double reach = 8;
    const double x = reach * std::sqrt(xx), y = reach * std::sqrt(yy);
    bounds = {mean.x - x, mean.y - y, mean.x + x, mean.y + y, area};
}

// Probiou: one minus the Hellinger distance (Llerena et al., arXiv:2106.06072). It has no
// form of its own for a crowd.
double overlap(const Gaussian& a, const Gaussian& b, bool, double) {
    if (!(intersection(a.bounds, b.bounds) > 0)) return 0;
    const double xx = a.xx + b.xx, yy = a.yy + b.yy, xy = a.xy + b.xy;
    const double determinant = xx * yy - xy * xy;
    const auto [dx, dy] = a.mean - b.mean;
    const double apart = (yy * dx * dx - 2 * xy * dx * dy + xx * dy * dy) / (4 * determinant);
    // The determinant of a rectangle's own covariance is (area / 12)^2.
    const double unlike = std::log(36 * determinant / (a.bounds.area * b.bounds.area)) / 2;
    const double bhattacharyya = apart + unlike;
    if (!std::isfinite(bhattacharyya)) return 0;
    // Ultralytics' guard, with which a box's probiou with itself is 0.99955.
    constexpr double guard = 1e-7;
    return std::max(0.0, 1 - std::sqrt(1 - std::exp(-std::max(bhattacharyya, guard)) + guard));
}

template <class Shape>
class RotatedGeometry final : public Geometry {
  public:
    explicit RotatedGeometry(const Scene& scene) : Geometry(scene) {}

    std::span<Overlap> overlaps(size_t detection, double least) override {
        return collect(detection, least, [&](size_t other) {
            return overlap(detection_shapes_[detection], truth_shapes_[other],
                           truth.traits[other] & Objects::crowd, least);
        });
    }

    double mutual_overlap(size_t first, size_t second, double least) const override {
        return overlap(detection_shapes_[first], detection_shapes_[second], false, least);
    }

  private:
    void measure(Size) override {
        measure_side(scene_.truth, truth, truth_shapes_);
        measure_side(scene_.detections, detections, detection_shapes_);
    }

    void measure_side(const Side& side, Objects& objects, std::vector<Shape>& shapes) const {
        for (const Row row : objects.rows) prefetch(side.coordinates[row].data());
        shapes.clear();
        for (size_t index = 0; index < objects.size(); ++index) {
            const Quadrilateral given(side.coordinates[objects.rows[index]]);
            objects.bounds[index] = shapes.emplace_back(given).bounds;
            objects.areas[index] = given.bounds.area;
            if (given.fault) objects.note(*given.fault, index);
            if (!given.usable()) mark_broken(objects, index);
        }
    }

    std::vector<Shape> truth_shapes_, detection_shapes_;
};

}  // namespace

std::unique_ptr<Geometry> rotated_geometry(const Scene& scene) {
    return std::make_unique<RotatedGeometry<Quadrilateral>>(scene);
}

std::unique_ptr<Geometry> rectangle_geometry(const Scene& scene) {
    return std::make_unique<RotatedGeometry<SmallestRectangle>>(scene);
}

std::unique_ptr<Geometry> probiou_geometry(const Scene& scene) {
    return std::make_unique<RotatedGeometry<Gaussian>>(scene);
}

}  // namespace boxscore
