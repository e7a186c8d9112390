#include "curves/class_ranking.h"

#include <mutex>
#include <string>

namespace boxscore {

QuietGroups::QuietGroups(const Matches& matches, std::span<const Panel> panels) {
    for (const Panel& panel : panels) caps_.push_back(panel.cap);
    std::ranges::sort(caps_);
    caps_.erase(std::unique(caps_.begin(), caps_.end()), caps_.end());

    for (size_t range = 0; range < matches.ranges; ++range)
        verdicts_.push_back(matches.verdicts_in(range));
    std::string pattern;
    for (size_t verdict = 0;
         verdict * matches.ranges * matches.thresholds < matches.outcomes.size(); ++verdict) {
        pattern.clear();
        for (const Verdicts& in_range : verdicts_)
            pattern += static_cast<char>(in_range.kind(verdict));
        const bool quiet = pattern.find(char{Verdicts::eventful}) == pattern.npos;
        pattern_of_.push_back(quiet ? patterns_.code(pattern) : eventful);
    }
}

Groups QuietGroups::sort(const Matches& matches, const Workers& workers) const {
    // The first group of each rank's cap, or -1 past the last cap. Later ranks are as the last.
    std::vector<int32_t> by_rank;
    for (size_t at = 0; at <= caps_.size(); ++at) {
        const bool is_last = at == caps_.size() || caps_[at] >= matches.ranks.size();
        const int32_t first = at < caps_.size() ? int32_t(at * stride()) : -1;
        by_rank.resize(is_last ? by_rank.size() + 1 : caps_[at], first);
        if (is_last) break;
    }
    const auto bin_of = [rows = matches.detections, ranks = matches.ranks.data(),
                         by_rank = std::span(by_rank), pattern_of = pattern_of_.data(),
                         groups = size()](size_t row) -> int32_t {
        const int32_t first = by_rank[std::min<size_t>(ranks[row], by_rank.size() - 1)];
        const int32_t cls = rows.cls[row];
        if (ranks[row] == unranked || (first | cls | rows.image[row]) < 0) return -1;
        // As an unsigned number, `eventful` is past every group.
        const size_t group = size_t(first) + uint32_t(pattern_of[rows.verdicts[row]]);
        return int32_t(cls * (groups + 1) + std::min(group, groups));
    };
    if (matches.classes * bins() > INT32_MAX) throw std::bad_alloc();
    return {workers, matches.ranks.size(), matches.classes * bins(), bin_of};
}

void ClassRanking::load(const Groups& bins, size_t cls, const Workers& workers) {
    const size_t first = cls * groups_.bins();
    matches_.rank(bins[first + groups_.size()], ranked_, scratch_, workers);
    entries_.resize(ranked_.size());
    const size_t count = ranked_.size();
    in_parts(workers.for_work(count, 5000), count, [&](size_t, size_t at, size_t end) {
        for (; at < end; ++at) {
            const Row row = ranked_[at].row;
            entries_[at] = {uint32_t(matches_.detections.verdicts[row]), matches_.ranks[row],
                            matches_.scores[row]};
        }
    });
    best_.reset();
    if (!ranked_.empty()) best_ = ranked_[0], index_.build(ranked_);

    const size_t gaps = ranked_.size() + 1;
    counts_.clear();
    counts_.pad(groups_.size() * gaps);
    for (size_t group = 0; group < groups_.size(); ++group) {
        count_quiet(bins[first + group], &counts_[group * gaps], workers);
    }
    const size_t stride = groups_.stride() * gaps;
    for (size_t at = stride; at < counts_.size(); ++at) counts_[at] += counts_[at - stride];
}

void ClassRanking::count_quiet(std::span<const Row> rows, uint32_t* counts,
                               const Workers& workers) {
    if (rows.empty()) return;
    constexpr size_t batch = 1024, ahead = 24;
    std::mutex mutex;
    const auto count_batch = [&](size_t task, size_t) {
        const size_t begin = task * batch, size = std::min(batch, rows.size() - begin);
        std::array<Ranked, batch> items;
        for (size_t at = begin; at < begin + size; ++at) {
            const Row later = rows[std::min(at + ahead, rows.size() - 1)];
            prefetch(&matches_.scores[later]), prefetch(&matches_.detections.image.codes[later]);
            items[at - begin] = matches_.rank_item(rows[at]);
        }
        std::array<uint32_t, batch> gaps;
        if (ranked_.empty()) {
            gaps.fill(0);
        } else {
            index_.count_before({items.data(), size}, gaps.data());
        }
        const std::lock_guard lock(mutex);
        for (size_t at = 0; at < size; ++at) {
            ++counts[gaps[at]];
            if (gaps[at] == 0 && (!best_ || items[at] < *best_)) best_ = items[at];
        }
    };
    parallel_for(workers.for_work(rows.size(), 8 * batch), (rows.size() + batch - 1) / batch,
                 count_batch);
}

size_t ClassRanking::find_events(const Panel& panel, Column<uint32_t>& scratch,
                                 Column<Event>& events) const {
    const size_t size = entries_.size();
    scratch.clear();
    scratch.pad(size + 1);
    uint32_t* const quiet = scratch.data();
    groups_.each_in(panel, [&](size_t group) {
        const uint32_t* const counts = &counts_[group * (size + 1)];
        for (size_t at = 0; at <= size; ++at) quiet[at] += counts[at];
    });

    const Verdicts& verdicts = groups_.verdicts(panel.range);
    events.clear();
    Event* next = events.extend(size);
    uint32_t plain = 0;
    for (uint32_t at = 0; at < size; ++at) {
        const auto [verdict, rank, score] = entries_[at];
        const unsigned kind = verdicts.kind(verdict) * unsigned{rank < panel.cap};
        plain += quiet[at];
        *next = {at, verdict, plain};  // and kept only if eventful in this panel, with no branch
        next += kind / Verdicts::eventful;
        plain += kind & Verdicts::plain_false;
    }
    events.resize(next - events.data());
    return plain + quiet[size];
}

}  // namespace boxscore
