#include "support/column.h"

#include <cstring>
#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace boxscore {

#ifdef __linux__
namespace {

// malloc would keep a freed block of up to 32 MB, and such leftovers add up.
constexpr size_t worth_mapping = size_t{1} << 20;

// Growing moves pages, and copies nothing.
void* remap(void* block, size_t bytes, size_t new_bytes) {
    constexpr int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
    block = block ? mremap(block, bytes, new_bytes, MREMAP_MAYMOVE)
                  : mmap(nullptr, new_bytes, PROT_READ | PROT_WRITE, flags, -1, 0);
    if (block == MAP_FAILED) throw std::bad_alloc();
    return block;
}

}  // namespace
#endif

void* reallocate(void* block, [[maybe_unused]] size_t bytes, [[maybe_unused]] size_t bytes_used,
                 size_t new_bytes) {
#ifdef __linux__
    if (bytes >= worth_mapping) return remap(block, bytes, new_bytes);
    if (new_bytes >= worth_mapping) {
        void* const mapped = remap(nullptr, 0, new_bytes);
        prefault(mapped, bytes_used);
        if (block) std::memcpy(mapped, block, bytes_used);
        std::free(block);
        return mapped;
    }
#endif
    void* const larger = std::realloc(block, new_bytes);
    if (!larger) throw std::bad_alloc();
    return larger;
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
