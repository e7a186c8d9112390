// One class's detections, ranked no further than its curves need.
//
// Most detections meet nothing, and all that matters of them is how many rank between one eventful
// detection and the next. So only the eventful ones are sorted; the quiet ones are looked up among
// those, and counted by group. A group is the size ranges in which a detection is a false positive,
// and the smallest cap that lets it in.
#pragma once

#include <optional>

#include "curves/accumulate.h"
#include "support/interner.h"

namespace boxscore {

// What is the same for every class.
class QuietGroups {
  public:
    QuietGroups(const Matches& matches, std::span<const Panel> panels);

    const Verdicts& verdicts(size_t range) const { return verdicts_[range]; }
    size_t size() const { return patterns_.size() * caps_.size(); }
    // Sorts the detections into bins, reading their columns in order. Each class has bins() of
    // them: one for each group, and then one for the eventful. Those over every cap are in none.
    Groups sort(const Matches& matches, const Workers& workers) const;
    size_t bins() const { return size() + 1; }
    // Groups this far apart differ only in having the next cap.
    size_t stride() const { return patterns_.size(); }
    // Calls visit(group) for those with the panel's cap that are false positives in its range.
    void each_in(const Panel& panel, auto visit) const {
        const size_t first =
            (std::ranges::lower_bound(caps_, panel.cap) - caps_.begin()) * stride();
        for (size_t pattern = 0; pattern < stride(); ++pattern) {
            if (patterns_[pattern][panel.range]) visit(first + pattern);
        }
    }

  private:
    static constexpr int32_t eventful = -1;

    std::vector<Verdicts> verdicts_;   // by size range
    std::vector<size_t> caps_;         // distinct and rising
    Interner patterns_;                // a Verdicts::Kind for each size range
    std::vector<int32_t> pattern_of_;  // by verdict
};

class ClassRanking {
  public:
    ClassRanking(const Matches& matches, const QuietGroups& groups)
        : matches_(matches), groups_(groups) {}

    // `bins` are those of QuietGroups::sort().
    void load(const Groups& bins, size_t cls, const Workers& workers);
    // Returns the count of all plain false positives.
    // `scratch` is the caller's, so that panels can be worked on in parallel.
    size_t find_events(const Panel& panel, Column<uint32_t>& scratch, Column<Event>& events) const;
    // Of the detection at an Event's position.
    double score(uint32_t position) const { return entries_[position].score; }
    // Of all the class's detections; 0 if it has none.
    double best_score() const { return best_ ? matches_.scores[best_->row] : 0; }

  private:
    void count_quiet(std::span<const Row> rows, uint32_t* counts, const Workers& workers);

    struct Entry {
        uint32_t verdict, rank;
        double score;
    };
    const Matches& matches_;
    const QuietGroups& groups_;
    std::optional<Ranked> best_;
    Column<Ranked> ranked_, scratch_;  // the eventful detections
    Column<Entry> entries_;            // the same
    RankIndex index_;                  // of the same
    // groups x gaps, where gap i is just above ranked_[i]. A group includes those of smaller caps.
    Column<uint32_t> counts_;
};

}  // namespace boxscore
