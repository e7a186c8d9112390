// Upright boxes.
#include "geometry/geometry.h"

namespace boxscore {
namespace {

class BoxGeometry final : public Geometry {
  public:
    explicit BoxGeometry(const Scene& scene) : Geometry(scene) { measures_boxes_ = true; }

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

std::unique_ptr<Geometry> box_geometry(const Scene& scene) {
    return std::make_unique<BoxGeometry>(scene);
}

}  // namespace boxscore
