// Threads live for one call only, so there is no pool for fork() to leave half alive.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>

#include "support/interrupt.h"

namespace boxscore {

class BlockCopy;

struct Workers {
    size_t threads = 1;

    // No more threads than can be given `least` units of work each.
    Workers for_work(size_t units, size_t least) const {
        return {std::clamp<size_t>(units / least, 1, threads)};
    }
};

// Runs task(index, worker) for each index below `count`, handed out in rising order. `worker` is
// below workers.threads and selects scratch space. The first exception thrown is rethrown here.
void parallel_for(const Workers& workers, size_t count,
                  const std::function<void(size_t index, size_t worker)>& task);

// Cuts `count` items into one part for each thread, and runs task(part, first item, end) for each.
void in_parts(const Workers& workers, size_t count, auto task) {
    const size_t parts = workers.threads;
    if (parts == 1) return task(0, 0, count);
    parallel_for(workers, parts, [&](size_t part, size_t) {
        task(part, count * part / parts, count * (part + 1) / parts);
    });
}

// Runs produce(index, slot) in parallel and consume(index, slot, copy) one at a time in index
// order, until consume returns false. A slot is below pipeline_slots() and belongs to one index
// from the start of its produce until its copy is delivered.
void pipeline(const Workers& workers, size_t count,
              const std::function<void(size_t index, size_t slot)>& produce,
              const std::function<bool(size_t index, size_t slot, BlockCopy&)>& consume);

inline size_t pipeline_slots(const Workers& workers) { return 3 * workers.threads; }

// Keeps each worker's scratch space on cache lines of its own.
template <class T>
struct alignas(64) PerWorker : T {
    using T::T;
};

}  // namespace boxscore
