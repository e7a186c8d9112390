#include "curves/accumulate.h"

#include <optional>

#include "curves/class_ranking.h"

namespace boxscore {
namespace {

const Workers alone;
// The scratch space of a class with more detections than this is not kept for the next.
constexpr size_t large = 100'000;

// One worker's class.
struct ClassState {
    std::optional<ClassRanking> ranking;
    Column<int32_t> truth_verdicts;
    Column<double> precision, scores;  // panels x thresholds x samples
};

struct Tracer {
    explicit Tracer(Interpolation interpolation) : curve(interpolation) {}
    Curve curve;
    Column<Event> events;
    Column<uint32_t> scratch;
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
          truth_(matches.truth_by_class(workers)),
          groups_(matches, panels),
          bins_(groups_.sort(matches, workers)),
          classes_(workers.threads) {
        for (size_t worker = 0; worker < workers.threads; ++worker) {
            tracers_.emplace_back(interpolation);
        }
        const size_t curves = matches.thresholds * matches.classes * panels_;
        out_.recall.resize(curves);
        out_.precision.resize(curves * samples_);
        if (with_scores) out_.scores.resize(curves * samples_);
    }

    Curves run(const Workers& workers) {
        // The largest classes go first, so that the workers finish together.
        std::vector<size_t> order(matches_.classes);
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater(), [&](size_t cls) { return size(cls); });

        // Unless the output is large, any class touches all of its pages, and the workers would
        // queue for them.
        for (Column<double>* output : {&out_.precision, &out_.scores}) {
            constexpr size_t step = 1 << 16;
            if (output->size() > 32 * step) continue;
            parallel_for(workers, (output->size() + step - 1) / step, [&](size_t at, size_t) {
                prefault(output->data() + at * step,
                         std::min(step, output->size() - at * step) * sizeof(double));
            });
        }

        // A class too large for one worker's share is split among them all.
        const size_t share = std::max<size_t>(bins_.total_rows() / workers.threads, 20'000);
        size_t done = 0;
        for (; done < order.size() && size(order[done]) > share; ++done) {
            add_class(order[done], 0, workers);
        }
        parallel_for(workers, order.size() - done, [&](size_t task, size_t worker) {
            add_class(order[done + task], worker, alone);
        });
        return std::move(out_);
    }

  private:
    size_t size(size_t cls) const {
        return bins_.start((cls + 1) * groups_.bins()) - bins_.start(cls * groups_.bins());
    }

    void add_class(size_t cls, size_t worker, const Workers& team) {
        ClassState& state = classes_[worker];
        state.truth_verdicts.resize(truth_[cls].size());
        std::ranges::transform(truth_[cls], state.truth_verdicts.begin(),
                               [&](Row row) { return matches_.truth.verdicts[row]; });
        if (!state.ranking) state.ranking.emplace(matches_, groups_);
        if (!truth_[cls].empty()) state.ranking->load(bins_, cls, team);
        for (size_t bin = 0; bin < groups_.bins(); ++bin) bins_.discard(cls * groups_.bins() + bin);

        const size_t lines = matches_.thresholds * samples_;
        state.precision.resize(lines * panels_);
        state.scores.resize(with_scores_ ? lines * panels_ : 0);
        parallel_for(team, panels_, [&](size_t task, size_t member) {
            add_panel(cls, panels_ - 1 - task, state, tracers_[worker + member]);
        });

        write_class(cls, state);
        if (size(cls) > large) state.ranking.reset();
    }

    // The output's order scatters a class over memory, so it is written in one go.
    void write_class(size_t cls, const ClassState& state) {
        const size_t lines = matches_.thresholds * samples_, stride = matches_.classes * panels_;
        const auto write = [&](const Column<double>& from, Column<double>& to) {
            double* line_start = to.data() + cls * panels_;
            for (size_t line = 0; line < lines; ++line, line_start += stride) {
                if (line + 8 < lines) prefetch(line_start + 8 * stride);
                for (size_t panel = 0; panel < panels_; ++panel) {
                    line_start[panel] = from[panel * lines + line];
                }
            }
        };
        write(state.precision, out_.precision);
        if (with_scores_) write(state.scores, out_.scores);
    }

