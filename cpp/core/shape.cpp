#include "core/shape.h"

namespace boxscore {
namespace {

// -1 for anything but a whole, non-negative number.
int64_t to_length(double value) {
    if (!(value >= 0)) return -1;
    const auto length = static_cast<int64_t>(std::min(value, 1e15));
    return static_cast<double>(length) == value || value > 1e15 ? length : -1;
}

}  // namespace

Size to_size(double height, double width) { return {to_length(height), to_length(width)}; }

RlePacker::RlePacker(Column<char>& bytes) : bytes_(bytes), start_(bytes.size()) {
    pack(bytes, ShapeKind::malformed, Size{});
}

bool RlePacker::set_size(std::span<const double> numbers) {
    const Size size = numbers.size() == 2 ? to_size(numbers[0], numbers[1]) : Size{};
    std::memcpy(&bytes_[start_ + sizeof(ShapeKind)], &size, sizeof size);
    return size.known();
}

void RlePacker::start_counts(ShapeKind kind) {
    bytes_[start_] = static_cast<char>(kind);
    bytes_.resize(start_ + sizeof(ShapeKind) + sizeof(Size));
}

void RlePacker::set_text(std::string_view text) {
    start_counts(ShapeKind::rle_text);
    bytes_.append(text.data(), text.size());
}

void RlePacker::set_runs(std::span<const double> runs) {
    start_counts(ShapeKind::runs);
    for (const double run : runs) pack(bytes_, to_length(run));
}

Size stated_size(std::span<const char> shape) {
    if (shape.empty()) return {};
    Unpacker bytes(shape);
    const auto kind = bytes.take<ShapeKind>();
    return kind == ShapeKind::rle_text || kind == ShapeKind::runs ? bytes.take<Size>() : Size{};
}

MaybeFault ShapeReader::read(std::span<const char> shape, Size canvas, Mask& mask) {
    const MaybeFault fault = shape.empty() ? Fault::no_mask : decode(Unpacker(shape), canvas, mask);
    if (fault && fault != Fault::odd_polygon) mask.edges.clear();
    return fault;
}

MaybeFault ShapeReader::decode(Unpacker shape, Size canvas, Mask& mask) {
    const auto kind = shape.take<ShapeKind>();
    if (kind == ShapeKind::malformed || kind == ShapeKind::json) return Fault::bad_mask;
    const bool drawn = kind == ShapeKind::polygons;
    mask.size = drawn ? canvas : shape.take<Size>();
    if (!mask.size.known()) return drawn ? Fault::no_image_size : Fault::bad_mask;
    if (mask.size.too_large()) return Fault::huge_image;
    if (drawn) return draw(shape, mask);
    if (kind == ShapeKind::rle_text) return read_rle_text(shape.rest(), mask);
    shape.take_all(shape.rest().size() / sizeof(int64_t), runs_);
    return read_runs(runs_, mask);
}

MaybeFault ShapeReader::draw(Unpacker polygons, Mask& mask) {
    size_t longest = 0;
    bool odd = false;
    mask.edges.clear();
    part_.size = mask.size;
    while (!polygons.rest().empty()) {
        polygons.take_all(polygons.take<uint64_t>(), coordinates_);
        Mask& target = longest ? part_ : mask;
        if (const MaybeFault fault = fill_polygon(coordinates_, target)) return fault;
        if (longest) merge_into(mask, part_, false);
        longest = std::max(longest, coordinates_.size());
        odd |= coordinates_.size() % 2 != 0;
    }
    if (longest == 0) return Fault::no_mask;
    return odd || longest < 6 ? Fault::odd_polygon : MaybeFault{};
}

}  // namespace boxscore
