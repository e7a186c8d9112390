#include "support/column.h"

#include <memory>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace boxscore {
namespace {

// malloc would keep a freed block of up to 32 MB, and such leftovers add up. Huge pages are not
// asked for: threads that fill one page together would each clear it first.
[[maybe_unused]] constexpr size_t worth_mapping = size_t{1} << 20;

}  // namespace

void* allocate(size_t bytes) {
#ifdef __linux__
    if (bytes >= worth_mapping) {
        constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
        void* block = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
        if (block == MAP_FAILED) throw std::bad_alloc();
        return block;
    }
#endif
    void* block = std::malloc(bytes);
    if (!block) throw std::bad_alloc();
    return block;
}

void release(void* block, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
    if (bytes >= worth_mapping) return void(munmap(block, bytes));
#endif
    std::free(block);
}

void prefault([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
    constexpr int populate_write = 23;  // MADV_POPULATE_WRITE, which older headers lack
    constexpr size_t page = 4096;
    const size_t into_page = reinterpret_cast<uintptr_t>(start) % page;
    // Only a hint, so failure on an older kernel is harmless.
    if (bytes >= 8 * page)
        madvise(static_cast<char*>(start) - into_page, bytes + into_page, populate_write);
#endif
}

void discard([[maybe_unused]] void* start, [[maybe_unused]] size_t bytes) {
#ifdef __linux__
    // Whole pages only, whichever page size the system has.
    constexpr size_t page = 64 << 10;
    if (std::align(page, page, start, bytes)) madvise(start, bytes / page * page, MADV_DONTNEED);
#endif
}

}  // namespace boxscore
