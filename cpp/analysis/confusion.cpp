#include "analysis/confusion.h"

#include "geometry/registry.h"

namespace boxscore {
namespace {

class alignas(64) ConfusionCounter {
  public:
    ConfusionCounter(const Scene& scene, const Matches& matches)
        : objects(matches.classes),
          hits(matches.classes),
          false_alarms(matches.classes),
          matches_(matches),
          image_(scene),
          matcher_(scene.rules) {}

    void add(size_t position, std::span<const Row> truth, std::span<const Row> detections) {
        size_t unmet = 0, wrong = 0;
        for (const Row row : truth) {
            if (!matches_.is_positive(row)) continue;
            ++objects[matches_.truth.cls[row]], ++unmet;
        }
        for (const Row row : detections) {
            const bool hit = matches_.is_hit(row);
            ++(hit ? hits : false_alarms)[matches_.detections.cls[row]];
            unmet -= hit, wrong += !hit;
        }
        if (!unmet || !wrong) return;
        image_.load(position, truth, detections);
        find_missed();
        match_leftovers();
    }

    std::vector<int64_t> objects, hits, false_alarms;     // by class
    std::vector<std::pair<int32_t, int32_t>> confusions;  // true class, detected class

  private:
    // Only true positives take an object, so they alone tell which objects are missed.
    void find_missed() {
        Geometry& geometry = *image_.geometry;
        const Objects& detections = geometry.detections;
        missed_.clear();
        for (const Row row : geometry.truth.rows) missed_.push_back(matches_.is_positive(row));
        wrong_.clear();
        for (const Cell& cell : image_.cells) {
            bool started = false;
            for (size_t at = cell.detections.begin; at < cell.detections.end; ++at) {
                const Row row = detections.rows[at];
                if (!matches_.is_hit(row)) {
                    wrong_.push_back({rank_key(matches_.scores[row]), row, Row(at)});
                    continue;
                }
                if (!std::exchange(started, true)) start(cell.truth);
                match(at, geometry.overlaps(at, matcher_.least_overlap()),
                      [&](size_t truth) { missed_[cell.truth.begin + truth] = false; });
            }
        }
    }

    void match_leftovers() {
        Geometry& geometry = *image_.geometry;
        start({0, geometry.truth.size()});
        sort_ranked(wrong_, scratch_);
        for (const Ranked& item : wrong_) {
            const size_t at = item.row;
            const std::span<Overlap> all = geometry.overlaps(at, matcher_.least_overlap());
            const auto is_taken = [&](const Overlap& each) { return !missed_[each.truth]; };
            match(at, {all.begin(), std::remove_if(all.begin(), all.end(), is_taken)},
                  [&](size_t truth) {
                      confusions.emplace_back(
                          matches_.truth.cls[geometry.truth.rows[truth]],
                          matches_.detections.cls[geometry.detections.rows[at]]);
                  });
        }
    }

    void start(Range truth) {
        image_.geometry->focus(truth);
        matcher_.start(image_.geometry->truth, truth);
    }

    void match(size_t at, std::span<Overlap> overlaps, auto met) {
        if (overlaps.empty()) return;
        const Objects& detections = image_.geometry->detections;
        matcher_.match(overlaps, detections.areas[at], detections.traits[at],
                       [&](const Overlap& overlap, size_t, Matcher::Lanes) { met(overlap.truth); });
    }

    const Matches& matches_;
    Image image_;
    Matcher matcher_;
    Column<bool> missed_;
    Column<Ranked> wrong_, scratch_;  // `row` is the position among the image's detections
};

}  // namespace

Column<int64_t> count_confusions(const Scene& scene, const Matches& matches, double score,
                                 const Workers& available) {
    const Groups truth(available, scene.truth.size(), scene.images,
                       [image = scene.truth.image](size_t row) { return image[row]; });
    const Groups detections(available, scene.detections.size(), scene.images, [=](size_t row) {
        const bool counts =
            matches.scores[row] >= score && matches.outcome(matches.detections, row) != ignored;
        return counts ? matches.detections.image[row] : -1;
    });
    // Most detections fall short of the score, and are no work.
    const Workers workers =
        available.for_work(truth.total_rows() + detections.total_rows(),
                           similarity_named(scene.rules.similarity).rows_per_thread);
    std::vector<ConfusionCounter> counters;
    for (size_t worker = 0; worker < workers.threads; ++worker)
        counters.emplace_back(scene, matches);
    for_each_image(scene, workers, [&](size_t position, size_t worker) {
        counters[worker].add(position, truth[position], detections[position]);
    });

    const size_t background = matches.classes;
    Column<int64_t> matrix((background + 1) * (background + 1), 0);
    const auto at = [&](size_t row, size_t column) -> int64_t& {
        return matrix[row * (background + 1) + column];
    };
    for (const ConfusionCounter& counter : counters) {
        for (size_t cls = 0; cls < background; ++cls) {
            at(cls, cls) += counter.hits[cls];
            at(cls, background) += counter.objects[cls] - counter.hits[cls];
            at(background, cls) += counter.false_alarms[cls];
        }
        for (const auto& [real, detected] : counter.confusions) {
            if (real == detected) continue;  // VOC can leave such a pair apart
            ++at(real, detected), --at(real, background), --at(background, detected);
        }
    }
    return matrix;
}

}  // namespace boxscore
