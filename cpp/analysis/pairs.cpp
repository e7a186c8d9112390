#include "analysis/pairs.h"

namespace boxscore {

Pairs overlapping_pairs(const Scene& scene, double least, const Workers& available) {
    const Workers workers = workers_for(scene, available);
    std::vector<PerWorker<Pairs>> found(workers.threads);
    visit_images(scene, workers, [&](Image& image, size_t worker) {
        Geometry& geometry = *image.geometry;
        geometry.focus({0, geometry.truth.size()});
        for (size_t at = 0; at < geometry.detections.size(); ++at) {
            for (const auto [value, truth] : geometry.overlaps(at, least)) {
                if (geometry.truth.traits[truth] & Objects::crowd) continue;
                found[worker].detections.push_back(geometry.detections.rows[at]);
                found[worker].truth.push_back(geometry.truth.rows[truth]);
                found[worker].overlaps.push_back(value);
            }
        }
    });
    Pairs all;
    for (const Pairs& each : found) {
        all.detections.append(each.detections.data(), each.detections.size());
        all.truth.append(each.truth.data(), each.truth.size());
        all.overlaps.append(each.overlaps.data(), each.overlaps.size());
    }
    return all;
}

}  // namespace boxscore
