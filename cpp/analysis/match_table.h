// The ranked table of every detection and missed object, with what became of each.
#pragma once

#include "matching/match.h"

namespace boxscore {

// Why a detection is a false positive: the first of these that fits. It overlaps ground truth
enum class Reason : uint8_t {
    none,
    duplicate,      // of its class, by the threshold
    wrong_class,    // of another class, by the threshold
    poorly_placed,  // of its class, by `near_miss`
    background,
};

inline constexpr double near_miss = 0.1;
inline constexpr uint8_t missed = ignored + 1;  // beside the values of Outcome

// A row for each ranked detection, by class and best first; then one for each missed object.
struct MatchTable {
    Column<int32_t> images, classes;
    Column<int64_t> detections, truths;  // rows of the scene's tables, or -1
    Column<double> scores, overlaps;
    Column<uint8_t> outcomes, reasons;
    Column<int32_t> true_positives, false_positives;  // running, within the class
    Column<double> precision, recall;

    // Calls visit(name, column).
    void each_column(auto visit) {
        visit("image", images), visit("class", classes), visit("score", scores);
        visit("detection", detections), visit("truth", truths), visit("iou", overlaps);
        visit("outcome", outcomes), visit("reason", reasons);
        visit("tp", true_positives), visit("fp", false_positives);
        visit("precision", precision), visit("recall", recall);
    }
};

// For a scene with one threshold and one size range.
MatchTable tabulate(const Scene& scene, bool ties_by_image, const Workers& workers);

}  // namespace boxscore
