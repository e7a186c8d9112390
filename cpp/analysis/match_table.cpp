#include "analysis/match_table.h"

#include "curves/accumulate.h"

namespace boxscore {
namespace {

struct Neighbour {
    double overlap = -1;
    int32_t row = -1;
};

// The ground truth that a detection overlaps most: in its own cell, and in any other.
std::array<Neighbour, 2> find_neighbours(Geometry& geometry, Range own, size_t detection,
                                         double least) {
    std::array<Neighbour, 2> best;
    for (const auto [value, truth] : geometry.overlaps(detection, least)) {
        Neighbour& known = best[truth < own.begin || truth >= own.end];
        const auto row = static_cast<int32_t>(geometry.truth.rows[truth]);
        if (value > known.overlap || (value == known.overlap && row < known.row))
            known = {value, row};
    }
    return best;
}

// Gives each detection that met nothing a reason, and as its partner the truth that shows it.
void explain(Image& image, double threshold, SceneMatches& matching, Column<Reason>& reasons) {
    Geometry& geometry = *image.geometry;
    geometry.focus({0, geometry.truth.size()});
    for (const Cell& cell : image.cells) {
        for (size_t at = cell.detections.begin; at < cell.detections.end; ++at) {
            const Row row = geometry.detections.rows[at];
            if (matching.partners[row] >= 0) continue;
            const auto [own, other] =
                find_neighbours(geometry, cell.truth, at, std::min(threshold, near_miss));
            reasons[row] = own.overlap >= threshold     ? Reason::duplicate
                           : other.overlap >= threshold ? Reason::wrong_class
                           : own.overlap >= near_miss   ? Reason::poorly_placed
                                                        : Reason::background;
            if (reasons[row] == Reason::background) continue;
            const Neighbour shown = reasons[row] == Reason::wrong_class ? other : own;
            matching.partners[row] = shown.row;
            matching.partner_overlaps[row] = shown.overlap;
        }
    }
}

class Tabulator {
  public:
    Tabulator(const Matches& matches, const SceneMatches& matching, const Column<Reason>& reasons,
              const Workers& workers)
        : matches_(matches),
          matching_(matching),
          reasons_(reasons),
          truth_(matches.truth_by_class(workers)),
          detections_(matches.detections_by_class(workers)),
          met_(matching.truth_verdicts.size(), false) {}

    MatchTable run(const Workers& workers) {
        std::vector<size_t> missed_starts = {detections_.total_rows()};
        for (size_t row = 0; row < matches_.ranks.size(); ++row) {
            if (matches_.is_hit(row)) met_[matching_.partners[row]] = true;
        }
        for (size_t cls = 0; cls < matches_.classes; ++cls) {
            const auto count =
                std::ranges::count_if(truth_[cls], [&](Row row) { return is_missed(row); });
            missed_starts.push_back(missed_starts.back() + count);
        }
        out_.each_column([&](const char*, auto& column) { column.resize(missed_starts.back()); });
        const std::vector<size_t> order = detections_.largest_first();
        parallel_for(workers, order.size(), [&](size_t task, size_t) {
            const size_t cls = order[task];
            out_.each_column([&](const char*, auto& column) {
                prefault(column.data() + detections_.start(cls),
                         detections_[cls].size() * sizeof column[0]);
            });
            add_class(cls, detections_.start(cls), missed_starts[cls]);
        });
        return std::move(out_);
    }

  private:
    bool is_missed(Row row) const { return matches_.is_positive(row) && !met_[row]; }

    void prefetch_row(Row row) const {
        matches_.prefetch_row(row);
        prefetch(&matching_.partners[row]);
        prefetch(&matching_.partner_overlaps[row]);
    }

    void add_class(size_t cls, size_t next_ranked, size_t next_missed) {
        const auto positives = static_cast<double>(
            std::ranges::count_if(truth_[cls], [&](Row row) { return matches_.is_positive(row); }));
        const double nan = std::nan("");
        int32_t hits = 0, false_alarms = 0;
        const auto add = [&](size_t at, int32_t image, uint8_t outcome) {
            out_.images[at] = image;
            out_.classes[at] = static_cast<int32_t>(cls);
            out_.outcomes[at] = outcome;
            out_.true_positives[at] = hits += outcome == true_positive;
            out_.false_positives[at] = false_alarms += outcome == false_positive;
            out_.precision[at] = double(hits) / (hits + false_alarms);
            out_.recall[at] = hits / positives;
        };

        Column<Ranked> ranked, scratch;
        matches_.rank(detections_[cls], ranked, scratch, {});
        for (const Ranked& item : ranked) {
            if (ranked.end() - &item > 12) prefetch_row((&item)[12].row);
            const size_t at = next_ranked++, row = item.row;
            add(at, matches_.detections.image[row], matches_.outcome(matches_.detections, row));
            // An ignored detection that met nothing needs no explaining.
            const bool excused = out_.outcomes[at] == ignored && reasons_[row] != Reason::none;
            out_.detections[at] = static_cast<int64_t>(row);
            out_.truths[at] = excused ? -1 : matching_.partners[row];
            out_.scores[at] = matches_.scores[row];
            out_.overlaps[at] = excused ? 0 : matching_.partner_overlaps[row];
            out_.reasons[at] = uint8_t(excused ? Reason::none : reasons_[row]);
        }
        for (const Row row : truth_[cls]) {
            if (!is_missed(row)) continue;
            const size_t at = next_missed++;
            add(at, matches_.truth.image[row], missed);
            out_.detections[at] = -1;
            out_.truths[at] = static_cast<int64_t>(row);
            out_.scores[at] = out_.overlaps[at] = nan;
            out_.reasons[at] = uint8_t(Reason::none);
        }
    }

    const Matches& matches_;
    const SceneMatches& matching_;
    const Column<Reason>& reasons_;
    const Groups truth_, detections_;
    Column<bool> met_;
    MatchTable out_;
};

}  // namespace

MatchTable tabulate(const Scene& scene, bool ties_by_image, const Workers& workers) {
    Column<Reason> reasons(scene.detections.size(), Reason::none);
    const SceneMatches matching =
        match(scene, workers, true, [&](Image& image, SceneMatches& so_far) {
            explain(image, scene.rules.thresholds.at(0), so_far, reasons);
        });
    const Matches matches = {
        .truth = {scene.truth.image, scene.truth.cls, matching.truth_verdicts},
        .detections = {scene.detections.image, scene.detections.cls, matching.detection_verdicts},
        .scores = scene.detections.scores,
        .ranks = matching.ranks,
        .outcomes = matching.outcomes,
        .classes = scene.classes,
        .ranges = 1,
        .thresholds = 1,
        .ties_by_image = ties_by_image};
    return Tabulator(matches, matching, reasons, workers).run(workers_for(scene, workers));
}

}  // namespace boxscore
