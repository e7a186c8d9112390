// Two bytes of size, then run-length text.
#include "fuzz/harness.h"

using namespace boxscore;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size < 2) return 0;
    const std::string_view text(reinterpret_cast<const char*>(data) + 2, size - 2);
    Mask mask{{data[0], data[1]}, {}};
    if (read_rle_text(text, mask)) return 0;
    check_mask(mask);

    Column<uint8_t> pixels(mask.size.pixels() + 1, 0);
    paint(mask, pixels.data());
    for (const bool transposed : {false, true}) {
        Mask again;
        const Size shape = transposed ? Size{data[1], data[0]} : mask.size;
        read_bitmap({pixels.data(), shape, transposed}, again);
        check_mask(again);
        require(again.area() == mask.area(), "painting and reading back keeps the area");
    }
    return 0;
}
