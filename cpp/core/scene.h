// Everything that matching needs: both tables and the protocol's rules.
#pragma once

#include <vector>

#include "core/box.h"
#include "core/shape.h"
#include "core/table.h"

namespace boxscore {

enum class GeometryKind { bbox, segm, keypoints };

enum class MatchRule {
    best_free,  // COCO: the best ground truth still free, ordinary before ignored
    best_only,  // VOC: the best ground truth, taken or not
};

struct SizeRange {
    double low, high;

    bool excludes(double area) const { return area < low || area > high; }
};

struct Rules {
    GeometryKind geometry = GeometryKind::bbox;
    MatchRule matching = MatchRule::best_free;
    BoxRules boxes;
    std::vector<double> thresholds;
    std::vector<SizeRange> size_ranges;
    std::vector<double> sigmas;
    size_t cell_cap = SIZE_MAX;   // detections per image and category
    size_t image_cap = SIZE_MAX;  // detections per image
    // The flags that make a ground truth no positive, and those that make it a crowd.
    unsigned ignored_flags = flag::crowd, crowd_flags = flag::crowd;
    // LVIS: a category is judged only in images known to have it or to lack it.
    bool federated = false;
};

struct Side : Table {
    Positions image, category;
    bool box_gives_area = false;  // even for a mask or a pose, as in COCO result files
};

struct Scene {
    Rules rules;
    Side truth, detections;
    size_t images = 0, categories = 0;
    std::span<const double> image_sizes;  // images x (height, width), NaN where unknown; or empty
    Ragged<int32_t> absent_categories, partly_labelled_categories;  // per image, when federated

    Size image_size(size_t image) const {
        if (image_sizes.empty()) return {};
        return to_size(image_sizes[2 * image], image_sizes[2 * image + 1]);
    }
};

}  // namespace boxscore
