#include "core/geometry.h"

namespace boxscore {
namespace {

double box_area(const Side& side, Row row, const Box& box) {
    return side.has(row, flag::float32_box) ? static_cast<float>(box.area) : box.area;
}

class BoxGeometry final : public Geometry {
  public:
    explicit BoxGeometry(const Scene& scene) : Geometry(scene) {}

    std::span<Overlap> overlaps(size_t detection, double least) override {
        const Box box = detections.bounds[detection];
        const double padding = scene_.rules.boxes.padding();
        return collect(detection, least, [&](size_t other) {
            return overlap(box, truth.bounds[other], truth.traits[other] & Objects::crowd, padding);
        });
    }

  private:
    void measure(Size) override {
        measure_side(scene_.truth, truth);
        measure_side(scene_.detections, detections);
    }

    void measure_side(const Side& side, Objects& objects) const {
        for (size_t index = 0; index < objects.size(); ++index) {
            Box& box = objects.bounds[index];
            if (read_box(side, objects, index, box)) {
                objects.areas[index] = box_area(side, objects.rows[index], box);
            } else {
                mark_broken(objects, index);
            }
        }
    }
};

}  // namespace

std::unique_ptr<Geometry> Geometry::of(const Scene& scene) {
    if (scene.rules.geometry == GeometryKind::segm) return mask_geometry(scene);
    if (scene.rules.geometry == GeometryKind::keypoints) return pose_geometry(scene);
    return std::make_unique<BoxGeometry>(scene);
}

void Geometry::load(Size image_size) {
    for (Objects* objects : {&truth, &detections}) {
        objects->areas.resize(objects->size());
        objects->bounds.resize(objects->size());
        objects->traits.clear();
        objects->traits.pad(objects->size());
    }
    read_truth_flags();
    measure(image_size);
    apply_stated_areas(scene_.truth, truth);
    apply_stated_areas(scene_.detections, detections);
}

void Geometry::read_truth_flags() {
    const Rules& rules = scene_.rules;
    for (size_t index = 0; index < truth.size(); ++index) {
        const unsigned flags = scene_.truth.flags[truth.rows[index]];
        if (flags & rules.ignored_flags) truth.traits[index] |= Objects::ignored;
        if (flags & rules.crowd_flags) truth.traits[index] |= Objects::crowd;
        if (flags & flag::bad_marker) truth.note(Fault::bad_marker, index);
        if (flags & flag::bad_area) truth.note(Fault::bad_area, index);
        // pycocotools itself marks poses without keypoints as `ignore`.
        if (flags & flag::ignore && !(flags & (rules.ignored_flags | flag::no_keypoints))) {
            truth.note(Fault::ignore_without_crowd, index);
        }
    }
}

void Geometry::apply_stated_areas(const Side& side, Objects& objects) const {
    const bool from_boxes = side.box_gives_area && scene_.rules.geometry != GeometryKind::bbox;
    if (side.areas.empty() && !from_boxes) return;
    for (size_t index = 0; index < objects.size(); ++index) {
        const Row row = objects.rows[index];
        if (objects.traits[index] & Objects::broken) continue;
        if (!side.areas.empty() && side.has(row, flag::has_area)) {
            objects.areas[index] = side.areas[row];
        } else if (from_boxes && side.has(row, flag::has_box)) {
            Box box;
            objects.areas[index] =
                read_box(side, objects, index, box) ? box_area(side, row, box) : 0;
        }
    }
}

void Geometry::mark_broken(Objects& objects, size_t index) const {
    objects.traits[index] |= Objects::broken;
    objects.areas[index] = 0;
    objects.bounds[index] = nowhere;
}

void Geometry::focus(Range range) {
    focus_ = range;
    found_.resize(range.size() + 1);
    index_.build({truth.bounds.data() + range.begin, range.size()}, scene_.rules.boxes.padding());
}

void Geometry::fill_matrix(Range rows, double* matrix) {
    std::fill_n(matrix, rows.size() * focus_.size(), 0.0);
    for (size_t row = 0; row < rows.size(); ++row) {
        for (const Overlap& found : overlaps(rows.begin + row, 0)) {
            matrix[found.truth * rows.size() + row] = found.value;
        }
    }
}

}  // namespace boxscore
