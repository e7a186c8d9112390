#include "bindings/cell_record.h"

#include "bindings/match_columns.h"
#include "bindings/objects.h"

namespace boxscore {
namespace {

template <class T>
py::array_t<T> zeros(size_t rows, size_t columns) {
    py::array_t<T> array({rows, columns});
    std::fill_n(array.mutable_data(), rows * columns, T{});
    return array;
}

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

void CellSide::start(const Objects& source, Range part) {
    objects = &source;
    range = part;
    ids.clear();
    marks.clear();
}

void CellSide::add_id(py::object id) {
    // 0 means unmatched, so an id that is 0 or no number needs a stand-in.
    const double number = to_number(id.ptr()).value_or(0);
    marks.push_back(number != 0 ? number : -1);
    ids.push_back(std::move(id));
}

CellRecorder::CellRecorder(std::span<const double> thresholds, SizeRange range)
    : thresholds_(thresholds.size()),
      range_(range),
      matcher_(MatchRule::best_free, thresholds, {&range, 1}),
      no_matches_(zeros<double>(thresholds.size(), 0)),
      no_flags_(py::array_t<double>(0)) {}

py::dict CellRecorder::record(const CellView& cell, py::handle size_range, py::handle cap) {
    const CellSide &truth = cell.truth, &detections = cell.detections;
    const size_t columns = truth.range.size(), rows = detections.range.size();
    py::object truth_matches = no_matches_, truth_ignored = no_flags_;
    double* truth_marks = nullptr;
    if (columns) {
        auto matches = zeros<double>(thresholds_, columns);
        py::array_t<int64_t> flags(columns);
        // The record lists ignored ground truth last.
        places_.resize(columns);
        size_t place = 0;
        for (const bool wanted : {false, true}) {
            for (size_t at = 0; at < columns; ++at) {
                const size_t object = truth.range.begin + at;
                const bool is_ignored = truth.objects->traits[object] & Objects::ignored ||
                                        range_.excludes(truth.objects->areas[object]);
                if (is_ignored == wanted) flags.mutable_data()[places_[at] = place++] = wanted;
            }
        }
        truth_marks = matches.mutable_data();
        truth_matches = std::move(matches);
        truth_ignored = std::move(flags);
        matcher_.start(*truth.objects, truth.range);
    }

    auto detection_matches = zeros<double>(thresholds_, rows);
    py::array_t<bool> detection_ignored({thresholds_, rows});
    double* const detection_marks = detection_matches.mutable_data();
    bool* const ignored_out = detection_ignored.mutable_data();
    for (size_t row = 0; row < rows; ++row) {
        found_.clear();
        for (uint32_t column = 0; cell.overlaps && column < columns; ++column) {
            const double value = cell.overlaps[column * cell.stride + row];
            if (value >= matcher_.least_overlap()) found_.push_back({value, column});
        }
        const auto met = [&](const Overlap& overlap, size_t word, Matcher::Lanes lanes) {
            for (; lanes; lanes &= lanes - 1) {
                const size_t threshold = 64 * word + std::countr_zero(lanes);
                detection_marks[threshold * rows + row] = truth.marks[overlap.truth];
                truth_marks[threshold * columns + places_[overlap.truth]] = detections.marks[row];
            }
        };
        const size_t object = detections.range.begin + row;
        matcher_.match(found_, detections.objects->areas[object],
                       detections.objects->traits[object], met);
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
    record["gtIds"_name] = plain_list(truth.ids, [&](size_t at) { return places_[at]; });
    record["dtMatches"_name] = detection_matches;
    record["gtMatches"_name] = truth_matches;
    record["dtScores"_name] = plain_list(cell.scores, std::identity());
    record["gtIgnore"_name] = truth_ignored;
    record["dtIgnore"_name] = detection_ignored;
    return record;
}

py::dict read_cell_records(const py::list& records, const std::vector<size_t>& class_starts,
                           size_t images, size_t thresholds) {
    MatchColumns out;
    MatchColumns::Rows &truth = out.truth, &detections = out.detections;
    Column<double>& scores = out.scores;
    Column<double> flags;
    Interner& verdicts = out.patterns;
    const int32_t negative = verdicts.code(std::string(thresholds, ignored));
    const int32_t positive = verdicts.code(std::string(thresholds, false_positive));
    std::string verdict(thresholds, ignored);

    const auto read = [&](const py::object& record, size_t at) {
        const size_t first = scores.size();
        flags.clear();
        const bool readable = append_numbers(py::object(record["dtScores"_name]).ptr(), scores) &&
                              append_numbers(py::object(record["gtIgnore"_name]).ptr(), flags);
        const size_t rows = scores.size() - first;
        const Array<double> matches(record["dtMatches"_name]);
        const Array<bool> excused(record["dtIgnore"_name]);
        if (!readable || size_t(matches.size()) != thresholds * rows ||
            matches.size() != excused.size()) {
            throw InputError("evalImgs[" + std::to_string(at) +
                             "]: dtMatches and dtIgnore must have a row for each IoU threshold "
                             "and a column for each of dtScores");
        }
        for (const double flag : flags) truth.verdicts.push_back(flag != 0 ? negative : positive);
        const double* marks = matches.data();
        const bool* ignored_in = excused.data();
        for (uint32_t row = 0; row < rows; ++row) {
            for (size_t threshold = 0, lane = row; threshold < thresholds;
                 ++threshold, lane += rows) {
                verdict[threshold] = ignored_in[lane]   ? ignored
                                     : marks[lane] != 0 ? true_positive
                                                        : false_positive;
            }
            detections.verdicts.push_back(verdicts.code(verdict));
            out.ranks.push_back(row);
        }
    };
    for (size_t cls = 0; cls < class_starts.size(); ++cls) {
        for (size_t image = 0; image < images; ++image) {
            const size_t at = class_starts[cls] + image;
            const py::object record = records[at];
            if (record.is_none()) continue;
            read(record, at);
            for (auto* rows : {&truth, &detections}) {
                rows->images.pad(rows->verdicts.size(), static_cast<int32_t>(image));
                rows->classes.pad(rows->verdicts.size(), static_cast<int32_t>(cls));
            }
        }
    }

    return to_python(std::move(out));
}

}  // namespace boxscore
