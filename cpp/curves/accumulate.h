// From matches to precision and recall.
#pragma once

#include "curves/curve.h"
#include "matching/match.h"
#include "support/groups.h"

namespace boxscore {

// What is left of a SceneMatches and its tables once geometry is dropped.
struct Matches {
    struct Rows {
        Positions image, cls;
        std::span<const int32_t> verdicts;
    };
    Rows truth, detections;
    std::span<const double> scores;
    std::span<const uint32_t> ranks;
    std::span<const uint8_t> outcomes;  // verdicts x ranges x thresholds
    size_t classes = 0, ranges = 0, thresholds = 0;
    bool ties_by_image = true;  // before the order of the rows

    // In the first size range, at the first threshold.
    uint8_t outcome(const Rows& side, size_t row) const {
        return outcomes[side.verdicts[row] * ranges * thresholds];
    }
    bool is_positive(size_t truth_row) const { return outcome(truth, truth_row) != ignored; }
    bool is_hit(size_t row) const { return outcome(detections, row) == true_positive; }
    Verdicts verdicts_in(size_t range) const { return {outcomes, ranges, thresholds, range}; }
    Groups truth_by_class(const Workers& workers) const;
    Groups detections_by_class(const Workers& workers) const;
    Ranked rank_item(Row row) const {
        return {rank_key(scores[row]), ties_by_image ? uint32_t(detections.image[row]) : 0, row};
    }
    // A class's rows are scattered, and waiting for each would take most of the time.
    void prefetch_row(Row row) const {
        prefetch(&scores[row]), prefetch(&ranks[row]);
        prefetch(&detections.image.codes[row]), prefetch(&detections.verdicts[row]);
    }
    // Puts one class's detections in rank order.
    void rank(std::span<const Row> rows, Column<Ranked>& ranked, Column<Ranked>& scratch,
              const Workers& workers) const;
};

// One size range under one cap on detections.
struct Panel {
    size_t range, cap;
};

// -1 wherever a class has no positives.
struct Curves {
    Column<double> precision;  // thresholds x recall samples x classes x panels
    Column<double> scores;     // the same, or empty
    Column<double> recall;     // thresholds x classes x panels
};

Curves accumulate(const Matches& matches, Interpolation interpolation,
                  std::span<const Panel> panels, bool with_scores, const Workers& workers);

// The rows of all ranked detections, by class and then best first.
Column<Row> rank_all(const Matches& matches, const Workers& workers);

// AP in the first size range, as resamples x classes, with each image counted as often as
// `weights` (resamples x images) says. NaN wherever a class is left without positives.
Column<double> resample(const Matches& matches, Interpolation interpolation,
                        std::span<const uint16_t> weights, size_t resamples,
                        const Workers& workers);

}  // namespace boxscore
