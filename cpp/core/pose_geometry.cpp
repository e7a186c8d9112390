// Object keypoint similarity: the mean, over a truth's labelled points, of a Gaussian of the
// distance to the detection's point, scaled by that point's sigma and the truth's area.
#include "core/geometry.h"

namespace boxscore {
namespace {

class PoseGeometry final : public Geometry {
  public:
    explicit PoseGeometry(const Scene& scene) : Geometry(scene) {}

    std::span<Overlap> overlaps(size_t detection, double least) override {
        return collect(detection, least,
                       [&](size_t other) { return similarity(detection, other, least); });
    }

  private:
    // Where one of the detection's points should lie: a truth's point, or a region.
    struct Target {
        double left, top, right, bottom, variance;
        size_t offset;
    };

    // A point at this exponent or more adds under 0.05, which settles most pairs with no exp().
    static constexpr double far = 3, most_when_far = 0.05;

    double similarity(size_t detection, size_t other, double least) {
        const std::span targets(targets_.data() + starts_[other],
                                targets_.data() + starts_[other + 1]);
        const bool apart = !(intersection(extents_[detection], reaches_[other], 1) > 0);
        const double area = truth.areas[other] + std::numeric_limits<double>::epsilon();
        if (targets.empty() || (apart && area > 0 && least > most_when_far)) return 0;
        const double* pose = scene_.detections.poses[detections.rows[detection]].data();
        const auto count = static_cast<double>(targets.size());
        const auto squared_distance = [&](const Target& target) {
            const double x = pose[target.offset], y = pose[target.offset + 1];
            const double dx = positive_part(std::max(target.left - x, x - target.right));
            const double dy = positive_part(std::max(target.top - y, y - target.bottom));
            return dx * dx + dy * dy;
        };
        size_t near = 0;
        for (const Target& target : targets) {
            near += squared_distance(target) < 2 * far * area * target.variance;
        }
        if (area > 0 && double(near) + most_when_far * (count - double(near)) < least * count)
            return 0;

        double total = 0;
        for (const Target& target : targets) {
            total += std::exp(-(squared_distance(target) / target.variance / area / 2));
        }
        return total / count;
    }

    void measure(Size) override {
        targets_.clear();
        starts_.clear();
        for (size_t index = 0; index < truth.size(); ++index) {
            prefetch_start(scene_.truth.poses[truth.rows[index]]);
        }
        for (size_t index = 0; index < truth.size(); ++index) {
            starts_.push_back(targets_.size());
            measure_truth(index);
        }
        starts_.push_back(targets_.size());
        reaches_.resize(truth.size());
        for (size_t index = 0; index < truth.size(); ++index) reaches_[index] = reach(index);
        extents_.resize(detections.size());
        for (size_t index = 0; index < detections.size(); ++index) {
            if (index + 2 < detections.size()) {
                prefetch_start(scene_.detections.poses[detections.rows[index + 2]]);
            }
            measure_detection(index);
        }
    }

    // The box outside which every point is far from this truth's targets.
    Box reach(size_t index) const {
        Box box = nowhere;
        double variance = 0;
        for (size_t at = starts_[index]; at < starts_[index + 1]; ++at) {
            const Target& target = targets_[at];
            box = {std::min({box.left, target.left, target.right}),
                   std::min({box.top, target.top, target.bottom}),
                   std::max({box.right, target.left, target.right}),
                   std::max({box.bottom, target.top, target.bottom}), 0};
            variance = std::max(variance, target.variance);
        }
        const double margin = std::sqrt(2 * far * std::abs(truth.areas[index]) * variance);
        return {box.left - margin, box.top - margin, box.right + margin, box.bottom + margin, 0};
    }

    void measure_truth(size_t index) {
        const Side& side = scene_.truth;
        const std::vector<double>& sigmas = scene_.rules.sigmas;
        const Row row = truth.rows[index];
        const std::span<const double> pose = side.poses[row];
        const bool excused = pose.empty() && side.has(row, flag::crowd | flag::no_keypoints);
        if (pose.size() != 3 * sigmas.size() && !excused) {
            truth.note(Fault::pose_length, index);
            return mark_broken(truth, index);
        }
        const auto aim = [&](size_t point, double left, double top, double right, double bottom) {
            const double spread = 2 * sigmas[point];
            targets_.push_back({left, top, right, bottom, spread * spread, 3 * point});
        };
        Box labelled = nowhere;
        for (size_t point = 0; point < pose.size() / 3; ++point) {
            const double x = pose[3 * point], y = pose[3 * point + 1];
            if (!(pose[3 * point + 2] > 0)) continue;
            if (!std::isfinite(x + y)) truth.note(Fault::non_finite_pose, index);
            aim(point, x, y, x, y);
            labelled = {std::min(labelled.left, x), std::min(labelled.top, y),
                        std::max(labelled.right, x), std::max(labelled.bottom, y), 0};
        }
        const bool unlabelled = targets_.size() == starts_[index];
        if (side.has(row, flag::has_keypoint_count) ? side.has(row, flag::no_keypoints)
                                                    : unlabelled) {
            truth.traits[index] |= Objects::ignored;
        }

        double& area = truth.areas[index];
        area = unlabelled ? 0 : (labelled.right - labelled.left) * (labelled.bottom - labelled.top);
        Box box;
        if (side.has(row, flag::has_box) && read_box(side, truth, index, box)) {
            area = box.area;
            // With no point to aim at, any point within the box's own size of the box is right.
            const double width = box.right - box.left, height = box.bottom - box.top;
            for (size_t point = 0; unlabelled && point < sigmas.size(); ++point) {
                aim(point, box.left - width, box.top - height, box.right + width,
                    box.bottom + height);
            }
        }
        if (side.has(row, flag::has_area)) area = side.areas[row];
        if (!unlabelled && !(area > 0)) truth.note(Fault::pose_without_area, index);
        truth.bounds[index] = everywhere;
    }

    void measure_detection(size_t index) {
        const std::span<const double> pose = scene_.detections.poses[detections.rows[index]];
        const auto [left, top, width, height] = pose_bounds(pose);
        const bool fits = pose.size() == 3 * scene_.rules.sigmas.size();
        if (!fits || !std::isfinite(width * height)) {
            detections.note(fits ? Fault::non_finite_pose : Fault::pose_length, index);
            return mark_broken(detections, index);
        }
        extents_[index] = {left, top, left + width, top + height, 0};
        detections.areas[index] = width * height;
        detections.bounds[index] = everywhere;
    }

    Column<Target> targets_;
    Column<size_t> starts_;          // of each truth's targets
    Column<Box> reaches_, extents_;  // of each truth, and of each detection's points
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
    return std::make_unique<PoseGeometry>(scene);
}

}  // namespace boxscore
