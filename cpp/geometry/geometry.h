// A geometry supplies overlap and area, one image at a time. The matcher knows no more of it.
#pragma once

#include <memory>
#include <span>

#include "geometry/box_index.h"
#include "geometry/scene.h"
#include "support/findings.h"

namespace boxscore {

// One side of one image.
struct Objects {
    enum Trait : uint8_t {
        ignored = 1,  // a truth that is no positive, or a detection that is no fault if unmatched
        crowd = 2,
        broken = 4,  // overlaps nothing
    };

    Column<Row> rows;
    Column<double> areas;
    Column<Box> bounds;  // objects whose bounds are apart do not overlap
    Column<uint8_t> traits;
    Findings findings;

    size_t size() const { return rows.size(); }
    void note(Fault fault, size_t index) { findings.note(fault, rows[index]); }
};

// Positions in an Objects.
struct Range {
    size_t begin = 0, end = 0;

    size_t size() const { return end - begin; }
};

struct Overlap {
    double value;
    uint32_t truth;  // counted from the start of the range in focus
};

class Geometry {
  public:
    virtual ~Geometry() = default;

    // Measures the objects whose `rows` the caller has set.
    void load(Size image_size);
    // Chooses the ground truth that overlaps() looks at.
    void focus(Range range);
    // Until the next focus(), overlaps with this ground truth under `floor` are left out.
    void set_floor(uint32_t position, double floor) { floors_[position] = floor; }
    // The overlaps of one detection that reach `least`, in no set order.
    virtual std::span<Overlap> overlaps(size_t detection, double least) = 0;
    // The overlap of two detections, for suppression. It may be 0 if it is under `least`.
    virtual double mutual_overlap(size_t first, size_t second, double /*least*/) const {
        return overlap(detections.bounds[first], detections.bounds[second], false);
    }
    // Writes every overlap of these detections with the focus, in column-major order.
    void fill_matrix(Range rows, double* matrix);

    Objects truth, detections;

  protected:
    explicit Geometry(const Scene& scene) : scene_(scene) {}

    // Sets `areas` and `bounds`, and any traits and findings of its own.
    virtual void measure(Size image_size) = 0;
    // Reads an object's box, noting its faults. False if the box is unusable.
    bool read_box(const Side& side, Objects& objects, size_t index, Box& box) const;
    void mark_broken(Objects& objects, size_t index) const;

    // Of a position in `truth` that is in focus.
    double floor_of(size_t other) const { return floors_[other - focus_.begin]; }
    // overlaps(), given overlap_with(position in `truth`).
    template <class OverlapWith>
    std::span<Overlap> collect(size_t detection, double least, OverlapWith overlap_with) {
        if (detections.traits[detection] & Objects::broken) return {};
        work_.add(focus_.size());
        size_t count = 0;
        Overlap* const found = found_.data();
        const auto consider = [&](uint32_t position) {
            const double value = overlap_with(focus_.begin + position);
            if (value >= std::max(least, floors_[position])) found[count++] = {value, position};
        };
        if (least > 0) {
            for (const uint32_t position : index_.near(detections.bounds[detection])) {
                consider(position);
            }
        } else {
            for (uint32_t position = 0; position < focus_.size(); ++position) consider(position);
        }
        return {found, count};
    }

    const Scene& scene_;
    bool measures_boxes_ = false;

  private:
    void read_truth_flags();
    void apply_stated_areas(const Side& side, Objects& objects) const;

    Range focus_;
    BoxIndex index_;
    Column<double> floors_;
    Column<Overlap> found_;
    WorkCounter work_;
};

inline bool Geometry::read_box(const Side& side, Objects& objects, size_t index, Box& box) const {
    const Row row = objects.rows[index];
    box = nowhere;
    if (!side.has(row, flag::has_box)) {
        objects.note("bad_box", index);
        return false;
    }
    const double* numbers = side.box(row);
    const Interval x = interval(numbers[0], numbers[2], side.box_format, scene_.rules.boxes);
    const Interval y = interval(numbers[1], numbers[3], side.box_format, scene_.rules.boxes);
    if (!std::isfinite(x.high + y.high + x.length * y.length)) {
        objects.note("non_finite_box", index);
        return false;
    }
    if (x.length < 0 || y.length < 0) {
        objects.note("negative_box", index);
        if (&objects == &detections) return false;
    }
    box = to_box(x, y);
    return true;
}

inline double box_area(const Side& side, Row row, const Box& box) {
    return side.has(row, flag::float32_box) ? static_cast<float>(box.area) : box.area;
}

// The box around a pose's points: x, y, width, height.
std::array<double, 4> pose_bounds(std::span<const double> pose);

}  // namespace boxscore