    void add_panel(size_t cls, size_t panel, ClassState& state, Tracer& tracer) {
        const Verdicts& verdicts = groups_.verdicts(wanted_[panel].range);
        const size_t cap = wanted_[panel].cap;
        const size_t positives = std::ranges::count_if(
            state.truth_verdicts, [&](int32_t verdict) { return verdicts.is_positive(verdict); });
        Curve& curve = tracer.curve;
        size_t plain = 0;
        if (positives) {
            plain = state.ranking->find_events(wanted_[panel], tracer.scratch, tracer.events);
            curve.set_positives(positives);
        }
        for (size_t threshold = 0; threshold < matches_.thresholds; ++threshold) {
            const size_t first = (panel * matches_.thresholds + threshold) * samples_;
            double* precision = state.precision.data() + first;
            double* scores = with_scores_ ? state.scores.data() + first : nullptr;
            double& recall = out_.recall[(threshold * matches_.classes + cls) * panels_ + panel];
            if (!positives) {
                recall = -1;
                std::fill_n(precision, samples_, -1.0);
                if (scores) std::fill_n(scores, samples_, -1.0);
                continue;
            }
            curve.trace(tracer.events, verdicts.outcomes_at(threshold), plain);
            recall = curve.recall();
            for (size_t sample = 0; sample < samples_; ++sample) {
                precision[sample] = curve.precision(sample);
                if (!scores) continue;
                const int64_t at = cap ? curve.position(sample) : Curve::never;
                scores[sample] = at == Curve::never     ? 0
                                 : at == Curve::at_once ? state.ranking->best_score()
                                                        : state.ranking->score(uint32_t(at));
            }
        }
    }

    const Matches& matches_;
    std::span<const Panel> wanted_;
    bool with_scores_;
    size_t samples_, panels_;
    Groups truth_;
    QuietGroups groups_;
    Groups bins_;
    std::vector<PerWorker<ClassState>> classes_;
    std::vector<PerWorker<Tracer>> tracers_;
    Curves out_;
};

}  // namespace

Groups Matches::truth_by_class(const Workers& workers) const {
    return {workers, truth.verdicts.size(), classes,
            [rows = truth](size_t row) { return rows.image[row] < 0 ? -1 : rows.cls[row]; }};
}

Groups Matches::detections_by_class(const Workers& workers) const {
    return {workers, ranks.size(), classes, [rows = detections, ranks = ranks](size_t row) {
                return ranks[row] == unranked || rows.image[row] < 0 ? -1 : rows.cls[row];
            }};
}

void Matches::rank(std::span<const Row> rows, Column<Ranked>& ranked, Column<Ranked>& scratch,
                   const Workers& workers) const {
    ranked.clear();
    Ranked* const items = ranked.extend(rows.size());
    for (size_t at = 0; at < rows.size(); ++at) {
        if (at + 24 < rows.size()) prefetch_row(rows[at + 24]);
        items[at] = rank_item(rows[at]);
    }
    sort_ranked(ranked, scratch, workers);
}

Curves accumulate(const Matches& matches, Interpolation interpolation,
                  std::span<const Panel> panels, bool with_scores, const Workers& available) {
    const Workers workers = available.for_work(matches.ranks.size() + 200 * matches.classes, 5000);
    return Accumulator(matches, interpolation, panels, with_scores, workers).run(workers);
}

Column<Row> rank_all(const Matches& matches, const Workers& available) {
    const Workers workers = available.for_work(matches.ranks.size(), 10'000);
    const Groups groups = matches.detections_by_class(workers);
    Column<Row> rows(groups.total_rows());
    parallel_for(workers, groups.size(), [&](size_t cls, size_t) {
        Column<Ranked> ranked, scratch;
        matches.rank(groups[cls], ranked, scratch, alone);
        std::ranges::transform(ranked, rows.begin() + groups.start(cls), &Ranked::row);
    });
    return rows;
}

}  // namespace boxscore
