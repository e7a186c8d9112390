#include "support/parallel.h"

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <future>
#include <mutex>
#include <numeric>
#include <optional>
#include <vector>

#include "support/block_copy.h"

namespace boxscore {
namespace {

struct Abandoned {};

// Calls step(worker) over and over on each thread, until it returns false or any thread throws.
void run(size_t threads, const std::function<bool(size_t)>& step) {
    std::atomic<bool> failed = false;
    std::exception_ptr failure;
    const auto guarded = [&](auto work) {
        try {
            const InterruptScope scope([&] {
                if (failed) throw Abandoned{};
            });
            work();
        } catch (...) {
            if (!failed.exchange(true)) failure = std::current_exception();
        }
    };
    const auto work = [&](size_t worker) {
        guarded([&] {
            while (step(worker)) check_interrupt();
        });
    };
    std::vector<std::future<void>> others;
    others.reserve(threads);
    try {
        for (size_t worker = 1; worker < threads; ++worker) {
            others.push_back(std::async(std::launch::async, work, worker));
        }
    } catch (const std::system_error&) {
        // The system has no more threads to give; the ones that started share the work.
    }
    work(0);
    // Only the calling thread sees Ctrl-C, so it keeps looking while it waits.
    for (const std::future<void>& other : others) {
        while (other.wait_for(std::chrono::milliseconds(20)) == std::future_status::timeout) {
            guarded(check_interrupt);
        }
    }
    if (failure) std::rethrow_exception(failure);
}

}  // namespace

void parallel_for(const Workers& workers, size_t count,
                  const std::function<void(size_t, size_t)>& task) {
    std::atomic<size_t> next = 0;
    run(std::min(workers.threads, count), [&](size_t worker) {
        const size_t index = next++;
        if (index < count) task(index, worker);
        return index < count;
    });
}

void pipeline(const Workers& workers, size_t count,
              const std::function<void(size_t, size_t)>& produce,
              const std::function<bool(size_t, size_t, BlockCopy&)>& consume) {
    const size_t slots = pipeline_slots(workers);
    std::vector<size_t> idle(slots);  // a stack, so that the slots in use stay few and warm
    std::iota(idle.begin(), idle.end(), 0);
    std::vector<std::optional<size_t>> ready(slots);  // the slot of each index, modulo `slots`
    size_t started = 0, consumed = 0;
    bool consuming = false;
    std::mutex mutex;
    std::shared_mutex underway;
    std::condition_variable progress;

    run(std::min(workers.threads, count), [&](size_t) {
        std::unique_lock lock(mutex);
        if (!consuming && consumed < count && ready[consumed % slots]) {
            const size_t index = consumed, slot = *ready[index % slots];
            consuming = true;
            lock.unlock();
            BlockCopy copy(underway);
            const bool more = consume(index, slot, copy);
            copy.send();
            lock.lock();
            consuming = false;
            ready[consumed++ % slots].reset();
            if (!more) count = 0;
            lock.unlock();
            progress.notify_all();
            copy.deliver();
            lock.lock();
            idle.push_back(slot);
            progress.notify_one();
        } else if (started >= count) {
            return false;
        } else if (!idle.empty()) {
            const size_t index = started++, slot = idle.back();
            idle.pop_back();
            lock.unlock();
            produce(index, slot);
            lock.lock();
            ready[index % slots] = slot;
        } else {
            // A timed wait, so that run() can notice a failure or an interrupt.
            progress.wait_for(lock, std::chrono::milliseconds(5));
        }
        return true;
    });
}

}  // namespace boxscore
