// Everything that matching needs: both tables and the protocol's rules.
#pragma once

#include <string>
#include <vector>

#include "geometry/box.h"
#include "geometry/rle/packed.h"
#include "support/table.h"

namespace boxscore {

enum class MatchRule {
    best_free,  // COCO: the best ground truth still free, ordinary before ignored
    best_only,  // VOC: the best ground truth, taken or not
};

struct SizeRange {
    double low, high;

    bool excludes(double area) const { return area < low || area > high; }
};

struct Rules {
    std::string similarity = "bbox";  // a name in geometry/registry.cpp
    std::vector<double> parameters;   // of that similarity
    MatchRule matching = MatchRule::best_free;
    bool first_on_ties = false;   // of objects that overlap a detection equally
    bool strictly_above = false;  // an overlap must exceed the threshold
    bool float32 = false;         // overlaps and thresholds are compared in single precision
    BoxRules boxes;
    std::vector<double> thresholds;
    std::vector<SizeRange> size_ranges;
    size_t cell_cap = SIZE_MAX;   // detections per image and class
    size_t image_cap = SIZE_MAX;  // detections per image
    // The flags that make a ground truth no positive, and those that make it a crowd.
    unsigned ignored_flags = flag::crowd, crowd_flags = flag::crowd;
    bool only_listed_classes = false;  // judged only in images known to have them or to lack them
    bool skips_empty = false;          // objects and detections of area 0 take no part
};

struct Side : Table {
    Positions image, cls;
    bool box_gives_area = false;  // even for a mask or a pose, as in COCO result files
};

struct Scene {
    Rules rules;
    Side truth, detections;
    size_t images = 0, classes = 0;
    std::span<const double> image_sizes;  // images x (height, width), NaN where unknown; or empty
    Ragged<int32_t> absent_classes, partly_labelled_classes;  // per image, or empty

    Size image_size(size_t image) const {
        if (image_sizes.empty()) return {};
        return to_size(image_sizes[2 * image], image_sizes[2 * image + 1]);
    }
};

}  // namespace boxscore
