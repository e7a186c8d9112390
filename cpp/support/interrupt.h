// Lets long work be stopped, by Ctrl-C or because another thread has failed.
#pragma once

#include <cstddef>
#include <functional>
#include <utility>

namespace boxscore {

// While it lives, check_interrupt() on this thread calls `check`, which throws to stop the work.
class InterruptScope {
  public:
    explicit InterruptScope(std::function<void()> check)
        : check_(std::move(check)), outer_(std::exchange(innermost_, this)) {}
    InterruptScope(const InterruptScope&) = delete;
    ~InterruptScope() { innermost_ = outer_; }

    static void check_all() {
        for (const InterruptScope* scope = innermost_; scope; scope = scope->outer_)
            scope->check_();
    }

  private:
    static inline thread_local const InterruptScope* innermost_ = nullptr;
    std::function<void()> check_;
    const InterruptScope* outer_;
};

inline void check_interrupt() { InterruptScope::check_all(); }

// For inner loops, where a check at every step would cost too much.
class WorkCounter {
  public:
    void add(size_t steps) {
        if ((steps_ += steps) < 1 << 14) return;
        steps_ = 0;
        check_interrupt();
    }

  private:
    size_t steps_ = 0;
};

}  // namespace boxscore
