#include "matching/match.h"

#include <mutex>

#include "support/interner.h"

namespace boxscore {
namespace {

struct SharedVerdicts {
    Interner known;
    std::mutex mutex;
};

class alignas(64) ImageMatcher {
  public:
    ImageMatcher(const Rules& rules, SharedVerdicts& verdicts, SceneMatches& out)
        : matcher_(rules), shared_(verdicts), out_(out) {}

    void match(Image& image) {
        const Objects& truth = image.geometry->truth;
        for (size_t at = 0; at < truth.size(); ++at) {
            out_.truth_verdicts[truth.rows[at]] = lone_verdict(truth, at);
        }
        // Most detections meet nothing, so all get that verdict first, in one loop over all cells.
        const Objects& detections = image.geometry->detections;
        for (size_t at = 0; at < detections.size(); ++at) {
            out_.ranks[detections.rows[at]] = image.ranks[at];
            out_.detection_verdicts[detections.rows[at]] = lone_verdict(detections, at);
        }
        for (const Cell& cell : image.cells) {
            if (!cell.truth.size()) break;
            if (cell.detections.size()) match_cell(*image.geometry, cell);
        }
    }

  private:
    void match_cell(Geometry& geometry, const Cell& cell) {
        const Objects& detections = geometry.detections;
        geometry.focus(cell.truth);
        matcher_.start(geometry.truth, cell.truth);
        for (size_t at = cell.detections.begin; at < cell.detections.end; ++at) {
            const std::span<Overlap> overlaps = geometry.overlaps(at, matcher_.least_overlap());
            if (overlaps.empty()) continue;
            const Row row = detections.rows[at];
            bool has_met = false;
            const auto met = [&](const Overlap& overlap, size_t word, Matcher::Lanes lanes) {
                has_met = true;
                geometry.set_floor(overlap.truth, matcher_.least_overlap(overlap.truth));
                if (out_.partners.empty() || word != 0 || !(lanes & 1)) return;
                out_.partners[row] = geometry.truth.rows[cell.truth.begin + overlap.truth];
                out_.partner_overlaps[row] = overlap.value;
            };
            matcher_.match(overlaps, detections.areas[at], detections.traits[at], met);
            if (has_met) out_.detection_verdicts[row] = verdict();
        }
    }

    int32_t lone_verdict(const Objects& objects, size_t at) {
        int32_t& known = lone_verdicts_[matcher_.size_class(objects.areas[at], objects.traits[at])];
        if (known < 0) {
            matcher_.judge_alone(objects.areas[at], objects.traits[at]);
            known = verdict();
        }
        return known;
    }

    int32_t verdict() {
        return recode_(seen_.code(matcher_.verdict()), [&] {
            const std::lock_guard lock(shared_.mutex);
            return shared_.known.code(matcher_.verdict());
        });
    }

    Matcher matcher_;
    std::vector<int32_t> lone_verdicts_ = std::vector<int32_t>(matcher_.size_classes(), -1);
    Interner seen_;
    Recoder recode_;
    SharedVerdicts& shared_;
    SceneMatches& out_;
};

}  // namespace

SceneMatches match(const Scene& scene, const Workers& available, bool with_partners,
                   const std::function<void(Image&, SceneMatches&)>& then) {
    const size_t rows = scene.detections.size();
    SceneMatches out;
    const Workers workers = workers_for(scene, available);
    out.ranks.resize(rows), out.detection_verdicts.resize(rows);
    out.truth_verdicts.resize(scene.truth.size());
    if (with_partners) out.partners.resize(rows), out.partner_overlaps.resize(rows);
    const size_t parts = workers.for_work(rows, 50'000).threads;
    parallel_for(workers, parts, [&](size_t part, size_t) {
        const auto fill = [&]<class T>(Column<T>& column, T value) {
            const size_t begin = column.size() * part / parts;
            const size_t count = column.size() * (part + 1) / parts - begin;
            prefault(column.data() + begin, count * sizeof value);
            std::fill_n(column.data() + begin, count, value);
        };
        fill(out.ranks, unranked), fill(out.detection_verdicts, 0), fill(out.truth_verdicts, 0);
        fill(out.partners, -1), fill(out.partner_overlaps, 0.0);
    });

    SharedVerdicts verdicts;
    Matcher bystander(scene.rules);
    bystander.judge_alone(0, Objects::ignored);
    verdicts.known.code(bystander.verdict());

    std::vector<std::unique_ptr<ImageMatcher>> matchers(workers.threads);
    out.findings = visit_images(scene, workers, [&](Image& image, size_t worker) {
        auto& matcher = matchers[worker];
        if (!matcher) matcher = std::make_unique<ImageMatcher>(scene.rules, verdicts, out);
        matcher->match(image);
        if (then) then(image, out);
    });

    const size_t lanes = scene.rules.size_ranges.size() * scene.rules.thresholds.size();
    for (size_t verdict = 0; verdict < verdicts.known.size(); ++verdict) {
        const std::string_view bits = verdicts.known[verdict];
        uint8_t* const outcomes = out.outcomes.extend(lanes);
        for (size_t lane = 0; lane < lanes; ++lane) outcomes[lane] = Matcher::outcome(bits, lane);
    }
    return out;
}

}  // namespace boxscore
