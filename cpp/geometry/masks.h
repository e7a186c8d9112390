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
    const Mask& truth_mask(size_t index) { return truth_masks_[index].with_edges(); }
    const Mask& detection_mask(size_t index) { return detection_masks_[index].with_edges(); }

  private:
    // Most detections come near no object, so their runs never have to become edges.
    struct LazyMask {
        QuickRleText runs;
        Mask mask;
        bool has_edges = false;

        const Mask& with_edges() {
            if (!std::exchange(has_edges, true)) runs.write_edges(mask.edges);
            return mask;
        }
    };
    using Masks = std::vector<LazyMask>;

    void measure_side(const Side& side, Objects& objects, Masks& masks);

    Size size_;  // of the image
    Masks truth_masks_, detection_masks_;
    MaskReader reader_;
};

}  // namespace boxscore
