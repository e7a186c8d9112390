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
              const std::function<bool(size_t, size_t, Shipment&)>& consume) {
    const size_t slots = pipeline_slots(workers);
    std::vector<size_t> idle(slots);  // a stack, so that the slots in use stay few and warm
    std::iota(idle.begin(), idle.end(), 0);
    std::vector<std::optional<size_t>> ready(slots);  // the slot of each index, modulo `slots`
    size_t started = 0, consumed = 0;
    bool consuming = false;
    std::mutex mutex;
    std::shared_mutex underway;
    std::condition_variable progress;

    run(workers, std::min(workers.threads, count), [&](size_t) {
        std::unique_lock lock(mutex);
        if (!consuming && consumed < count && ready[consumed % slots]) {
            const size_t index = consumed, slot = *ready[index % slots];
            consuming = true;
            lock.unlock();
            Shipment shipment(underway);
            shipment.more_to_come = count - index - 1;
            const bool more = consume(index, slot, shipment);
            shipment.send();
            lock.lock();
            consuming = false;
            ready[consumed++ % slots].reset();
            if (!more) count = 0;
            lock.unlock();
            progress.notify_one();
            shipment.deliver();
            lock.lock();
            idle.push_back(slot);
            progress.notify_all();
        } else if (started >= count) {
            return false;
        } else if (idle.empty()) {
            // A timed wait, so that run() can notice a failure or an interrupt.
            progress.wait_for(lock, std::chrono::milliseconds(5));
        } else {
            const size_t index = started++, slot = idle.back();
            idle.pop_back();
            lock.unlock();
            produce(index, slot);
            lock.lock();
            ready[index % slots] = slot;
        }
        return true;
    });
}

}  // namespace boxscore
