#include "analysis/reasons.h"

namespace boxscore {
namespace {

enum Reason : uint8_t { none, wrong_class, location, both, duplicate, background };
constexpr double near_miss = 0.1;

struct Neighbour {
    double overlap = -1;
    int32_t row = -1;
};

bool is_ignored(const Objects& objects, size_t at, SizeRange sizes) {
    return objects.traits[at] & Objects::ignored || sizes.excludes(objects.areas[at]);
}

// The positive that a detection overlaps most: in its own cell, and in any other.
std::array<Neighbour, 2> find_neighbours(const Objects& truth, std::span<const Overlap> overlaps,
                                         Range own, SizeRange sizes) {
    std::array<Neighbour, 2> best;
    for (const auto [value, at] : overlaps) {
        if (is_ignored(truth, at, sizes)) continue;
        Neighbour& known = best[at < own.begin || at >= own.end];
        const auto row = static_cast<int32_t>(truth.rows[at]);
        if (value > known.overlap || (value == known.overlap && row < known.row))
            known = {value, row};
    }
    return best;
}

// TIDE's types, in its order.
std::pair<Reason, Neighbour> first_that_fits(Neighbour own, Neighbour other, double threshold) {
    if (own.overlap >= near_miss && own.overlap <= threshold) return {location, own};
    if (other.overlap >= threshold) return {wrong_class, other};
    if (own.overlap >= threshold) return {duplicate, own};
    if (other.overlap <= near_miss) return {background, {0, -1}};
    return {both, other};
}

}  // namespace

SceneMatches match_with_reasons(const Scene& scene, const Workers& workers,
                                Column<uint8_t>& reasons) {
    const double threshold = scene.rules.thresholds.at(0), least = std::min(threshold, near_miss);
    const SizeRange sizes = scene.rules.size_ranges.at(0);
    reasons.assign(scene.detections.size(), none);
    return match(scene, workers, true, [&](Image& image, SceneMatches& out) {
        Geometry& geometry = *image.geometry;
        geometry.focus({0, geometry.truth.size()});
        for (const Cell& cell : image.cells) {
            for (size_t at = cell.detections.begin; at < cell.detections.end; ++at) {
                const Row row = geometry.detections.rows[at];
                if (out.partners[row] >= 0 || is_ignored(geometry.detections, at, sizes)) continue;
                const auto [own, other] = find_neighbours(
                    geometry.truth, geometry.overlaps(at, least), cell.truth, sizes);
                const auto [reason, shown] = first_that_fits(own, other, threshold);
                reasons[row] = reason;
                out.partners[row] = shown.row;
                out.partner_overlaps[row] = shown.overlap;
            }
        }
    });
}

}  // namespace boxscore
