// The columns of a boxscore.matches.Matches, under construction.
#pragma once

#include "bindings/common.h"
#include "support/interner.h"

namespace boxscore {

struct MatchColumns {
    struct Rows {
        Column<int32_t> images, classes, verdicts;

        void make_room(size_t size) {
            for (auto* column : {&images, &classes, &verdicts}) column->make_room(size);
        }
    } truth, detections;
    Column<double> scores;
    Column<uint32_t> ranks;
    Interner patterns;  // each verdict's outcomes
};

// The keywords of Matches.of_columns.
inline py::dict to_python(MatchColumns&& columns) {
    const auto to_tuple = [](MatchColumns::Rows& rows) {
        return py::make_tuple(to_numpy(std::move(rows.images)), to_numpy(std::move(rows.classes)),
                              to_numpy(std::move(rows.verdicts)));
    };
    Column<char> outcomes;
    for (size_t code = 0; code < columns.patterns.size(); ++code) {
        outcomes.append(columns.patterns[code].data(), columns.patterns[code].size());
    }
    return py::dict("truth"_a = to_tuple(columns.truth),
                    "detections"_a = to_tuple(columns.detections),
                    "scores"_a = to_numpy(std::move(columns.scores)),
                    "ranks"_a = to_numpy(std::move(columns.ranks)),
                    "outcomes"_a = to_numpy(std::move(outcomes)));
}

}  // namespace boxscore
