// An image's rows mostly lie together, so whole stretches of them are sorted and not each row.
#pragma once

#include "support/groups.h"

namespace boxscore {

class RowsByImage {
  public:
    RowsByImage(const Workers& workers, Positions image, size_t images);

    bool has_rows(size_t image) const { return !groups_[image].empty(); }
    Row first_row(size_t image) const { return starts_[groups_[image].front()]; }
    std::span<const Row> rows(size_t image, Column<Row>& out) const;

    // Every image, in the order of its first row. Those with no row come last.
    Column<int32_t> images_in_order() const;

  private:
    Positions image_;
    Column<Row> starts_;  // of each stretch, and then where the last ends
    Groups groups_;
};

}  // namespace boxscore
