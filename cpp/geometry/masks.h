// Masks, compared in run-length form.
#pragma once

#include "geometry/geometry.h"

namespace boxscore {

class MaskGeometry : public Geometry {
  public:
    explicit MaskGeometry(const Scene& scene) : Geometry(scene) {}

    std::span<Overlap> overlaps(size_t detection, double least) override;

  protected:
    void measure(Size size) override;
    // 0 may stand for any overlap under `least`.
    double mask_overlap(size_t detection, size_t other, double least);
    const Mask& truth_mask(size_t index) {
        return decoded(scene_.truth, truth, truth_masks_, index);
    }
    const Mask& detection_mask(size_t index) {
        return decoded(scene_.detections, detections, detection_masks_, index);
    }

  private:
    // Most detections come near no object, so their edges are never needed.
    struct LazyMask {
        Mask mask;
        bool decoded = false;
    };
    using Masks = std::vector<LazyMask>;

    void measure_side(const Side& side, Objects& objects, Masks& masks);
    const Mask& decoded(const Side& side, const Objects& objects, Masks& masks, size_t index);

    Size size_;  // of the image
    Masks truth_masks_, detection_masks_;
    MaskReader reader_;
};

}  // namespace boxscore
