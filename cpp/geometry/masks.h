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
    double mask_overlap(size_t detection, size_t other, double least) const;

    std::vector<Mask> truth_masks_, detection_masks_;

  private:
    void measure_side(const Side& side, Objects& objects, std::vector<Mask>& masks, Size size);

    MaskReader reader_;
};

}  // namespace boxscore
