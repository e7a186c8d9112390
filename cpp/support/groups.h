// A stable, parallel counting sort of row numbers.
#pragma once

#include <array>
#include <numeric>
#include <span>
#include <utility>
#include <vector>

#include "support/column.h"
#include "support/parallel.h"
#include "support/table.h"

namespace boxscore {

class Groups {
  public:
    // group_of(row) is below `count`, or -1 to leave the row out.
    template <class GroupOf>
    Groups(const Workers& available, size_t rows, size_t count, GroupOf group_of) {
        const Workers workers = available.for_work(rows, std::max<size_t>(50'000, 2 * count));
        std::vector<std::vector<Row>> cursors(workers.threads, std::vector<Row>(count));
        const auto each_row = [&](auto visit) {
            in_parts(workers, rows, [&](size_t part, size_t begin, size_t end) {
                Row* cursor = cursors[part].data();
                const GroupOf local = group_of;  // so that writing a row cannot seem to change it
                // A stretch's groups are found first, as counting is slow while they are in doubt.
                std::array<int32_t, 256> groups;
                for (size_t first = begin; first < end; first += groups.size()) {
                    const size_t size = std::min(groups.size(), end - first);
                    for (size_t at = 0; at < size; ++at) groups[at] = local(first + at);
                    for (size_t at = 0; at < size; ++at) {
                        if (groups[at] >= 0) visit(cursor[groups[at]], first + at);
                    }
                }
            });
        };

        each_row([](Row& size, size_t) { ++size; });
        starts_.reserve(count + 1);
        Row total = 0;
        for (size_t group = 0; group < count; ++group) {
            starts_.push_back(total);
            for (auto& cursor : cursors) total += std::exchange(cursor[group], total);
        }
        starts_.push_back(total);
        rows_.resize(total);
        each_row([out = rows_.data()](Row& next, size_t row) { out[next++] = Row(row); });
    }

    size_t size() const { return starts_.size() - 1; }
    size_t total_rows() const { return rows_.size(); }
    // How many rows the groups before this one have.
    size_t start(size_t group) const { return starts_[group]; }
    std::span<const Row> operator[](size_t group) const {
        return {rows_.data() + starts_[group], rows_.data() + starts_[group + 1]};
    }

    // All rows, and where those of each group start.
    std::pair<Column<Row>, Column<Row>> release() && {
        return {std::move(rows_), std::move(starts_)};
    }

    // For a group that will not be read again.
    void discard(size_t group) {
        boxscore::discard(rows_.data() + starts_[group], (*this)[group].size_bytes());
    }

  private:
    Column<Row> starts_, rows_;
};

}  // namespace boxscore
