// Object keypoint similarity: the mean, over a truth's labelled points, of a Gaussian of the
// distance to the detection's point, scaled by that point's sigma and the truth's area.
#include "geometry/geometry.h"

namespace boxscore {
namespace {

class PoseGeometry final : public Geometry {
  public:
    // An object with no labelled point is either excused, or a positive that nothing can match.
    // With `scales_by_box`, an object's stated area only picks its size range.
    PoseGeometry(const Scene& scene, bool excuses_unlabelled, bool scales_by_box = false)
        : Geometry(scene), excuses_unlabelled_(excuses_unlabelled), scales_by_box_(scales_by_box) {
        for (const double sigma : scene.rules.parameters) {
            variances_.push_back(2 * sigma * (2 * sigma));
            widest_ = std::max(widest_, variances_.back());
        }
    }

    std::span<Overlap> overlaps(size_t detection, double least) override {
        return collect(detection, least, [&](size_t other) {
            return similarity(detection, other, std::max(least, floor_of(other)));
        });
    }

  private:
    // Where one of the detection's points should lie.
    struct Target {
        double x, y, variance;
        size_t offset;
    };

    struct Aim {
        Range targets;
        Box region = nowhere;   // around the targets
        Box reach = nowhere;    // outside it, every point is far from its target
        bool anywhere = false;  // any place in the region is right for each point
        double area = 0;        // the scale of distances
    };

    // How much of its box a person fills, on average. It stands in for a missing area.
    static constexpr double share_of_box = 0.53;
    // A point at this exponent or more adds under 0.05, which settles most pairs with no exp().
    static constexpr double far = 3, most_when_far = 0.05;

    double similarity(size_t detection, size_t other, double least) {
        const Aim& aim = aims_[other];
        const std::span targets(targets_.data() + aim.targets.begin, aim.targets.size());
        const bool apart = !(intersection(extents_[detection], aim.reach, 1) > 0);
        const double area = aim.area + std::numeric_limits<double>::epsilon();
        if (targets.empty() || (apart && area > 0 && least > most_when_far)) return 0;
        const double* pose = scene_.detections.coordinates[detections.rows[detection]].data();
        const auto count = static_cast<double>(targets.size());

        const auto mean_gaussian = [&](auto gap_to) {
            const auto squared_distance = [&](const Target& target) {
                const auto [dx, dy] = gap_to(target, pose[target.offset], pose[target.offset + 1]);
                return dx * dx + dy * dy;
            };
            size_t near = 0;
            for (const Target& target : targets) {
                near += squared_distance(target) < 2 * far * area * target.variance;
            }
            if (area > 0 && double(near) + most_when_far * (count - double(near)) < least * count)
                return 0.0;
            double total = 0;
            for (const Target& target : targets) {
                total += std::exp(-(squared_distance(target) / target.variance / area / 2));
            }
            return total / count;
        };
        const auto to_point = [](const Target& target, double x, double y) {
            return std::pair(x - target.x, y - target.y);
        };
        const auto to_region = [&box = aim.region](const Target&, double x, double y) {
            return std::pair(positive_part(std::max(box.left - x, x - box.right)),
                             positive_part(std::max(box.top - y, y - box.bottom)));
        };
        return aim.anywhere ? mean_gaussian(to_region) : mean_gaussian(to_point);
    }

    void measure(Size) override {
        for (size_t index = 0; index < truth.size(); ++index) {
            prefetch_start(scene_.truth.coordinates[truth.rows[index]]);
        }
        targets_.clear();
        aims_.resize(truth.size());
        for (size_t index = 0; index < truth.size(); ++index) aims_[index] = measure_truth(index);
        extents_.resize(detections.size());
        for (size_t index = 0; index < detections.size(); ++index) {
            if (index + 2 < detections.size()) {
                prefetch_start(scene_.detections.coordinates[detections.rows[index + 2]]);
            }
            measure_detection(index);
        }
    }

