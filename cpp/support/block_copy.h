// Appends one block's columns to the whole in two steps. Making room goes block by block; copying,
// with its page faults, goes in parallel.
#pragma once

#include <cstring>
#include <mutex>
#include <shared_mutex>
#include <vector>

#include "support/column.h"

namespace boxscore {

class BlockCopy {
  public:
    // All copies to the same columns share `underway`.
    explicit BlockCopy(std::shared_mutex& underway) : underway_(underway, std::defer_lock) {}

    // Growing a column stalls every thread, whereas room that stays unused is never mapped in.
    void expect_more(size_t blocks) { blocks_to_come_ = blocks; }

    // Makes room for `block` at `start`, and puts `fill` in any gap before that.
    template <class T>
    void add(Column<T>& column, const Column<T>& block, size_t start = 0, T fill = {}) {
        if (block.empty()) return;
        start = std::max(start, column.size());
        if (start + block.size() > column.capacity()) {
            const std::lock_guard all_delivered(*underway_.mutex());
            column.reserve(2 * (start + block.size()) + blocks_to_come_ * block.size());
        }
        column.pad(start, fill);
        copies_.push_back({column.extend(block.size()), block.data(), block.size() * sizeof(T)});
    }

    // After the last add(), and before the next block's first.
    void send() { underway_.lock(); }

    // On the thread that sent it.
    void deliver() {
        for (const auto [to, from, bytes] : copies_) {
            prefault(to, bytes);
            std::memcpy(to, from, bytes);
        }
    }

  private:
    struct Copy {
        void* to;
        const void* from;
        size_t bytes;
    };
    size_t blocks_to_come_ = 0;
    std::vector<Copy> copies_;
    std::shared_lock<std::shared_mutex> underway_;
};

}  // namespace boxscore
