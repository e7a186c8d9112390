// Two bytes of size and one of scale, then coordinates: doubles at scale 0, else scaled int16.
#include <cmath>

#include "fuzz/harness.h"
#include "geometry/rle/packed.h"

using namespace boxscore;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    if (size < 3) return 0;
    Unpacker bytes({reinterpret_cast<const char*>(data) + 3, size - 3});
    Column<double> coordinates;
    while (bytes.rest().size() >= (data[2] ? sizeof(int16_t) : sizeof(double))) {
        coordinates.push_back(data[2] ? std::ldexp(bytes.take<int16_t>(), data[2] % 24 - 12)
                                      : bytes.take<double>());
    }
    const std::span<const double> all = coordinates;
    Column<char> packed;
    pack(packed, MaskKind::polygons);
    pack_polygon(packed, all);
    pack_polygon(packed, all.first(all.size() / 2));
    Mask mask;
    const MaybeFault fault = MaskReader().read(packed, {data[0], data[1]}, mask);
    if (!fault || fault == "odd_polygon") check_mask(mask);
    return 0;
}
