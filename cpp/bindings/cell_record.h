// An entry of pycocotools' evalImgs: the matching of one cell in one size range.
#pragma once

#include "bindings/common.h"
#include "matching/matcher.h"

namespace boxscore {

// One side of a cell.
struct CellSide {
    const Objects* objects = nullptr;
    Range range;
    std::vector<py::object> ids;
    std::vector<double> marks;  // what stands for each id in dtMatches and gtMatches

    void start(const Objects& source, Range part);
    void add_id(py::object id);
};

struct CellView {
    py::object image_id, category_id;
    CellSide truth, detections;
    std::vector<py::object> scores;
    // Column-major, with `stride` rows; null if nothing overlaps.
    const double* overlaps = nullptr;
    size_t stride = 0;
};

class CellRecorder {
  public:
    CellRecorder(std::span<const double> thresholds, SizeRange range);

    py::dict record(const CellView& cell, py::handle size_range, py::handle cap);

  private:
    size_t thresholds_;
    SizeRange range_;
    Matcher matcher_;
    std::vector<Overlap> found_;
    std::vector<size_t> places_;
    py::object no_matches_, no_flags_;  // for cells without truth; being empty, they can be shared
};

// The columns of a Matches, from the records of one size range given as classes x images.
py::dict read_cell_records(const py::list& records, const std::vector<size_t>& class_starts,
                           size_t images, size_t thresholds);

}  // namespace boxscore
