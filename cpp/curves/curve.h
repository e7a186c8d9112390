// One class's precision-recall curves, from its detections in rank order.
#pragma once

#include <span>
#include <vector>

#include "matching/matcher.h"
#include "support/column.h"

namespace boxscore {

// The outcomes of each verdict in one size range.
class Verdicts {
  public:
    // Most detections are plain false positives, which only need counting.
    enum Kind : uint8_t { plain_false = 1, eventful = 2 };

    // `outcomes` is verdicts x ranges x thresholds.
    Verdicts(std::span<const uint8_t> outcomes, size_t ranges, size_t thresholds, size_t range);

    uint8_t kind(size_t verdict) const { return kinds_[verdict]; }
    // By verdict.
    const uint8_t* outcomes_at(size_t threshold) const {
        return outcomes_.data() + threshold * kinds_.size();
    }
    bool is_positive(size_t truth_verdict) const { return kinds_[truth_verdict] != 0; }

  private:
    std::vector<uint8_t> kinds_;
    std::vector<uint8_t> outcomes_;  // thresholds x verdicts
};

// An eventful detection.
struct Event {
    uint32_t position;  // among the eventful
    uint32_t verdict;
    uint32_t plain_before;  // plain false positives ranked above it
};

struct Interpolation {
    // Steps take the best precision at a recall point or beyond it. The other two join the curve's
    // points by lines, and end with a ramp to (1, 0) or with a drop to 0 at the last recall.
    enum Kind { steps, ramp, drop };

    std::vector<double> recall_points;  // none: the area under the whole envelope
    double epsilon = 0;                 // added to precision's denominator
    Kind kind = steps;

    size_t samples() const { return std::max<size_t>(recall_points.size(), 1); }
};

class Curve {
  public:
    explicit Curve(Interpolation interpolation) : interpolation_(interpolation) {}

    // `positives` is above 0.
    void set_positives(size_t positives);
    // `plain` counts all the plain false positives, those below the last event too.
    void trace(std::span<const Event> events, const uint8_t* outcomes, size_t plain);

    double recall() const { return double(hits_) / double(positives_); }
    // The envelope at a recall point, or its area if there are no recall points.
    double precision(size_t sample) const;
    // The mean of the samples, or the trapezoids under them if they are joined by lines.
    double average_precision() const;
    // That of the Event at which a recall point is reached, or else one of these.
    enum : int64_t { never = -1, at_once = -2 };
    int64_t position(size_t sample) const;

  private:
    double ramp_at(double point) const;

    Interpolation interpolation_;
    size_t positives_ = 1, hits_ = 0, counted_ = 0;
    std::vector<size_t> needed_;  // true positives, for each recall point
    // For each true positive, since only those packed the envelope:
    Column<uint32_t> positions_;
    Column<double> envelope_;
};

inline double Curve::precision(size_t sample) const {
    if (!needed_.empty()) {
        const size_t needed = std::max<size_t>(needed_[sample], 1);
        if (needed <= hits_) return envelope_[needed - 1];
        return interpolation_.kind == Interpolation::ramp
                   ? ramp_at(interpolation_.recall_points[sample])
                   : 0;
    }
    double area = 0, last = 0;
    for (size_t hit = 0; hit < hits_; ++hit) {
        const double recall = double(hit + 1) / double(positives_);
        area += (recall - std::exchange(last, recall)) * envelope_[hit];
    }
    return area;
}

inline int64_t Curve::position(size_t sample) const {
    if (needed_.empty() || needed_[sample] > hits_) return never;
    return needed_[sample] ? int64_t{positions_[needed_[sample] - 1]} : int64_t{at_once};
}

}  // namespace boxscore
