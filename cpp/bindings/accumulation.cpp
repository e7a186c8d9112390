// From boxscore.engine.matches.Matches to curves and counts.
#include "analysis/confusion.h"
#include "bindings/common.h"
#include "bindings/match_columns.h"
#include "bindings/scenes.h"
#include "curves/by_score.h"

namespace boxscore {
namespace {

class MatchesView : public Matches {
  public:
    explicit MatchesView(const py::object& source) {
        const auto bind_rows = [&](Rows& rows, const py::object& side) {
            views_.bind(rows.image, side.attr("image"_name));
            views_.bind(rows.cls, side.attr("cls"_name));
            views_.bind(rows.verdicts, side.attr("verdicts"_name));
        };
        bind_rows(truth, source.attr("truth"_name));
        bind_rows(detections, source.attr("detections"_name));
        views_.bind(scores, source.attr("scores"_name));
        views_.bind(ranks, source.attr("ranks"_name));
        const py::array table = source.attr("outcomes"_name);
        views_.bind(outcomes, table);
        ranges = table.shape(1);
        thresholds = table.shape(2);
        classes = py::len(source.attr("class_ids"_name));
        ties_by_image = source.attr("ties_by_image"_name).cast<bool>();
    }

  private:
    Views views_;
};

Interpolation to_interpolation(const py::object& protocol) {
    const auto kind = protocol.attr("interpolation"_name).cast<std::string>();
    return {protocol.attr("recall_points"_name).cast<std::vector<double>>(),
            protocol.attr("epsilon"_name).cast<double>(),
            kind == "ramp"   ? Interpolation::ramp
            : kind == "drop" ? Interpolation::drop
                             : Interpolation::steps};
}

py::tuple accumulate_matches(const py::object& source, const py::object& protocol,
                             const std::vector<std::pair<size_t, size_t>>& wanted, bool with_scores,
                             size_t threads) {
    const MatchesView matches(source);
    const Interpolation interpolation = to_interpolation(protocol);
    std::vector<Panel> panels;
    for (const auto& [range, cap] : wanted) panels.push_back({range, cap});
    Curves curves = without_gil(threads, [&](const Workers& workers) {
        return accumulate(matches, interpolation, panels, with_scores, workers);
    });
    return py::make_tuple(to_numpy(std::move(curves.precision)), to_numpy(std::move(curves.recall)),
                          to_numpy(std::move(curves.scores)));
}

// One of the Matches to join, and where it goes.
struct Part {
    MatchesView matches;
    const int32_t* class_places;
    int32_t first_image;
    size_t first_truth, first_detection;
    std::vector<int32_t> verdict_codes = {};
    std::vector<uint8_t> verdict_counts = {};  // unless it is `ignored` in every lane

    void code_verdicts(Interner& patterns) {
        const size_t lanes = matches.ranges * matches.thresholds;
        for (size_t start = 0; start < matches.outcomes.size(); start += lanes) {
            const std::string_view pattern(reinterpret_cast<const char*>(&matches.outcomes[start]),
                                           lanes);
            verdict_codes.push_back(patterns.code(pattern));
            verdict_counts.push_back(pattern.find_first_not_of(char{ignored}) != pattern.npos);
        }
    }

    void copy_to(MatchColumns& out) const {
        const auto put = [&](MatchColumns::Rows& joined, size_t at, const Matches::Rows& rows,
                             size_t row) {
            joined.images[at] = first_image + rows.image[row];
            joined.classes[at] = class_places[rows.cls[row]];
            joined.verdicts[at] = verdict_codes[rows.verdicts[row]];
        };
        for (size_t row = 0, at = first_truth; row < matches.truth.verdicts.size(); ++row) {
            if (verdict_counts[matches.truth.verdicts[row]])
                put(out.truth, at++, matches.truth, row);
        }
        for (size_t row = 0, at = first_detection; row < matches.ranks.size(); ++row) {
            if (matches.ranks[row] == unranked) continue;
            out.scores[at] = matches.scores[row];
            out.ranks[at] = matches.ranks[row];
            put(out.detections, at++, matches.detections, row);
        }
    }
};

// The columns of all parts end to end, with each part's images numbered after the last one's and
// its classes moved to `class_places`. Rows that can change no number are left out.
py::dict join_matches(const py::list& sources, const std::vector<Array<int32_t>>& class_places,
                      size_t threads) {
    MatchColumns out;
    std::vector<Part> parts;
    size_t images = 0, truths = 0, detections = 0;
    for (size_t at = 0; at < sources.size(); ++at) {
        parts.push_back({MatchesView(sources[at]), class_places.at(at).data(), int32_t(images),
                         truths, detections});
        Part& part = parts.back();
        part.code_verdicts(out.patterns);
        images += py::len(sources[at].attr("image_ids"_name));
        for (const int32_t verdict : part.matches.truth.verdicts)
            truths += part.verdict_counts[verdict];
        detections += part.matches.ranks.size() - std::ranges::count(part.matches.ranks, unranked);
    }
    without_gil(threads, [&](const Workers& available) {
        const Workers workers = available.for_work(detections, 30'000);
        parallel_for(workers, 2, [&](size_t task, size_t) {
            if (task == 0) return out.detections.make_room(detections);
            out.truth.make_room(truths);
            out.scores.make_room(detections);
            out.ranks.make_room(detections);
        });
        parallel_for(workers, parts.size(), [&](size_t at, size_t) { parts[at].copy_to(out); });
    });
    return to_python(std::move(out));
}

py::array ranked_rows(const py::object& source, size_t threads) {
    const MatchesView matches(source);
    return to_numpy(
        without_gil(threads, [&](const Workers& workers) { return rank_all(matches, workers); }));
}

py::tuple by_score(const py::object& source, const Array<double>& thresholds) {
    const MatchesView matches(source);
    ByScore found = without_gil(
        1, [&](const Workers&) { return sample_by_score(matches, span_of(thresholds)); });
    return py::make_tuple(to_numpy(std::move(found.precision)), to_numpy(std::move(found.hits)));
}

py::array resample_matches(const py::object& source, const py::object& protocol,
                           const Array<uint16_t>& weights, size_t threads) {
    const MatchesView matches(source);
    const Interpolation interpolation = to_interpolation(protocol);
    const size_t resamples = weights.shape(0);
    return to_numpy(without_gil(threads, [&](const Workers& workers) {
        return resample(matches, interpolation, span_of(weights), resamples, workers);
    }));
}

py::array confusions(const py::object& scene_source, const py::object& source, double score,
                     size_t threads) {
    const SceneView scene(scene_source);
    const MatchesView matches(source);
    return to_numpy(without_gil(threads, [&](const Workers& workers) {
        return count_confusions(scene, matches, score, workers);
    }));
}

}  // namespace

void register_accumulation(py::module_& module) {
    module.def("accumulate", &accumulate_matches, "matches"_a, "protocol"_a, "panels"_a,
               "with_scores"_a, "threads"_a);
    module.def("join_matches", &join_matches, "parts"_a, "class_places"_a, "threads"_a);
    module.def("ranked_rows", &ranked_rows, "matches"_a, "threads"_a);
    module.def("by_score", &by_score, "matches"_a, "thresholds"_a);
    module.def("confusions", &confusions, "scene"_a, "matches"_a, "score"_a, "threads"_a);
    module.def("resample", &resample_matches, "matches"_a, "protocol"_a, "weights"_a, "threads"_a);
}

}  // namespace boxscore
