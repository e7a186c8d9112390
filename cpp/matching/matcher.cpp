#include "matching/matcher.h"

namespace boxscore {

namespace {

// The smallest overlap that counts as reaching a threshold.
double least_for(double threshold, const Rules& rules) {
    if (rules.float32) {
        // Any overlap that would round to the threshold reaches it.
        const float level = static_cast<float>(threshold);
        const float neighbour = std::nextafter(level, rules.strictly_above ? 2.f : -1.f);
        threshold = (double{level} + double{neighbour}) / 2;
    }
    if (rules.strictly_above) return std::nextafter(threshold, infinity);
    // COCO lets a perfect overlap that rounding has dented reach a threshold of 1.
    // VOC never matches boxes that are apart, even at a threshold of 0.
    return rules.matching == MatchRule::best_free
               ? std::min(threshold, 1 - 1e-10)
               : std::max(threshold, std::numeric_limits<double>::min());
}

}  // namespace

Matcher::Matcher(const Rules& rules, std::span<const SizeRange> ranges)
    : best_only_(rules.matching == MatchRule::best_only),
      first_on_ties_(rules.first_on_ties),
      words_((rules.thresholds.size() * ranges.size() + 63) / 64),
      ranges_(ranges.begin(), ranges.end()),
      level_lanes_((rules.thresholds.size() + 1) * words_),
      range_lanes_(ranges.size() * words_),
      verdict_(2 * words_) {
    for (const double each : rules.thresholds) levels_.push_back(least_for(each, rules));
    const std::vector<double> thresholds = levels_;
    std::ranges::sort(levels_);

    size_t lane = 0;
    for (size_t range = 0; range < ranges.size(); ++range) {
        for (const double threshold : thresholds) {
            const size_t word = lane / 64;
            const Lanes bit = Lanes{1} << lane++ % 64;
            range_lanes_[range * words_ + word] |= bit;
            for (size_t level = 0; level < levels_.size(); ++level) {
                if (threshold <= levels_[level]) {
                    level_lanes_[(level + 1) * words_ + word] |= bit;
                }
            }
        }
    }
}

double Matcher::least_overlap(size_t truth) const {
    if (best_only_) return least_overlap();  // a taken one can still be a detection's best
    size_t closed = levels_.size();          // levels at which no lane is free
    for (size_t word = 0; word < words_; ++word) {
        const Lanes free = ~taken_[truth * words_ + word];
        size_t count = 0;
        for (size_t level = 1; level <= levels_.size(); ++level) {
            count += !(level_lanes_[level * words_ + word] & free);
        }
        closed = std::min(closed, count);
    }
    return closed < levels_.size() ? levels_[closed] : infinity;
}

void Matcher::start(const Objects& truth, Range range) {
    traits_ = truth.traits.data() + range.begin;
    taken_.clear();
    taken_.pad(range.size() * words_);
    ignored_.resize(range.size() * words_);
    reached_.resize(range.size());
    for (size_t at = 0; at < range.size(); ++at) {
        mark_ignored(truth.areas[range.begin + at], traits_[at], ignored_.data() + at * words_);
    }
}

}  // namespace boxscore
