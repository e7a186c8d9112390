// An entry of pycocotools' evalImgs: the matching of one cell in one size range.
#pragma once

#include "bindings/common.h"
#include "matching/matcher.h"

namespace boxscore {

[[noreturn]] inline void refuse_input(const py::str& message) {
    py::set_error(py::module_::import("boxscore.errors").attr("InputError"), message);
    throw py::error_already_set();
}

struct CellSide {
    Objects objects;  // their areas and traits
    std::vector<py::object> ids;
    std::vector<double> numbers;  // of the ids; 0 for one that is no number

    void add(py::object id, double area, uint8_t traits);
};

struct CellView {
    py::object image_id, category_id;
    CellSide truth = {}, detections = {};
    std::vector<py::object> scores = {};
    // Column-major, with `stride` rows; null if nothing overlaps.
    const double* overlaps = nullptr;
    size_t stride = 0;
};

// `no_match` fills dtMatches and gtMatches where they hold no id: 0, or -1 as in xtcocotools.
// Threads may share a recorder, since nothing that could let another run is called while it
// matches.
class CellRecorder {
  public:
    CellRecorder(const std::vector<double>& thresholds, double low, double high, double no_match);

    py::dict record(const CellView& cell, py::handle size_range, py::handle cap);

    const SizeRange range;

  private:
    size_t thresholds_;
    double no_match_;
    Matcher matcher_;
    std::vector<Overlap> found_;
    py::array_t<double> no_matches_, no_flags_;  // being empty, all cells without truth share them
};

// The columns of a Matches, from the records of one size range given as classes x images.
py::dict read_cell_records(const py::list& records, const std::vector<size_t>& class_starts,
                           size_t images, size_t thresholds, double no_match);

}  // namespace boxscore
