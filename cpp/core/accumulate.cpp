#include "core/accumulate.h"

namespace boxscore {
namespace {

const Workers alone;
// The scratch space of a category with more detections than this is not kept for the next.
constexpr size_t large = 100'000;

// One category's detections in rank order.
struct Ranking {
    struct Entry {
        uint32_t verdict, rank;
    };
    Column<Ranked> ranked, scratch;
    Column<Entry> entries;
    Column<double> precision, scores;  // panels x thresholds x samples
};

struct Tracer {
    explicit Tracer(Interpolation interpolation) : curve(interpolation) {}
    Curve curve;
    Column<Event> events;
};

class Accumulator {
  public:
    Accumulator(const Matches& matches, Interpolation interpolation, std::span<const Panel> panels,
                bool with_scores, const Workers& workers)
        : matches_(matches),
          wanted_(panels),
          with_scores_(with_scores),
          samples_(interpolation.samples()),
          panels_(panels.size()),
          truth_(matches.truth_by_category(workers)),
          detections_(matches.detections_by_category(workers)),
          rankings_(workers.threads) {
        for (size_t range = 0; range < matches.ranges; ++range) {
            verdicts_.push_back(matches.verdicts_in(range));
        }
        for (size_t worker = 0; worker < workers.threads; ++worker) {
            tracers_.emplace_back(interpolation);
        }
        const size_t curves = matches.thresholds * matches.categories * panels_;
        out_.recall.resize(curves);
        out_.precision.resize(curves * samples_);
        if (with_scores) out_.scores.resize(curves * samples_);
    }

