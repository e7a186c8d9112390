#include "core/parallel.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <numeric>
#include <optional>
#include <system_error>
#include <thread>
#include <vector>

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
    std::vector<std::thread> helpers;
    try {
        for (size_t worker = 1; worker < threads; ++worker) helpers.emplace_back(work, worker);
    } catch (const std::system_error&) {
        // The system has no more threads to give; the ones that started share the work.
    }
    work(0);
    for (std::thread& helper : helpers) helper.join();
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
              const std::function<bool(size_t, size_t)>& consume) {
    const size_t slots = pipeline_slots(workers);
    std::vector<size_t> idle(slots);  // a stack, so that the slots in use stay few and warm
    std::iota(idle.begin(), idle.end(), 0);
    std::vector<std::optional<size_t>> ready(slots);  // the slot of each index, modulo `slots`
    size_t started = 0, consumed = 0;
    bool consuming = false;
    std::mutex mutex;
    std::condition_variable progress;

    run(workers, std::min(workers.threads, count), [&](size_t) {
        std::unique_lock lock(mutex);
        if (started >= count) return false;
        if (idle.empty()) {
            // A timed wait, so that run() can notice a failure or an interrupt.
            progress.wait_for(lock, std::chrono::milliseconds(5));
            return true;
        }
        const size_t index = started++, slot = idle.back();
        idle.pop_back();
        lock.unlock();
        produce(index, slot);
        lock.lock();
        ready[index % slots] = slot;
        while (!consuming && consumed < count && ready[consumed % slots]) {
            const size_t turn = consumed, its_slot = *ready[turn % slots];
            consuming = true;
            lock.unlock();
            const bool more = consume(turn, its_slot);
            lock.lock();
            consuming = false;
            ready[consumed++ % slots].reset();
            idle.push_back(its_slot);
            if (!more) count = 0;
            progress.notify_all();
        }
        return true;
    });
}

}  // namespace boxscore
