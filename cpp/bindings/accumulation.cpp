// From boxscore.matches.Matches to curves.
#include "bindings/common.h"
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
                             double epsilon, const std::vector<size_t>& caps, bool with_scores,
                             size_t threads) {
    const MatchesView matches(source);
    Curves curves = without_gil(threads, [&](const Workers& workers) {
        return accumulate(matches, {recall_points, epsilon}, caps, with_scores, workers);
    });
    return py::make_tuple(to_numpy(std::move(curves.precision)), to_numpy(std::move(curves.recall)),
                          to_numpy(std::move(curves.scores)));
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
               "caps"_a, "with_scores"_a, "threads"_a);
    module.def("ranked_rows", &ranked_rows, "matches"_a, "threads"_a);
    module.def("resample", &resample_matches, "matches"_a, "recall_points"_a, "epsilon"_a,
               "weights"_a, "threads"_a);
}

}  // namespace boxscore
