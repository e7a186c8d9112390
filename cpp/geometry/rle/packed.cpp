#include "geometry/rle/packed.h"

#include "io/json/masks.h"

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
    pack(bytes, MaskKind::malformed, Size{});
}

bool RlePacker::set_size(std::span<const double> numbers) {
    const Size size = numbers.size() == 2 ? to_size(numbers[0], numbers[1]) : Size{};
    std::memcpy(&bytes_[start_ + sizeof(MaskKind)], &size, sizeof size);
    return size.known();
}

void RlePacker::start_counts(MaskKind kind) {
    bytes_[start_] = static_cast<char>(kind);
    bytes_.resize(start_ + sizeof(MaskKind) + sizeof(Size));
}

void RlePacker::set_text(std::string_view text) {
    start_counts(MaskKind::rle_text);
    bytes_.append(text.data(), text.size());
}

void RlePacker::set_runs(std::span<const double> runs) {
    start_counts(MaskKind::runs);
    for (const double run : runs) pack(bytes_, to_length(run));
}

Size stated_size(std::span<const char> packed) {
    if (packed.empty()) return {};
    Unpacker bytes(packed);
    const auto kind = bytes.take<MaskKind>();
    if (kind == MaskKind::json && bytes.rest().starts_with('{')) {
        return stated_size(JsonMaskParser().parse(bytes.rest()));
    }
    return kind == MaskKind::rle_text || kind == MaskKind::runs ? bytes.take<Size>() : Size{};
}

bool read_quickly(std::span<const char> packed, Size size, QuickRleText& quick) {
    Unpacker bytes(packed);
    return !packed.empty() && bytes.take<MaskKind>() == MaskKind::rle_text &&
           bytes.take<Size>() == size && size.known() && !size.too_large() &&
           quick.read(bytes.rest(), size);
}

MaybeFault MaskReader::read(std::span<const char> packed, Size canvas, Mask& mask) {
    if (Unpacker bytes(packed); !packed.empty() && bytes.take<MaskKind>() == MaskKind::json) {
        if (!json_) json_ = std::make_shared<JsonMaskParser>();
        packed = json_->parse(bytes.rest());
    }
    const MaybeFault fault = packed.empty() ? "no_mask" : decode(Unpacker(packed), canvas, mask);
    if (fault && fault != "odd_polygon") mask.edges.clear();
    return fault;
}

MaybeFault MaskReader::decode(Unpacker packed, Size canvas, Mask& mask) {
    const auto kind = packed.take<MaskKind>();
    if (kind == MaskKind::malformed) return "bad_mask";
    const bool drawn = kind == MaskKind::polygons;
    mask.size = drawn ? canvas : packed.take<Size>();
    if (!mask.size.known()) return drawn ? "no_image_size" : "bad_mask";
    if (mask.size.too_large()) return "huge_image";
    if (drawn) return draw(packed, mask);
    if (kind == MaskKind::rle_text) {
        if (!quick_.read(packed.rest(), mask.size)) return read_rle_text(packed.rest(), mask);
        quick_.write_edges(mask.edges);
        return {};
    }
    packed.take_all(packed.rest().size() / sizeof(int64_t), runs_);
    return read_runs(runs_, mask);
}

MaybeFault MaskReader::draw(Unpacker polygons, Mask& mask) {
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
    if (longest == 0) return "no_mask";
    return odd || longest < 6 ? "odd_polygon" : MaybeFault{};
}

}  // namespace boxscore
