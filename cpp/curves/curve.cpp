#include "curves/curve.h"

namespace boxscore {

Verdicts::Verdicts(std::span<const uint8_t> outcomes, size_t ranges, size_t thresholds,
                   size_t range)
    : kinds_(outcomes.size() / (ranges * thresholds)), outcomes_(kinds_.size() * thresholds) {
    for (size_t verdict = 0; verdict < kinds_.size(); ++verdict) {
        const auto lanes = outcomes.subspan((verdict * ranges + range) * thresholds, thresholds);
        const auto all = [&](Outcome outcome) {
            return static_cast<size_t>(std::ranges::count(lanes, outcome)) == thresholds;
        };
        kinds_[verdict] = all(ignored) ? 0 : all(false_positive) ? plain_false : eventful;
        for (size_t threshold = 0; threshold < thresholds; ++threshold) {
            outcomes_[threshold * kinds_.size() + verdict] = lanes[threshold];
        }
    }
}

void Curve::set_positives(size_t positives) {
    positives_ = positives;
    const auto total = static_cast<double>(positives);
    needed_.clear();
    for (const double point : interpolation_.recall_points) {
        // The product can be a rounding error off, so the references' division has the last word.
        auto needed = static_cast<size_t>(point > 0 ? std::min(point, 2.0) * total : 0);
        while (needed <= positives && double(needed) / total < point) ++needed;
        // Where lines meet, the later one counts, so a recall has to be passed and not just
        // reached.
        needed += interpolation_.kind != Interpolation::steps && double(needed) / total == point;
        needed_.push_back(needed);
    }
}

void Curve::trace(std::span<const Event> events, const uint8_t* outcomes, size_t plain) {
    positions_.resize(events.size() + 1);
    envelope_.resize(events.size() + 1);
    uint32_t* const positions = positions_.data();
    double* const envelope = envelope_.data();
    // Every event is written and only a true positive is kept, which leaves nothing to mispredict.
    static_assert(false_positive == 0 && true_positive == 1 && ignored == 2);
    size_t hits = 0;
    uint32_t counted = 0;
    for (const Event& event : events) {
        const uint32_t outcome = outcomes[event.verdict];
        counted += 1 - outcome / 2;
        positions[hits] = event.position;
        envelope[hits] = counted + event.plain_before;
        hits += outcome % 2;
    }
    const double epsilon = interpolation_.epsilon;
    for (int32_t hit = 0; hit < int32_t(hits); ++hit)
        envelope[hit] = (hit + 1) / (envelope[hit] + epsilon);
    double best = 0;
    for (size_t hit = hits; hit-- > 0;) envelope[hit] = best = std::max(best, envelope[hit]);
    hits_ = hits;
    counted_ = counted + plain;
}

double Curve::ramp_at(double point) const {
    if (!hits_ || point >= 1) return 0;
    return double(hits_) / double(counted_) * (1 - point) / (1 - recall());
}

double Curve::average_precision() const {
    const std::vector<double>& points = interpolation_.recall_points;
    const size_t samples = interpolation_.samples();
    double total = 0;
    if (interpolation_.kind == Interpolation::steps) {
        for (size_t sample = 0; sample < samples; ++sample) total += precision(sample);
        return total / double(samples);
    }
    for (size_t at = 1; at < points.size(); ++at) {
        total += (points[at] - points[at - 1]) * (precision(at) + precision(at - 1)) / 2;
    }
    return total;
}

}  // namespace boxscore
