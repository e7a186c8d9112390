#include "curves/accumulate.h"

#include <optional>

#include "curves/class_ranking.h"

namespace boxscore {
namespace {

const Workers alone;
// The scratch space of a class with more detections than this is not kept for the next.
constexpr size_t large = 100'000;
// Fewer rows do not repay a further thread.
constexpr size_t least_share = 15'000;

struct Tracer {
    explicit Tracer(Interpolation interpolation) : curve(interpolation) {}
    Curve curve;
    Column<Event> events;
    Column<uint32_t> scratch;
};

// The class that a worker has, alone or with a team.
struct ClassState {
    std::optional<ClassRanking> ranking;
    Column<int32_t> truth_verdicts;
    Column<double> precision, scores;  // panels x thresholds x samples
    std::vector<PerWorker<Tracer>> tracers;
};

class Accumulator {
  public:
    Accumulator(const Matches& matches, Interpolation interpolation, std::span<const Panel> panels,
                bool with_scores, const Workers& workers)
        : matches_(matches),
          interpolation_(interpolation),
          wanted_(panels),
          with_scores_(with_scores),
          samples_(interpolation.samples()),
          panels_(panels.size()),
          truth_(matches.truth_by_class(workers)),
          groups_(matches, panels),
          bins_(groups_.sort(matches, workers)),
          classes_(workers.threads) {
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

        // A class with most of the rows that are left is split among all workers.
        std::span<const size_t> left = order;
        size_t rows = bins_.total_rows();
        for (; !left.empty() && size(left[0]) > std::max(rows / 2, least_share);
             left = left.subspan(1)) {
            rows -= size(left[0]);
            add_class(left[0], classes_[0], workers);
        }
        add_side_by_side(left, std::max(rows / workers.threads, least_share), workers);
        return std::move(out_);
    }

  private:
    size_t size(size_t cls) const {
        return bins_.start((cls + 1) * groups_.bins()) - bins_.start(cls * groups_.bins());
    }

    // A class gets a team with one member for each `share` rows. The teams do not take turns, since
    // parts of a class keep only one thread busy.
    void add_side_by_side(std::span<const size_t> classes, size_t share, Workers leaders) {
        std::vector<Workers> teams;
        for (const size_t cls : classes) {
            teams.push_back(leaders.for_work(size(cls) + share / 2, share));
            leaders.threads -= teams.back().threads - 1;
        }
        parallel_for(leaders, classes.size(), [&](size_t task, size_t leader) {
            add_class(classes[task], classes_[leader], teams[task]);
        });
    }

    void add_class(size_t cls, ClassState& state, const Workers& team) {
        state.truth_verdicts.resize(truth_[cls].size());
        std::ranges::transform(truth_[cls], state.truth_verdicts.begin(),
                               [&](Row row) { return matches_.truth.verdicts[row]; });
        if (!state.ranking) state.ranking.emplace(matches_, groups_);
        if (!truth_[cls].empty()) state.ranking->load(bins_, cls, team);
        for (size_t bin = 0; bin < groups_.bins(); ++bin) bins_.discard(cls * groups_.bins() + bin);

        const size_t lines = matches_.thresholds * samples_;
        state.precision.resize(lines * panels_);
        state.scores.resize(with_scores_ ? lines * panels_ : 0);
        while (state.tracers.size() < team.threads) state.tracers.emplace_back(interpolation_);
        parallel_for(team, panels_, [&](size_t task, size_t member) {
            add_panel(cls, panels_ - 1 - task, state, state.tracers[member]);
        });

        write_class(cls, state);
        if (size(cls) > large) state.ranking.reset();
        if (team.threads > 1) state.tracers.clear();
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
    Interpolation interpolation_;
    std::span<const Panel> wanted_;
    bool with_scores_;
    size_t samples_, panels_;
    Groups truth_;
    QuietGroups groups_;
    Groups bins_;
    std::vector<PerWorker<ClassState>> classes_;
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
    in_parts(workers.for_work(rows.size(), 5000), rows.size(), [&](size_t, size_t at, size_t end) {
        for (; at < end; ++at) {
            if (at + 24 < end) prefetch_row(rows[at + 24]);
            items[at] = rank_item(rows[at]);
        }
    });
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
