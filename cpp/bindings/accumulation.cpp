// From boxscore.matches.Matches to curves.
#include "bindings/common.h"
#include "bindings/match_columns.h"
#include "core/accumulate.h"

namespace boxscore {
namespace {

class MatchesView : public Matches {
  public:
    explicit MatchesView(const py::object& source) {
        const auto bind_rows = [&](Rows& rows, const py::object& side) {
            views_.bind(rows.image, side.attr("image"));
            views_.bind(rows.category, side.attr("category"));
            views_.bind(rows.verdicts, side.attr("verdicts"));
        };
        bind_rows(truth, source.attr("truth"));
        bind_rows(detections, source.attr("detections"));
        views_.bind(scores, source.attr("scores"));
        views_.bind(ranks, source.attr("ranks"));
        const py::array table = source.attr("outcomes");
        views_.bind(outcomes, table);
        ranges = table.shape(1);
        thresholds = table.shape(2);
        categories = py::len(source.attr("class_ids"));
        ties_by_image = source.attr("ties_by_image").cast<bool>();
    }

  private:
    Views views_;
};

py::tuple accumulate_matches(const py::object& source, const std::vector<double>& recall_points,
                             double epsilon, const std::vector<std::pair<size_t, size_t>>& wanted,
                             bool with_scores, size_t threads) {
    const MatchesView matches(source);
    std::vector<Panel> panels;
    for (const auto& [range, cap] : wanted) panels.push_back({range, cap});
    Curves curves = without_gil(threads, [&](const Workers& workers) {
        return accumulate(matches, {recall_points, epsilon}, panels, with_scores, workers);
    });
    return py::make_tuple(to_numpy(std::move(curves.precision)), to_numpy(std::move(curves.recall)),
                          to_numpy(std::move(curves.scores)));
}

// The columns of all parts end to end, with each part's images numbered after the last one's and
// its classes moved to `class_places`. Rows that can change no number are left out.
py::dict join_matches(const py::list& parts, const std::vector<Array<int32_t>>& class_places) {
    MatchColumns out;
    auto& [truth, detections, scores, ranks, patterns] = out;
    size_t total = 0;
    for (const py::handle part : parts) total += py::len(part.attr("ranks"));
    const auto make_room = [total](auto&... columns) {
        ((columns.reserve(total), prefault(columns.data(), total * sizeof columns[0])), ...);
    };
    make_room(detections.images, detections.categories, detections.verdicts, scores, ranks);

    int32_t first_image = 0;
    for (size_t at = 0; at < parts.size(); ++at) {
        const MatchesView part(parts[at]);
        const int32_t* const places = class_places.at(at).data();
        const size_t lanes = part.ranges * part.thresholds;
        std::vector<int32_t> codes;
        std::vector<bool> counts;
        for (size_t start = 0; start < part.outcomes.size(); start += lanes) {
            const std::string_view pattern(reinterpret_cast<const char*>(&part.outcomes[start]),
                                           lanes);
            codes.push_back(patterns.code(pattern));
            counts.push_back(pattern.find_first_not_of(char{ignored}) != pattern.npos);
        }
        const auto add = [&](MatchColumns::Rows& joined, const Matches::Rows& rows, size_t row) {
            joined.images.push_back(first_image + rows.image[row]);
            joined.categories.push_back(places[rows.category[row]]);
            joined.verdicts.push_back(codes[rows.verdicts[row]]);
        };
        for (size_t row = 0; row < part.truth.verdicts.size(); ++row) {
            if (counts[part.truth.verdicts[row]]) add(truth, part.truth, row);
        }
        for (size_t row = 0; row < part.ranks.size(); ++row) {
            if (part.ranks[row] == unranked) continue;
            add(detections, part.detections, row);
            scores.push_back(part.scores[row]);
            ranks.push_back(part.ranks[row]);
        }
        first_image += static_cast<int32_t>(py::len(parts[at].attr("image_ids")));
    }
    return to_python(std::move(out));
}

py::array ranked_rows(const py::object& source, size_t threads) {
    const MatchesView matches(source);
    return to_numpy(
        without_gil(threads, [&](const Workers& workers) { return rank_all(matches, workers); }));
}

py::array resample_matches(const py::object& source, const std::vector<double>& recall_points,
                           double epsilon, const Array<uint16_t>& weights, size_t threads) {
    const MatchesView matches(source);
    const size_t resamples = weights.shape(0);
    return to_numpy(without_gil(threads, [&](const Workers& workers) {
        return resample(matches, {recall_points, epsilon}, span_of(weights), resamples, workers);
    }));
}

}  // namespace

void register_accumulation(py::module_& module) {
    module.def("accumulate", &accumulate_matches, "matches"_a, "recall_points"_a, "epsilon"_a,
               "panels"_a, "with_scores"_a, "threads"_a);
    module.def("join_matches", &join_matches, "parts"_a, "class_places"_a);
    module.def("ranked_rows", &ranked_rows, "matches"_a, "threads"_a);
    module.def("resample", &resample_matches, "matches"_a, "recall_points"_a, "epsilon"_a,
               "weights"_a, "threads"_a);
}

}  // namespace boxscore