    Curves run(const Workers& workers) {
        const std::vector<size_t> order = detections_.largest_first();
        const auto size = [&](size_t category) { return detections_[category].size(); };

        // Any category touches pages all over the output, and the workers would queue for them.
        for (Column<double>* output : {&out_.precision, &out_.scores}) {
            constexpr size_t step = 1 << 16;
            parallel_for(workers, (output->size() + step - 1) / step, [&](size_t at, size_t) {
                prefault(output->data() + at * step, std::min(step, output->size() - at * step) * sizeof(double));
            });
        }

        // A category too large for one worker's share is split among them all.
        const size_t share = std::max<size_t>(detections_.total_rows() / workers.threads, 20'000);
        size_t done = 0;
        for (; done < order.size() && size(order[done]) > share; ++done) {
            add_category(order[done], 0, workers);
        }
        parallel_for(workers, order.size() - done, [&](size_t task, size_t worker) {
            add_category(order[done + task], worker, alone);
        });
        return std::move(out_);
    }

  private:
    void add_category(size_t category, size_t worker, const Workers& team) {
        Ranking& ranking = rankings_[worker];
        const auto rows = truth_[category].empty() ? std::span<const Row>() : detections_[category];
        matches_.rank(rows, ranking.ranked, ranking.scratch, team);
        detections_.discard(category);
        if (rows.size() > large) ranking.scratch = {};
        ranking.entries.resize(rows.size());
        for (size_t at = 0; at < rows.size(); ++at) {
            if (at + 24 < rows.size()) {
                prefetch(&matches_.detections.verdicts[ranking.ranked[at + 24].row]);
                prefetch(&matches_.ranks[ranking.ranked[at + 24].row]);
            }
            const Row row = ranking.ranked[at].row;
            ranking.entries[at] = {uint32_t(matches_.detections.verdicts[row]),
                                   matches_.ranks[row]};
        }

        const size_t lines = matches_.thresholds * samples_;
        ranking.precision.resize(lines * panels_);
        ranking.scores.resize(with_scores_ ? lines * panels_ : 0);
        parallel_for(team, panels_, [&](size_t task, size_t member) {
            add_panel(category, panels_ - 1 - task, ranking, tracers_[worker + member]);
        });

        write_category(category, ranking);
        if (rows.size() > large) ranking = {};
    }

    // The output's order scatters a category over memory, so it is written in one go.
    void write_category(size_t category, const Ranking& ranking) {
        const size_t lines = matches_.thresholds * samples_, stride = matches_.categories * panels_;
        const auto write = [&](const Column<double>& from, Column<double>& to) {
            double* line_start = to.data() + category * panels_;
            for (size_t line = 0; line < lines; ++line, line_start += stride) {
                if (line + 8 < lines) prefetch(line_start + 8 * stride);
                for (size_t panel = 0; panel < panels_; ++panel) {
                    line_start[panel] = from[panel * lines + line];
                }
            }
        };
        write(ranking.precision, out_.precision);
        if (with_scores_) write(ranking.scores, out_.scores);
    }

    void add_panel(size_t category, size_t panel, Ranking& ranking, Tracer& tracer) {
        const Verdicts& verdicts = verdicts_[wanted_[panel].range];
        const size_t cap = wanted_[panel].cap;
        const size_t positives = std::ranges::count_if(truth_[category], [&](Row row) {
            return verdicts.is_positive(matches_.truth.verdicts[row]);
        });
        Curve& curve = tracer.curve;
        if (positives) {
            find_events(ranking.entries, verdicts, cap, tracer.events);
            curve.set_positives(positives);
        }
        for (size_t threshold = 0; threshold < matches_.thresholds; ++threshold) {
            const size_t first = (panel * matches_.thresholds + threshold) * samples_;
            double* precision = ranking.precision.data() + first;
            double* scores = with_scores_ ? ranking.scores.data() + first : nullptr;
            double& recall =
                out_.recall[(threshold * matches_.categories + category) * panels_ + panel];
            if (!positives) {
                recall = -1;
                std::fill_n(precision, samples_, -1.0);
                if (scores) std::fill_n(scores, samples_, -1.0);
                continue;
            }
            curve.trace(tracer.events, verdicts.outcomes_at(threshold));
            recall = curve.recall();
            for (size_t sample = 0; sample < samples_; ++sample) {
                precision[sample] = curve.precision(sample);
                if (!scores) continue;
                const int64_t at = cap && ranking.ranked.size() ? curve.position(sample) : -1;
                scores[sample] = at < 0 ? 0 : matches_.scores[ranking.ranked[at].row];
            }
        }
    }

    static void find_events(std::span<const Ranking::Entry> entries, const Verdicts& verdicts,
                            size_t cap, Column<Event>& events) {
        events.clear();
        Event* next = events.extend(entries.size());
        uint32_t plain = 0;
        for (uint32_t at = 0; at < entries.size(); ++at) {
            const auto [verdict, rank] = entries[at];
            const unsigned kind = verdicts.kind(verdict) * unsigned{rank < cap};
            *next = {at, verdict, plain};  // and kept only if eventful, with no branch
            next += kind / Verdicts::eventful;
            plain += kind & Verdicts::plain_false;
        }
        events.resize(next - events.data());
    }

    const Matches& matches_;
    std::span<const Panel> wanted_;
    bool with_scores_;
    size_t samples_, panels_;
    Groups truth_, detections_;
    std::vector<Verdicts> verdicts_;  // by size range
    std::vector<PerWorker<Ranking>> rankings_;
    std::vector<PerWorker<Tracer>> tracers_;
    Curves out_;
};

}  // namespace

Groups Matches::truth_by_category(const Workers& workers) const {
    return {workers, truth.verdicts.size(), categories,
            [rows = truth](size_t row) { return rows.image[row] < 0 ? -1 : rows.category[row]; }};
}

Groups Matches::detections_by_category(const Workers& workers) const {
    return {workers, ranks.size(), categories, [rows = detections, ranks = ranks](size_t row) {
                return ranks[row] == unranked || rows.image[row] < 0 ? -1 : rows.category[row];
            }};
}

void Matches::rank(std::span<const Row> rows, Column<Ranked>& ranked, Column<Ranked>& scratch,
                   const Workers& workers) const {
    ranked.clear();
    Ranked* next = ranked.extend(rows.size());
    for (size_t at = 0; at < rows.size(); ++at) {
        if (at + 32 < rows.size()) {
            prefetch(&scores[rows[at + 32]]);
            prefetch(&detections.image.codes[rows[at + 32]]);
        }
        const Row row = rows[at];
        *next++ = {rank_key(scores[row]), ties_by_image ? uint32_t(detections.image[row]) : 0, row};
    }
    sort_ranked(ranked, scratch, workers);
}

Curves accumulate(const Matches& matches, Interpolation interpolation,
                  std::span<const Panel> panels, bool with_scores, const Workers& available) {
    const Workers workers =
        available.for_work(matches.ranks.size() + 200 * matches.categories, 5000);
    return Accumulator(matches, interpolation, panels, with_scores, workers).run(workers);
}

Column<Row> rank_all(const Matches& matches, const Workers& available) {
    const Workers workers = available.for_work(matches.ranks.size(), 10'000);
    const Groups groups = matches.detections_by_category(workers);
    std::vector<size_t> starts = {0};
    for (size_t category = 0; category < groups.size(); ++category) {
        starts.push_back(starts.back() + groups[category].size());
    }
    Column<Row> rows(groups.total_rows());
    std::vector<PerWorker<Ranking>> rankings(workers.threads);
    parallel_for(workers, groups.size(), [&](size_t category, size_t worker) {
        Ranking& ranking = rankings[worker];
        matches.rank(groups[category], ranking.ranked, ranking.scratch, alone);
        std::ranges::transform(ranking.ranked, rows.begin() + starts[category], &Ranked::row);
    });
    return rows;
}

}  // namespace boxscore
