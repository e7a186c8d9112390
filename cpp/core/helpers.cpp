#include "core/helpers.h"

#include <system_error>

#ifdef __linux__
#include <pthread.h>
#include <sched.h>
#endif

namespace boxscore {
namespace {

enum class Place { callers_core, other_cores };

// When the other cores are busy, as they are while numpy's BLAS threads spin, Linux is content to
// leave a helper on its caller's core, where it adds nothing, or to leave it waiting elsewhere
// while the caller waits for it. Only a hint, so failure is harmless.
void send([[maybe_unused]] std::thread& helper, [[maybe_unused]] Place place) {
#ifdef __linux__
    cpu_set_t cores = {};
    if (place == Place::callers_core) {
        CPU_SET(sched_getcpu(), &cores);
    } else if (sched_getaffinity(0, sizeof cores, &cores) == 0) {
        CPU_CLR(sched_getcpu(), &cores);
    }
    pthread_setaffinity_np(helper.native_handle(), sizeof cores, &cores);
#endif
}

}  // namespace

Helpers::Helpers(size_t count, const std::function<void(size_t)>& work) : ended_(count) {
    const std::lock_guard lock(ending_);
    try {
        for (size_t worker = 1; worker <= count; ++worker) {
            threads_.emplace_back([this, work, worker] {
                work(worker);
                const std::lock_guard my_turn(ending_);
                ended_[worker - 1] = true;
            });
            send(threads_.back(), Place::other_cores);
        }
    } catch (const std::system_error&) {
        // The system has no more threads to give; the ones that started share the work.
    }
}

Helpers::~Helpers() {
    for (size_t at = 0; at < threads_.size(); ++at) {
        if (const std::lock_guard lock(ending_); !ended_[at])
            send(threads_[at], Place::callers_core);
        threads_[at].join();
    }
}

}  // namespace boxscore
