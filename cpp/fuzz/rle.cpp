// Two bytes of size, then run-length text.
#include "fuzz/harness.h"
#include "geometry/rle/quick_text.h"

using namespace boxscore;

namespace {

int64_t pixels_in(std::string_view text) {
    Mask mask{{0, 0}, {}};
    // One more run, so that the last of the text's own stays among the edges.
    if (read_rle_text(text, mask) == "bad_rle" || mask.edges.empty()) return 0;
    const size_t runs = std::ranges::count_if(text, [](char digit) { return digit < 'P'; });
    if (runs % 2) read_rle_text(std::string(text) + '0', mask);
    return mask.edges[runs - 1];
}

void check_quick_reader(std::string_view text, Size size) {
    QuickRleText quick;
    if (!quick.read(text, size)) return;
    Mask mask{size, {}};
    require(!read_rle_text(text, mask), "the quick reader accepts only good text");
    Column<int64_t> edges;
    quick.write_edges(edges);
    require(std::ranges::equal(edges, mask.edges), "both readers find the same edges");
    const Extent found = quick.extent(), expected = mask.extent();
    require(
        found.begin == expected.begin && found.end == expected.end && found.area == expected.area,
        "and the same extent");
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size < 2) return 0;
    const std::string_view text(reinterpret_cast<const char*>(data) + 2, size - 2);
    Mask mask{{data[0], data[1]}, {}};
    const MaybeFault fault = read_rle_text(text, mask);
    // The size that the runs add up to lets the quick reader accept more than luck would.
    for (const Size shape : {mask.size, Size{1, pixels_in(text)}}) check_quick_reader(text, shape);
    if (fault) return 0;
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
