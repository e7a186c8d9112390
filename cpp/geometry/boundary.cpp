// Boundary IoU (Cheng et al., CVPR 2021). A mask's boundary is the mask less its erosion by a
// square. The similarity is the lesser of the masks' IoU and the boundaries' IoU.
#include "geometry/masks.h"

namespace boxscore {
namespace {

using Edges = Column<int64_t>;

// Takes `depth` pixels off both ends of each stretch of foreground in each column.
void erode_down(const Mask& mask, int64_t depth, Edges& eroded) {
    const int64_t height = mask.size.height;
    eroded.clear();
    int64_t column_end = 0;
    for (size_t at = 0; at < mask.edges.size(); at += 2) {
        int64_t begin = mask.edges[at];
        // A run of no background leaves two stretches that are really one.
        while (at + 2 < mask.edges.size() && mask.edges[at + 2] == mask.edges[at + 1]) at += 2;
        for (const int64_t end = mask.edges[at + 1]; end - begin > 2 * depth; begin = column_end) {
            if (begin >= column_end) column_end += height;
            if (begin >= column_end) column_end = (begin / height + 1) * height;
            const int64_t stop = std::min(end, column_end);
            if (stop - begin <= 2 * depth) continue;
            eroded.push_back(begin + depth);
            eroded.push_back(stop - depth);
        }
    }
}

// The pixels of `edges` that also have foreground `shift` pixels before them.
void intersect_with_shifted(const Edges& edges, int64_t shift, Edges& shared) {
    shared.resize(2 * edges.size() + 2);
    int64_t* out = shared.data();
    for (const int64_t *x = edges.begin(), *y = x; x < edges.end() && y < edges.end();) {
        const int64_t x_end = x[1], y_end = y[1] + shift;
        out[0] = std::max(x[0], y[0] + shift);
        out[1] = std::min(x_end, y_end);
        out += 2 * (out[0] < out[1]);
        x += 2 * (x_end <= y_end);
        y += 2 * (y_end <= x_end);
    }
    shared.resize(out - shared.data());
}

class BoundaryGeometry final : public MaskGeometry {
  public:
    using MaskGeometry::MaskGeometry;

    std::span<Overlap> overlaps(size_t detection, double least) override {
        return collect(detection, least, [&](size_t other) {
            const double of_masks = mask_overlap(detection, other, least);
            const bool crowd = truth.traits[other] & Objects::crowd;
            if (crowd || of_masks == 0 || of_masks < std::max(least, floor_of(other)))
                return of_masks;
            const Boundary& mine = trace(detection_mask(detection), of_detections_[detection]);
            const Boundary& theirs = trace(truth_mask(other), of_truth_[other]);
            return std::min(of_masks,
                            overlap(mine.mask, mine.area, theirs.mask, theirs.area, false));
        });
    }

  private:
    // Few masks overlap any other enough to matter, so a boundary is traced on first use.
    struct Boundary {
        Mask mask;
        double area = 0;  // 0 until traced
    };

    void measure(Size size) override {
        MaskGeometry::measure(size);
        const auto forget = [](std::vector<Boundary>& boundaries, size_t count) {
            if (boundaries.size() < count) boundaries.resize(count);
            for (size_t at = 0; at < count; ++at) boundaries[at].area = 0;
        };
        forget(of_truth_, truth.size());
        forget(of_detections_, detections.size());
    }

    const Boundary& trace(const Mask& mask, Boundary& boundary) {
        if (boundary.area > 0) return boundary;
        const auto [height, width] = mask.size;
        const double diagonal = std::sqrt(double(height * height + width * width));
        const double share_of_diagonal = std::min(scene_.rules.parameters.at(0), 1.0);
        const auto depth = std::max<int64_t>(1, std::llrint(share_of_diagonal * diagonal));

        // Each pass doubles the number of columns that a pixel must be foreground in.
        erode_down(mask, depth, eroded_);
        for (int64_t covered = 1; covered <= 2 * depth && !eroded_.empty();) {
            const int64_t step = std::min(covered, 2 * depth + 1 - covered);
            intersect_with_shifted(eroded_, step * height, scratch_);
            std::swap(eroded_, scratch_);
            covered += step;
        }
        for (int64_t& edge : eroded_) edge -= depth * height;

        // The erosion lies strictly inside the mask, so its edges cut the holes.
        boundary.mask.edges.resize(mask.edges.size() + eroded_.size());
        std::ranges::merge(mask.edges, eroded_, boundary.mask.edges.begin());
        boundary.area = static_cast<double>(boundary.mask.area());
        return boundary;
    }

    std::vector<Boundary> of_truth_, of_detections_;
    Edges eroded_, scratch_;
};

}  // namespace

std::unique_ptr<Geometry> boundary_geometry(const Scene& scene) {
    return std::make_unique<BoundaryGeometry>(scene);
}

}  // namespace boxscore
