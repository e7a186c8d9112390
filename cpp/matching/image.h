// Visits a scene image by image, and each image's occupied (image, class) cells.
#pragma once

#include <functional>

#include "geometry/geometry.h"
#include "support/groups.h"
#include "support/parallel.h"

namespace boxscore {

struct Cell {
    int32_t cls;
    Range truth;       // in input order
    Range detections;  // best first, and no more than the cap
};

// One image's objects, sorted into cells and measured.
class Image {
  public:
    explicit Image(const Scene& scene);

    void load(size_t image, std::span<const Row> truth_rows, std::span<const Row> detection_rows);

    size_t position = 0;
    Column<Cell> cells;      // those with ground truth come first
    Column<uint32_t> ranks;  // of each detection within its cell
    std::unique_ptr<Geometry> geometry;

  private:
    int32_t cell_for(int32_t cls);
    void rank_detections(std::span<const Row> rows);
    void deal_truth(std::span<const Row> rows);
    void deal_detections();
    void skip_empty_detections();
    void excuse_partly_labelled();

    const Scene& scene_;
    std::vector<int32_t> cell_of_;  // by class; -1 outside the current image
    // Where the image's detections of a class go. The first is for those of no class.
    struct Quota {
        Row begin = 0, end = 0;
    };
    std::vector<Quota> quotas_;
    Column<int32_t> places_, present_;
    Column<Ranked> ranked_, scratch_;
};

struct SceneFindings {
    Findings truth, detections;
};

// The workers that visit_images() will use, for callers that keep scratch space for each.
Workers workers_for(const Scene& scene, const Workers& available);

void for_each_image(const Scene& scene, const Workers& workers,
                    const std::function<void(size_t position, size_t worker)>& visit);

// Calls visit(image, worker) for each image with any object, in no set order.
SceneFindings visit_images(const Scene& scene, const Workers& workers,
                           const std::function<void(Image&, size_t worker)>& visit);

}  // namespace boxscore
