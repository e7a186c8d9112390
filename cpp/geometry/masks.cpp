#include "geometry/masks.h"

namespace boxscore {
namespace {

// The stretch of pixel numbers that a mask spans, as a box one high. It bounds an intersection
// less tightly than the true box would, and takes no division to find.
Box spread(const Mask& mask, double area) {
    if (mask.edges.empty()) return nowhere;
    return {double(mask.edges[0]), 0, double(mask.edges[mask.edges.size() - 1]), 1, area};
}

}  // namespace

std::span<Overlap> MaskGeometry::overlaps(size_t detection, double least) {
    return collect(detection, least,
                   [&](size_t other) { return mask_overlap(detection, other, least); });
}

double MaskGeometry::mask_overlap(size_t detection, size_t other, double least) const {
    const Box &mine = detections.bounds[detection], &theirs = truth.bounds[other];
    const bool crowd = truth.traits[other] & Objects::crowd;
    const double most = std::min({mine.area, theirs.area, intersection(mine, theirs)});
    if (share(most, mine.area, theirs.area, crowd) < least) return 0;
    return overlap(detection_masks_[detection], mine.area, truth_masks_[other], theirs.area, crowd);
}

void MaskGeometry::measure(Size size) {
    // An image that states no size takes that of its first run-length mask.
    for (const Row row : truth.rows) {
        if (!size.known()) size = stated_size(scene_.truth.masks[row]);
    }
    for (const Row row : detections.rows) {
        if (!size.known()) size = stated_size(scene_.detections.masks[row]);
    }
    measure_side(scene_.truth, truth, truth_masks_, size);
    measure_side(scene_.detections, detections, detection_masks_, size);
}

void MaskGeometry::measure_side(const Side& side, Objects& objects, std::vector<Mask>& masks,
                                Size size) {
    if (masks.size() < objects.size()) masks.resize(objects.size());
    for (size_t index = 0; index < objects.size(); ++index) {
        if (index + 2 < objects.size()) prefetch_start(side.masks[objects.rows[index + 2]]);
        const Row row = objects.rows[index];
        Mask& mask = masks[index];
        MaybeFault fault = reader_.read(side.masks[row], size, mask);
        if (!fault && mask.size != size) fault = "mask_size";
        if (fault) objects.note(*fault, index);
        if (fault && fault != "odd_polygon") {
            mask.edges.clear();
            mark_broken(objects, index);
            continue;
        }
        objects.areas[index] = static_cast<double>(mask.area());
        objects.bounds[index] = spread(mask, objects.areas[index]);
    }
}

std::unique_ptr<Geometry> mask_geometry(const Scene& scene) {
    return std::make_unique<MaskGeometry>(scene);
}

}  // namespace boxscore
