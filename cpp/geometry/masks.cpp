#include "geometry/masks.h"

namespace boxscore {
namespace {

// The stretch of pixel numbers that a mask spans, as a box one high. It bounds an intersection
// less tightly than the true box would, and takes no division to find.
Box spread(const Extent& extent) {
    if (extent.area == 0) return nowhere;
    return {double(extent.begin), 0, double(extent.end), 1, double(extent.area)};
}

}  // namespace

std::span<Overlap> MaskGeometry::overlaps(size_t detection, double least) {
    return collect(detection, least,
                   [&](size_t other) { return mask_overlap(detection, other, least); });
}

double MaskGeometry::mask_overlap(size_t detection, size_t other, double least) {
    const Box &mine = detections.bounds[detection], &theirs = truth.bounds[other];
    const bool crowd = truth.traits[other] & Objects::crowd;
    const double most = std::min({mine.area, theirs.area, intersection(mine, theirs)});
    if (share(most, mine.area, theirs.area, crowd) < std::max(least, floor_of(other))) return 0;
    return overlap(detection_mask(detection), mine.area, truth_mask(other), theirs.area, crowd);
}

void MaskGeometry::measure(Size size) {
    // An image that states no size takes that of its first run-length mask.
    for (const Row row : truth.rows) {
        if (!size.known()) size = stated_size(scene_.truth.masks[row]);
    }
    for (const Row row : detections.rows) {
        if (!size.known()) size = stated_size(scene_.detections.masks[row]);
    }
    size_ = size;
    measure_side(scene_.truth, truth, truth_masks_);
    measure_side(scene_.detections, detections, detection_masks_);
}

void MaskGeometry::measure_side(const Side& side, Objects& objects, Masks& masks) {
    if (masks.size() < objects.size()) masks.resize(objects.size());
    for (size_t index = 0; index < objects.size(); ++index) {
        if (index + 2 < objects.size()) prefetch_start(side.masks[objects.rows[index + 2]]);
        const std::span<const char> packed = side.masks[objects.rows[index]];
        auto& [runs, mask, has_edges] = masks[index];
        mask.size = size_;
        has_edges = !read_quickly(packed, size_, runs);
        if (has_edges) {
            MaybeFault fault = reader_.read(packed, size_, mask);
            if (!fault && mask.size != size_) fault = "mask_size";
            if (fault) objects.note(*fault, index);
            if (fault && fault != "odd_polygon") {
                mask.edges.clear();
                mark_broken(objects, index);
                continue;
            }
        }
        const Extent extent = has_edges ? mask.extent() : runs.extent();
        objects.areas[index] = static_cast<double>(extent.area);
        objects.bounds[index] = spread(extent);
    }
}

std::unique_ptr<Geometry> mask_geometry(const Scene& scene) {
    return std::make_unique<MaskGeometry>(scene);
}

}  // namespace boxscore
