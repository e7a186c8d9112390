// Upright boxes.
#include "geometry/geometry.h"

namespace boxscore {
namespace {

// IoU with every step in single precision, and a union that is never 0.
double overlap_in_float32(const Box& a, const Box& b, float padding) {
    const auto length = [padding](double low, double high) {
        return std::max(float(high) - float(low) + padding, 0.f);
    };
    const auto area = [&](const Box& box) {
        return length(box.left, box.right) * length(box.top, box.bottom);
    };
    const float shared = area({std::max(a.left, b.left), std::max(a.top, b.top),
                               std::min(a.right, b.right), std::min(a.bottom, b.bottom), 0});
    return shared / (area(a) + area(b) - shared + 1e-7f);
}

class BoxGeometry final : public Geometry {
  public:
    explicit BoxGeometry(const Scene& scene) : Geometry(scene) { measures_boxes_ = true; }

    std::span<Overlap> overlaps(size_t detection, double least) override {
        const Box box = detections.bounds[detection];
        const double padding = scene_.rules.boxes.padding();
        const bool float32 = scene_.rules.float32;
        return collect(detection, least, [&](size_t other) {
            const bool crowd = truth.traits[other] & Objects::crowd;
            return float32 && !crowd ? overlap_in_float32(box, truth.bounds[other], float(padding))
                                     : overlap(box, truth.bounds[other], crowd, padding);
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

std::unique_ptr<Geometry> box_geometry(const Scene& scene) {
    return std::make_unique<BoxGeometry>(scene);
}

}  // namespace boxscore
