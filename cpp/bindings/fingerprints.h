// A few numbers per image, by which boxscore.formats.repeats knows an image that comes again.
#pragma once

#include "bindings/common.h"

namespace boxscore {

// images x 7: a hash of the truth's rows in any order; then the detections' total weight, and their
// weighted mean x, y, width, height and class. `class_keys` has a number for each class code.
py::array fingerprints(const py::object& table, const Array<int32_t>& image_lookup,
                       const Array<double>& class_keys, size_t images, bool is_truth);

}  // namespace boxscore
