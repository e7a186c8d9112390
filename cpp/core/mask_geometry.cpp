#include "core/geometry.h"

namespace boxscore {
namespace {

class MaskGeometry final : public Geometry {
  public:
    explicit MaskGeometry(const Scene& scene) : Geometry(scene) {}

    std::span<Overlap> overlaps(size_t detection, double least) override {
        const Box& mine = detections.bounds[detection];
        return collect(detection, least, [&](size_t other) {
            const Box& theirs = truth.bounds[other];
            const bool crowd = truth.traits[other] & Objects::crowd;
            const double most = std::min({mine.area, theirs.area, intersection(mine, theirs)});
            if (share(most, mine.area, theirs.area, crowd) < least) return 0.0;
            const auto shared = intersection(detection_masks_[detection], truth_masks_[other]);
            return share(static_cast<double>(shared), mine.area, theirs.area, crowd);
        });
    }

  private:
    void measure(Size size) override {
        // An image that states no size takes that of its first run-length mask.
        for (const Row row : truth.rows) {
            if (!size.known()) size = stated_size(scene_.truth.shapes[row]);
        }
        for (const Row row : detections.rows) {
            if (!size.known()) size = stated_size(scene_.detections.shapes[row]);
        }
        measure_side(scene_.truth, truth, truth_masks_, size);
        measure_side(scene_.detections, detections, detection_masks_, size);
    }

    void measure_side(const Side& side, Objects& objects, std::vector<Mask>& masks, Size size) {
        if (masks.size() < objects.size()) masks.resize(objects.size());
        for (size_t index = 0; index < objects.size(); ++index) {
            if (index + 2 < objects.size()) prefetch_start(side.shapes[objects.rows[index + 2]]);
            const Row row = objects.rows[index];
            std::span<const char> shape = side.shapes[row];
            if (shape.empty() && &objects == &detections && side.has(row, flag::has_box)) {
                objects.note(Fault::box_as_mask, index);
                Box box;
                read_box(side, objects, index, box);
                shape = outline(box);
            }
            Mask& mask = masks[index];
            MaybeFault fault = reader_.read(shape, size, mask);
            if (!fault && mask.size != size) fault = Fault::mask_size;
            if (fault) objects.note(*fault, index);
            if (fault && fault != Fault::odd_polygon) {
                mask.edges.clear();
                mark_broken(objects, index);
                continue;
            }
            objects.areas[index] = static_cast<double>(mask.area());
            objects.bounds[index] = spread(mask, objects.areas[index]);
        }
    }

    // The stretch of pixel numbers that a mask spans, as a box one high. It bounds an intersection
    // less tightly than the true box would, and takes no division to find.
    static Box spread(const Mask& mask, double area) {
        if (mask.edges.empty()) return nowhere;
        return {double(mask.edges[0]), 0, double(mask.edges[mask.edges.size() - 1]), 1, area};
    }

    std::span<const char> outline(const Box& box) {
        const double corners[] = {box.left,  box.top,    box.left,  box.bottom,
                                  box.right, box.bottom, box.right, box.top};
        outline_.clear();
        pack(outline_, ShapeKind::polygons);
        pack_polygon(outline_, corners);
        return outline_;
    }

    ShapeReader reader_;
    std::vector<Mask> truth_masks_, detection_masks_;
    Column<char> outline_;
};

}  // namespace

std::unique_ptr<Geometry> mask_geometry(const Scene& scene) {
    return std::make_unique<MaskGeometry>(scene);
}

}  // namespace boxscore
