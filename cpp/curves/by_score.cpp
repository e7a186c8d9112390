// Nothing is sorted. A threshold needs only the counts above it and the detection on each side.
#include "curves/by_score.h"

namespace boxscore {
namespace {

// One class's detections from one threshold up to the next.
struct Band {
    uint32_t count = 0, hits = 0;
    double lowest = infinity, highest = -infinity;
    Row best = 0;
};

// How many of the thresholds the score reaches.
size_t band_of(double score, std::span<const double> thresholds) {
    const double steps = std::clamp(score, 0.0, 1.0) * double(thresholds.size() - 1);
    const auto nearest = static_cast<size_t>(static_cast<int64_t>(steps + 0.5));
    return nearest + (score >= thresholds[nearest]);
}

// classes x (thresholds + 1)
Column<Band> fill_bands(const Matches& matches, std::span<const double> thresholds) {
    const size_t width = thresholds.size() + 1;
    const Matches::Rows rows = matches.detections;
    Column<Band> bands(matches.classes * width, Band{});
    for (Row row = 0; row < matches.ranks.size(); ++row) {
        const double score = matches.scores[row];
        const uint8_t outcome = matches.outcome(rows, row);
        const int32_t cls = rows.cls[row];
        if (matches.ranks[row] == unranked || (cls | rows.image[row]) < 0) continue;
        if (outcome == ignored || std::isnan(score)) continue;
        Band& band = bands[cls * width + band_of(score, thresholds)];
        if (score >= band.highest && (score > band.highest || !band.count ||
                                      matches.rank_item(row) < matches.rank_item(band.best))) {
            band.highest = score, band.best = row;
        }
        band.lowest = std::min(band.lowest, score);
        band.hits += outcome == true_positive;
        ++band.count;
    }
    return bands;
}

// `bands` are one class's.
void sample_class(const Matches& matches, std::span<const double> thresholds, const Band* bands,
                  double* precision, double* hits) {
    size_t open = thresholds.size();  // the thresholds from here on have their values
    double count = 0, found = 0, lowest = 0;
    for (size_t at = thresholds.size() + 1; at-- > 0;) {
        const Band& band = bands[at];
        if (!band.count) continue;
        const double is_hit = matches.is_hit(band.best);
        for (; open > at; --open) {
            const double part = (lowest - thresholds[open - 1]) / (lowest - band.highest);
            const double way = std::isnan(part) ? 1 : part;  // from an infinite score
            hits[open - 1] = count ? found + way * is_hit : 0;
            precision[open - 1] =
                count ? std::lerp(found / count, (found + is_hit) / (count + 1), way) : 1;
        }
        count += band.count, found += band.hits, lowest = band.lowest;
    }
    std::fill_n(hits, open, found);
    std::fill_n(precision, open, count ? found / count : 0);
}

}  // namespace

ByScore sample_by_score(const Matches& matches, std::span<const double> thresholds) {
    const Column<Band> bands = fill_bands(matches, thresholds);
    const size_t width = thresholds.size();
    ByScore out{Column<double>(matches.classes * width), Column<double>(matches.classes * width)};
    for (size_t cls = 0; cls < matches.classes; ++cls) {
        sample_class(matches, thresholds, &bands[cls * (width + 1)], &out.precision[cls * width],
                     &out.hits[cls * width]);
    }
    return out;
}

}  // namespace boxscore
