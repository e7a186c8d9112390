#include "curves/class_ranking.h"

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

void ClassRanking::load(std::span<const Row> rows, const Workers& workers) {
    const int32_t* const verdicts = matches_.detections.verdicts.data();
    eventful_.resize(rows.size());
    quiet_.resize(rows.size());
    size_t events = 0;
    for (size_t at = 0; at < rows.size(); ++at) {
        if (at + 48 < rows.size()) prefetch(verdicts + rows[at + 48]);
        eventful_[events] = quiet_[at - events] = rows[at];  // and one is kept, with no branch
        events += groups_.is_eventful(verdicts[rows[at]]);
    }
    eventful_.resize(events);
    quiet_.resize(events ? rows.size() - events : 0);

    matches_.rank(eventful_, ranked_, scratch_, workers);
    entries_.resize(events);
    for (size_t at = 0; at < events; ++at) {
        entries_[at] = {uint32_t(verdicts[ranked_[at].row]), matches_.ranks[ranked_[at].row]};
    }
    count_quiet(workers);
}

void ClassRanking::count_quiet(const Workers& workers) {
    constexpr size_t batch = 1024;
    const size_t gaps = ranked_.size() + 1;
    places_.resize(quiet_.size());
    if (!quiet_.empty()) index_.build(ranked_);
    parallel_for(workers, (quiet_.size() + batch - 1) / batch, [&](size_t task, size_t) {
        const size_t begin = task * batch, size = std::min(batch, quiet_.size() - begin);
        std::array<Ranked, batch> items;
        for (size_t at = begin; at < begin + size; ++at) {
            if (at + 24 < quiet_.size()) matches_.prefetch_row(quiet_[at + 24]);
            const Row row = quiet_[at];
            items[at - begin] = matches_.rank_item(row);
            places_[at] =
                groups_.group(matches_.detections.verdicts[row], matches_.ranks[row]) * gaps;
        }
        std::array<uint32_t, batch> before;
        index_.count_before({items.data(), size}, before.data());
        for (size_t at = 0; at < size; ++at) places_[begin + at] += before[at];
    });
    counts_.clear();
    counts_.pad((groups_.size() + 1) * gaps);
    for (const size_t place : places_) ++counts_[place];
    const size_t stride = groups_.stride() * gaps, end = groups_.size() * gaps;
    for (size_t at = stride; at < end; ++at) counts_[at] += counts_[at - stride];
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
        const auto [verdict, rank] = entries_[at];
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