    Aim measure_truth(size_t index) {
        const Side& side = scene_.truth;
        const Row row = truth.rows[index];
        const std::span<const double> pose = side.coordinates[row];
        const bool excused = pose.empty() && side.has(row, flag::crowd | flag::no_keypoints);
        if (pose.size() != 3 * variances_.size() && !excused) {
            truth.note("pose_length", index);
            mark_broken(truth, index);
            return {};
        }
        const size_t first = targets_.size();
        Box region = nowhere;
        for (size_t point = 0; point < pose.size() / 3; ++point) {
            const double x = pose[3 * point], y = pose[3 * point + 1];
            if (!(pose[3 * point + 2] > 0)) continue;
            if (!std::isfinite(x + y)) truth.note("non_finite_pose", index);
            targets_.push_back({x, y, variances_[point], 3 * point});
            region = {std::min(region.left, x), std::min(region.top, y), std::max(region.right, x),
                      std::max(region.bottom, y), 0};
        }
        const bool unlabelled = targets_.size() == first;
        const bool counted = side.has(row, flag::has_keypoint_count);
        if (excuses_unlabelled_ && (counted ? side.has(row, flag::no_keypoints) : unlabelled)) {
            truth.traits[index] |= Objects::ignored;
        }

        double area = unlabelled ? 0 : (region.right - region.left) * (region.bottom - region.top);
        Box box;
        if (side.has(row, flag::has_box) && read_box(side, truth, index, box)) {
            area = box.area;
            if (unlabelled && excuses_unlabelled_) {
                // With no point to aim at, any point within the box's own size of the box is right.
                region = widened(box, box.right - box.left, box.bottom - box.top);
                for (size_t point = 0; point < variances_.size(); ++point) {
                    targets_.push_back({0, 0, variances_[point], 3 * point});
                }
            }
        }
        area *= share_of_box;
        truth.areas[index] = side.has(row, flag::has_area) ? side.areas[row] : area;
        if (!scales_by_box_) area = truth.areas[index];
        if (!unlabelled && !(area > 0)) truth.note("pose_without_area", index);
        truth.bounds[index] = everywhere;
        const double margin = std::sqrt(2 * far * std::abs(area) * widest_);
        return {
            {first, targets_.size()}, region, widened(region, margin, margin), unlabelled, area};
    }

    static Box widened(const Box& box, double x, double y) {
        return {box.left - x, box.top - y, box.right + x, box.bottom + y, 0};
    }

    void measure_detection(size_t index) {
        const std::span<const double> pose = scene_.detections.coordinates[detections.rows[index]];
        const auto [left, top, width, height] = pose_bounds(pose);
        const bool fits = pose.size() == 3 * variances_.size();
        if (!fits || !std::isfinite(width * height)) {
            detections.note(fits ? "non_finite_pose" : "pose_length", index);
            return mark_broken(detections, index);
        }
        extents_[index] = {left, top, left + width, top + height, 0};
        detections.areas[index] = width * height;
        detections.bounds[index] = everywhere;
    }

    bool excuses_unlabelled_, scales_by_box_;
    Column<double> variances_;
    double widest_ = 0;  // of those
    Column<Target> targets_;
    Column<Aim> aims_;     // of each truth
    Column<Box> extents_;  // of each detection's points
};

}  // namespace

std::array<double, 4> pose_bounds(std::span<const double> pose) {
    double left = infinity, top = infinity, right = -infinity, bottom = -infinity;
    double zero = 0;  // or NaN, after a point that is not finite
    for (size_t at = 0; at + 1 < pose.size(); at += 3) {
        const double x = pose[at], y = pose[at + 1];
        left = std::min(left, x), right = std::max(right, x);
        top = std::min(top, y), bottom = std::max(bottom, y);
        zero += 0 * (x + y);
    }
    return {left, top, right - left + zero, bottom - top};
}

std::unique_ptr<Geometry> pose_geometry(const Scene& scene) {
    return std::make_unique<PoseGeometry>(scene, true);
}

std::unique_ptr<Geometry> box_scaled_pose_geometry(const Scene& scene) {
    return std::make_unique<PoseGeometry>(scene, true, true);
}

std::unique_ptr<Geometry> labelled_pose_geometry(const Scene& scene) {
    return std::make_unique<PoseGeometry>(scene, false);
}

}  // namespace boxscore
