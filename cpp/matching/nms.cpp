#include "matching/nms.h"

#include "matching/image.h"

namespace boxscore {

Column<bool> find_suppressed(const Scene& scene, const Workers& available, double threshold) {
    Column<bool> suppressed(scene.detections.size(), false);
    const Workers workers = workers_for(scene, available);
    std::vector<PerWorker<BoxIndex>> indexes(workers.threads);
    visit_images(scene, workers, [&](Image& image, size_t worker) {
        const Geometry& geometry = *image.geometry;
        const Objects& detections = geometry.detections;
        WorkCounter work;
        for (const Cell& cell : image.cells) {
            const size_t first = cell.detections.begin;
            const std::span boxes(detections.bounds.data() + first, cell.detections.size());
            const Row* rows = detections.rows.data() + first;
            indexes[worker].build(boxes);
            for (size_t kept = 0; kept < boxes.size(); ++kept) {
                if (suppressed[rows[kept]]) continue;
                work.add(boxes.size());
                for (const uint32_t other : indexes[worker].near(boxes[kept])) {
                    if (other <= kept || suppressed[rows[other]]) continue;
                    suppressed[rows[other]] =
                        geometry.mutual_overlap(first + kept, first + other, threshold) > threshold;
                }
            }
        }
    });
    return suppressed;
}

}  // namespace boxscore
