#include "matching/rows_by_image.h"

#include <cstring>

namespace boxscore {
namespace {

Column<Row> find_stretches(const Workers& available, std::span<const int32_t> codes) {
    const Workers workers = available.for_work(codes.size(), 200'000);
    // Each part writes from the place of its first row, and then the gaps are closed.
    Column<Row> starts(codes.size() + 1);
    std::vector<std::span<const Row>> parts(workers.threads);
    in_parts(workers, codes.size(), [&](size_t part, size_t first, size_t end) {
        Row* next = &starts[first];
        int32_t last = first ? codes[first - 1] : -1;
        for (size_t row = first; row < end; ++row) {
            *next = Row(row);
            next += codes[row] != std::exchange(last, codes[row]);
        }
        parts[part] = {&starts[first], next};
    });
    size_t total = 0;
    for (const std::span<const Row> part : parts) {
        std::memmove(&starts[total], part.data(), part.size_bytes());
        total += part.size();
    }
    starts.resize(total);
    starts.push_back(Row(codes.size()));
    return starts;
}

}  // namespace

RowsByImage::RowsByImage(const Workers& workers, Positions image, size_t images)
    : image_(image),
      starts_(find_stretches(workers, image.codes)),
      groups_(workers, starts_.size() - 1, images,
              [image, starts = starts_.data()](size_t at) { return image[starts[at]]; }) {}

std::span<const Row> RowsByImage::rows(size_t image, Column<Row>& out) const {
    out.clear();
    for (const Row at : groups_[image]) prefetch(&starts_[at]);
    for (const Row at : groups_[image]) {
        const size_t count = starts_[at + 1] - starts_[at];
        Row* const first = out.extend(count);
        std::iota(first, first + count, starts_[at]);
    }
    return out;
}

Column<int32_t> RowsByImage::images_in_order() const {
    Column<int32_t> order;
    for (size_t at = 0; at + 1 < starts_.size(); ++at) {
        const int32_t image = image_[starts_[at]];
        if (image >= 0 && groups_[image].front() == at) order.push_back(image);
    }
    for (size_t image = 0; image < groups_.size(); ++image) {
        if (!has_rows(image)) order.push_back(int32_t(image));
    }
    return order;
}

}  // namespace boxscore
