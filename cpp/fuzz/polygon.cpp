// Two bytes of size and one of scale, then coordinates: doubles at scale 0, else scaled int16.
#include <cmath>

#include "core/shape.h"
#include "fuzz/harness.h"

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
    Column<char> shape;
    pack(shape, ShapeKind::polygons);
    pack_polygon(shape, all);
    pack_polygon(shape, all.first(all.size() / 2));
    Mask mask;
    const MaybeFault fault = ShapeReader().read(shape, {data[0], data[1]}, mask);
    if (!fault || fault == Fault::odd_polygon) check_mask(mask);
    return 0;
}
