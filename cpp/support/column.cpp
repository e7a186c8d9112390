#include "support/column.h"

#include <memory>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace boxscore {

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
