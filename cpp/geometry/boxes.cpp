// Upright boxes.
#include "geometry/geometry.h"

namespace boxscore {
namespace {

// A box for IoU with every step in single precision.
struct SingleBox {
    float left, top, right, bottom, area = 0;

    float measure(float padding) const {
        const float width = right - left + padding, height = bottom - top + padding;
        return positive_part(width) * positive_part(height);
    }
};

// The union is never 0.
double overlap(const SingleBox& a, const SingleBox& b, float padding) {
    const SingleBox both = {std::max(a.left, b.left), std::max(a.top, b.top),
                            std::min(a.right, b.right), std::min(a.bottom, b.bottom)};
    const float shared = both.measure(padding);
    return shared / (a.area + b.area - shared + 1e-7f);
}

class BoxGeometry final : public Geometry {
  public:
    explicit BoxGeometry(const Scene& scene) : Geometry(scene) { measures_boxes_ = true; }

    std::span<Overlap> overlaps(size_t detection, double least) override {
        const Box box = detections.bounds[detection];
        const auto in_double = [&, padding = padding_](size_t other) {
            return overlap(box, truth.bounds[other], truth.traits[other] & Objects::crowd, padding);
        };
        if (!scene_.rules.float32) return collect(detection, least, in_double);
        return collect(detection, least, [&, single = to_single(box)](size_t other) {
            if (truth.traits[other] & Objects::crowd) return in_double(other);
            return overlap(single, single_truth_[other], float(padding_));
        });
    }

  private:
    void measure(Size) override {
        measure_side(scene_.truth, truth);
        measure_side(scene_.detections, detections);
        if (!scene_.rules.float32) return;
        single_truth_.clear();
        for (const Box& box : truth.bounds) single_truth_.push_back(to_single(box));
    }

    SingleBox to_single(const Box& box) const {
        SingleBox single = {float(box.left), float(box.top), float(box.right), float(box.bottom)};
        single.area = single.measure(float(padding_));
        return single;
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

    const double padding_ = scene_.rules.boxes.padding();
    Column<SingleBox> single_truth_;
};

}  // namespace

std::unique_ptr<Geometry> box_geometry(const Scene& scene) {
    return std::make_unique<BoxGeometry>(scene);
}

}  // namespace boxscore
