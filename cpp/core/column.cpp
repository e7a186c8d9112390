#include "core/column.h"

#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace boxscore {

void* allocate(size_t bytes) {
    void* block = nullptr;
#ifdef __linux__
    constexpr size_t huge_page = size_t{2} << 20;
    if (bytes >= huge_page / 2) {
        bytes = (bytes + huge_page - 1) / huge_page * huge_page;
        block = std::aligned_alloc(huge_page, bytes);
        if (block) madvise(block, bytes, MADV_HUGEPAGE);  // only a hint, so failure is harmless
    }
#endif
    if (!block) block = std::malloc(bytes);
    if (!block) throw std::bad_alloc();
    return block;
}

}  // namespace boxscore
