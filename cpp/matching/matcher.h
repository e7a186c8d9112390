// Greedy matching. Each pair of a size range and a threshold is a lane with a matching of its own;
// lanes are bits, so one pass over a cell's detections settles them all.
#pragma once

#include <bit>
#include <cstring>
#include <span>
#include <string_view>

#include "geometry/geometry.h"

namespace boxscore {

enum Outcome : uint8_t { false_positive, true_positive, ignored };

class Matcher {
  public:
    using Lanes = uint64_t;  // lane = size range * thresholds + threshold, 64 to a word

    Matcher(const Rules& rules, std::span<const SizeRange> ranges);
    explicit Matcher(const Rules& rules) : Matcher(rules, rules.size_ranges) {}
    Matcher(MatchRule rule, std::span<const double> thresholds, std::span<const SizeRange> ranges)
        : Matcher(rules_of(rule, thresholds), ranges) {}

    // Smaller overlaps cannot match.
    double least_overlap() const { return levels_.empty() ? infinity : levels_.front(); }

    // The same for one of the cell's ground truth, which earlier detections may have taken.
    double least_overlap(size_t truth) const;

    // Starts a cell with all its ground truth free.
    void start(const Objects& truth, Range range);

    // Matches the cell's next detection, reordering `overlaps`. Calls met(overlap, word, lanes) for
    // each ground truth that it meets. The verdict is then that detection's.
    template <class Met>
    void match(std::span<Overlap> overlaps, double area, uint8_t traits, Met met);

    // Makes the verdict that of an object that meets nothing: ignored, or else a false positive.
    void judge_alone(double area, uint8_t traits) {
        std::fill_n(verdict_.begin(), words_, 0);
        mark_ignored(area, traits, &verdict_[words_]);
    }

    // A number below size_classes(). Objects that share it get the same verdict alone.
    size_t size_class(double area, uint8_t traits) const {
        size_t bounds_passed = 1;
        for (const SizeRange& range : ranges_)
            bounds_passed += (area >= range.low) + (area > range.high);
        return traits & Objects::ignored ? 0 : bounds_passed;
    }
    size_t size_classes() const { return 2 * ranges_.size() + 2; }

    // The outcomes in all lanes, as bytes that outcome() can read.
    std::string_view verdict() const {
        return {reinterpret_cast<const char*>(verdict_.data()), verdict_.size() * sizeof(Lanes)};
    }
    static Outcome outcome(std::string_view verdict, size_t lane) {
        const auto bit = [&](size_t start) {
            Lanes word;
            std::memcpy(&word, verdict.data() + start + lane / 64 * sizeof word, sizeof word);
            return word >> lane % 64 & 1;
        };
        return Outcome(bit(0) * true_positive + bit(verdict.size() / 2) * ignored);  // never both
    }

  private:
    static Rules rules_of(MatchRule rule, std::span<const double> thresholds) {
        Rules rules;
        rules.matching = rule;
        rules.thresholds.assign(thresholds.begin(), thresholds.end());
        return rules;
    }

    void mark_ignored(double area, uint8_t traits, Lanes* lanes) const {
        const bool always = traits & Objects::ignored;
        for (size_t word = 0; word < words_; ++word) {
            Lanes marked = 0;
            for (size_t range = 0; range < ranges_.size(); ++range) {
                const bool out = always || ranges_[range].excludes(area);
                marked |= range_lanes_[range * words_ + word] & -Lanes{out};
            }
            lanes[word] = marked;
        }
    }

    Lanes reached(double overlap, size_t word) const {
        size_t level = 0;
        for (const double threshold : levels_) level += overlap >= threshold;
        return level_lanes_[level * words_ + word];
    }

    bool best_only_, first_on_ties_;
    size_t words_;
    std::vector<SizeRange> ranges_;
    std::vector<double> levels_;      // the thresholds, rising
    std::vector<Lanes> level_lanes_;  // (levels reached + 1) x words
    std::vector<Lanes> range_lanes_;  // ranges x words
    std::vector<Lanes> verdict_;      // the true-positive words, then the ignored words
    const uint8_t* traits_ = nullptr;
    Column<Lanes> ignored_, taken_;  // the cell's ground truth x words
    Column<Lanes> reached_;          // by ground truth, in the word at hand
};

template <class Met>
void Matcher::match(std::span<Overlap> overlaps, double area, uint8_t traits, Met met) {
    judge_alone(area, traits);
    if (overlaps.empty()) return;
    const auto better = [first = first_on_ties_](const Overlap& a, const Overlap& b) {
        if (a.value != b.value) return a.value > b.value;
        return first ? a.truth < b.truth : a.truth > b.truth;
    };
    if (best_only_) {
        overlaps = {std::min_element(overlaps.begin(), overlaps.end(), better), 1};
    } else if (overlaps.size() > 1) {
        std::sort(overlaps.begin(), overlaps.end(), better);
    }
    for (size_t word = 0; word < words_; ++word) {
        Lanes open = ~Lanes{0};
        for (const Overlap& overlap : overlaps) {
            reached_[overlap.truth] = reached(overlap.value, word);
        }
        const auto take = [&](bool ordinary) {
            const Lanes before = open;
            for (const Overlap& overlap : overlaps) {
                const size_t at = overlap.truth * words_ + word;
                const Lanes eligible = ordinary ? ~ignored_[at] : ignored_[at];
                const Lanes won = reached_[overlap.truth] & open & eligible & ~taken_[at];
                if (!won) continue;
                open &= ~won;
                const bool absorbs =
                    best_only_ ? !ordinary : traits_[overlap.truth] & Objects::crowd;
                if (!absorbs) taken_[at] |= won;
                met(overlap, word, won);
            }
            return before & ~open;
        };
        const Lanes hit = take(true), excused = take(false);
        verdict_[word] = hit;
        verdict_[words_ + word] = (verdict_[words_ + word] & ~hit) | excused;
    }
}

}  // namespace boxscore
