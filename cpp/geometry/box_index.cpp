#include "geometry/box_index.h"

namespace boxscore {
namespace {

constexpr size_t worth_indexing = 24;

// How many leading values satisfy `holds`. Unlike std::partition_point, it does not branch.
template <class Holds>
size_t count_leading(const Column<double>& values, Holds holds) {
    const double* base = values.data();
    size_t length = values.size();
    while (length > 1) {
        const size_t half = length / 2;
        base += holds(base[half - 1]) * half;
        length -= half;
    }
    return base - values.data() + holds(*base);
}

}  // namespace

void BoxIndex::build(std::span<const Box> boxes, double padding) {
    padding_ = padding;
    found_.resize(boxes.size() + 1);
    always_ = 0;
    order_.clear();
    double widest = -infinity;
    if (boxes.size() >= worth_indexing) {
        double total = 0;
        for (const Box& box : boxes) total += std::max(0.0, box.right - box.left);
        if (total < infinity) widest = 4 * total / static_cast<double>(boxes.size());
    }
    for (uint32_t position = 0; position < boxes.size(); ++position) {
        const Box& box = boxes[position];
        if (box.right - box.left < widest) {
            order_.push_back({rank_key(-box.left), 0, position});
        } else {
            found_[always_++] = position;
        }
    }
    entries_.clear();
    if (order_.empty()) return;

    sort_ranked(order_, scratch_);
    lefts_.clear();
    reach_.clear();
    double reach = -infinity;
    for (const Ranked& item : order_) {
        const Box& box = boxes[item.row];
        reach = std::max(reach, box.right);
        entries_.push_back({box.top, box.right, box.bottom, item.row});
        lefts_.push_back(box.left);
        reach_.push_back(reach);
    }
}

size_t BoxIndex::search(const Box& box) {
    const double left = box.left - padding_, right = box.right + padding_;
    const double top = box.top - padding_, bottom = box.bottom + padding_;
    const size_t begin = count_leading(reach_, [&](double edge) { return edge < left; });
    const size_t end = count_leading(lefts_, [&](double edge) { return edge <= right; });
    size_t count = always_;
    for (size_t at = begin; at < end; ++at) {
        const Entry& entry = entries_[at];
        found_[count] = entry.position;
        count += (entry.right >= left) & (entry.top <= bottom) & (entry.bottom >= top);
    }
    return count;
}

}  // namespace boxscore
