#include "core/parallel.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <numeric>
#include <optional>
#include <vector>

#include "core/helpers.h"
#include "core/shipment.h"

namespace boxscore {
namespace {

// Calls step(worker) over and over on each thread, until it returns false or any thread throws.
void run(const Workers& workers, size_t threads, const std::function<bool(size_t)>& step) {
    std::atomic<bool> failed = false;
    std::exception_ptr failure;
    const auto work = [&](size_t worker) {
        try {
            while (!failed && step(worker)) {
                if (worker == 0) workers.poll();
            }
        } catch (...) {
            if (!failed.exchange(true)) failure = std::current_exception();
        }
    };
    {
        const Helpers helpers(threads ? threads - 1 : 0, std::ref(work));
        work(0);
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace

void parallel_for(const Workers& workers, size_t count,
                  const std::function<void(size_t, size_t)>& task) {
    std::atomic<size_t> next = 0;
    run(workers, std::min(workers.threads, count), [&](size_t worker) {
        const size_t index = next++;
        if (index < count) task(index, worker);
        return index < count;
    });
}

void pipeline(const Workers& workers, size_t count,
              const std::function<void(size_t, size_t)>& produce,
              const std::function<bool(size_t, size_t, Shipment&)>& consume) {
    // A thread holds one slot at most, so with the rest in line none is ever short of one.
    const size_t slots = pipeline_slots(workers), window = slots - workers.threads;
    std::vector<size_t> idle(slots);  // a stack, so that the slots in use stay few and warm
    std::iota(idle.begin(), idle.end(), 0);
    std::vector<std::optional<size_t>> ready(window);  // the slot of each index, modulo `window`
    size_t started = 0, consumed = 0;
    std::optional<size_t> repeated;
    bool consuming = false;
    std::mutex mutex;
    std::shared_mutex underway;
    std::condition_variable progress;

    run(workers, std::min(workers.threads, count), [&](size_t) {
        std::unique_lock lock(mutex);
        const auto make = [&](size_t index) {
            const size_t slot = idle.back();
            idle.pop_back();
            lock.unlock();
            produce(index, slot);
            lock.lock();
            if (index < consumed || ready[index % window]) return idle.push_back(slot);
            ready[index % window] = slot;
        };
        if (!consuming && consumed < count && ready[consumed % window]) {
            const size_t index = consumed, slot = *ready[index % window];
            consuming = true;
            lock.unlock();
            Shipment shipment(underway);
            shipment.more_to_come = count - index - 1;
            const bool more = consume(index, slot, shipment);
            shipment.send();
            lock.lock();
            consuming = false;
            ready[consumed++ % window].reset();
            if (!more) count = 0;
            lock.unlock();
            progress.notify_all();
            shipment.deliver();
            lock.lock();
            idle.push_back(slot);
        } else if (started >= count) {
            return false;
        } else if (started - consumed < window) {
            make(started++);
        } else if (!consuming && repeated != consumed) {
            // The thread that all the others wait for has probably lost its core for a while.
            repeated = consumed;
            make(consumed);
        } else {
            // A timed wait, so that run() can notice a failure or an interrupt.
            progress.wait_for(lock, std::chrono::milliseconds(5));
        }
        return true;
    });
}

}  // namespace boxscore
