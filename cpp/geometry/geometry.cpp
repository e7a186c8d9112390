#include "geometry/geometry.h"

namespace boxscore {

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
        if (flags & flag::bad_marker) truth.note("bad_marker", index);
        if (flags & flag::bad_area) truth.note("bad_area", index);
        // pycocotools itself marks poses without keypoints as `ignore`.
        if (flags & flag::ignore && !(flags & (rules.ignored_flags | flag::no_keypoints))) {
            truth.note("ignore_without_crowd", index);
        }
    }
}

void Geometry::apply_stated_areas(const Side& side, Objects& objects) const {
    const bool from_boxes = side.box_gives_area && !measures_boxes_;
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
    floors_.clear();
    floors_.pad(range.size(), -infinity);
    found_.resize(range.size());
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
