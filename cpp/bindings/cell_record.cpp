#include "bindings/cell_record.h"

#include "bindings/match_columns.h"
#include "bindings/objects.h"

namespace boxscore {
namespace {

py::array_t<double> filled(size_t rows, size_t columns, double value) {
    py::array_t<double> array({rows, columns});
    std::fill_n(array.mutable_data(), rows * columns, value);
    return array;
}

bool is_match(double mark, double no_match) { return no_match < 0 ? mark >= 0 : mark != 0; }

// A list of ids or scores. It can hold no cycle, so the garbage collector is spared the walk.
template <class Place>
py::list plain_list(const std::vector<py::object>& items, Place place) {
    py::list list(items.size());
    for (size_t at = 0; at < items.size(); ++at) {
        PyList_SET_ITEM(list.ptr(), place(at), items[at].inc_ref().ptr());
    }
    PyObject_GC_UnTrack(list.ptr());
    return list;
}

}  // namespace

void CellSide::add(py::object id, double area, uint8_t traits) {
    numbers.push_back(to_number(id.ptr()).value_or(0));
    ids.push_back(std::move(id));
    objects.areas.push_back(area);
    objects.traits.push_back(traits);
}

CellRecorder::CellRecorder(const std::vector<double>& thresholds, double low, double high,
                           double no_match)
    : range{low, high},
      thresholds_(thresholds.size()),
      no_match_(no_match),
      matcher_(MatchRule::best_free, thresholds, {&range, 1}),
      no_matches_(filled(thresholds.size(), 0, 0)),
      no_flags_(0) {}

py::dict CellRecorder::record(const CellView& cell, py::handle size_range, py::handle cap) {
    const CellSide &truth = cell.truth, &detections = cell.detections;
    const size_t columns = truth.ids.size(), rows = detections.ids.size();
    // The record lists ignored ground truth last.
    std::vector<size_t> places(columns);
    py::array truth_ignored = columns ? py::array(py::array_t<int64_t>(columns)) : no_flags_;
    size_t place = 0;
    for (const bool wanted : {false, true}) {
        for (size_t at = 0; at < columns; ++at) {
            const bool is_ignored = truth.objects.traits[at] & Objects::ignored ||
                                    range.excludes(truth.objects.areas[at]);
            if (is_ignored != wanted) continue;
            static_cast<int64_t*>(truth_ignored.mutable_data())[places[at] = place++] = wanted;
        }
    }

    auto truth_matches = columns ? filled(thresholds_, columns, no_match_) : no_matches_;
    auto detection_matches = filled(thresholds_, rows, no_match_);
    py::array_t<bool> detection_ignored({thresholds_, rows});
    bool* const ignored_out = detection_ignored.mutable_data();
    // An id that would be read as no match gets the other of 0 and -1.
    const auto mark = [&](double id) { return is_match(id, no_match_) ? id : -1 - no_match_; };
    matcher_.start(truth.objects, {0, columns});
    for (size_t row = 0; row < rows; ++row) {
        found_.clear();
        for (uint32_t column = 0; cell.overlaps && column < columns; ++column) {
            const double value = cell.overlaps[column * cell.stride + row];
            if (value >= matcher_.least_overlap()) found_.push_back({value, column});
        }
        const auto met = [&](const Overlap& overlap, size_t word, Matcher::Lanes lanes) {
            for (; lanes; lanes &= lanes - 1) {
                const size_t threshold = 64 * word + std::countr_zero(lanes);
                detection_matches.mutable_at(threshold, row) = mark(truth.numbers[overlap.truth]);
                truth_matches.mutable_at(threshold, places[overlap.truth]) =
                    mark(detections.numbers[row]);
            }
        };
        matcher_.match(found_, detections.objects.areas[row], detections.objects.traits[row], met);
        for (size_t threshold = 0; threshold < thresholds_; ++threshold) {
            ignored_out[threshold * rows + row] =
                Matcher::outcome(matcher_.verdict(), threshold) == ignored;
        }
    }

    py::dict record;
    record["image_id"_name] = cell.image_id;
    record["category_id"_name] = cell.category_id;
    record["aRng"_name] = size_range;
    record["maxDet"_name] = cap;
    record["dtIds"_name] = plain_list(detections.ids, std::identity());
    record["gtIds"_name] = plain_list(truth.ids, [&](size_t at) { return places[at]; });
    record["dtMatches"_name] = detection_matches;
    record["gtMatches"_name] = truth_matches;
    record["dtScores"_name] = plain_list(cell.scores, std::identity());
    record["gtIgnore"_name] = truth_ignored;
    record["dtIgnore"_name] = detection_ignored;
    return record;
}

py::dict read_cell_records(const py::list& records, const std::vector<size_t>& class_starts,
                           size_t images, size_t thresholds, double no_match) {
    MatchColumns out;
    Column<double> flags;
    const int32_t negative = out.patterns.code(std::string(thresholds, ignored));
    const int32_t positive = out.patterns.code(std::string(thresholds, false_positive));
    std::string verdict(thresholds, ignored);

    const auto read = [&](const py::object& record, size_t at) {
        flags.clear();
        const bool readable =
            append_numbers(py::object(record["dtScores"_name]).ptr(), out.scores) &&
            append_numbers(py::object(record["gtIgnore"_name]).ptr(), flags);
        const size_t rows = out.scores.size() - out.ranks.size();
        const Array<double> matches(record["dtMatches"_name]);
        const Array<bool> excused(record["dtIgnore"_name]);
        if (!readable || size_t(matches.size()) != thresholds * rows ||
            matches.size() != excused.size()) {
            refuse_input(
                "evalImgs[{}]: dtMatches and dtIgnore must have a row for each IoU threshold and a column for each of dtScores"_s
                    .format(at));
        }
        for (const double flag : flags) out.truth.verdicts.push_back(flag ? negative : positive);
        for (uint32_t row = 0; row < rows; ++row) {
            for (size_t threshold = 0; threshold < thresholds; ++threshold) {
                const size_t lane = threshold * rows + row;
                const Outcome counted =
                    is_match(matches.data()[lane], no_match) ? true_positive : false_positive;
                verdict[threshold] = excused.data()[lane] ? ignored : counted;
            }
            out.detections.verdicts.push_back(out.patterns.code(verdict));
            out.ranks.push_back(row);
        }
    };
    for (size_t cls = 0; cls < class_starts.size(); ++cls) {
        for (size_t image = 0; image < images; ++image) {
            const size_t at = class_starts[cls] + image;
            const py::object record = records[at];
            if (record.is_none()) continue;
            read(record, at);
            for (auto* rows : {&out.truth, &out.detections}) {
                rows->images.pad(rows->verdicts.size(), static_cast<int32_t>(image));
                rows->classes.pad(rows->verdicts.size(), static_cast<int32_t>(cls));
            }
        }
    }

    return to_python(std::move(out));
}

}  // namespace boxscore
