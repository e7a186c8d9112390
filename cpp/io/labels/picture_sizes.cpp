#include "io/labels/picture_sizes.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>

#include "geometry/rle/mask.h"
#include "support/table.h"

namespace boxscore {
namespace {

constexpr int max_segments = 256;

class Header {
  public:
    explicit Header(const Source& source) : reader_(source) {}

    // Shorter than `count` at the end of the file. It lasts until the next call.
    std::string_view text(size_t offset, size_t count) {
        if (offset < start_ || offset + count > start_ + window_.size()) {
            window_.clear();
            reader_.read(start_ = offset, 1024, window_);
        }
        return as_text(window_).substr(offset - start_, count);
    }

    // 0 past the end of the file.
    int64_t number(size_t offset, size_t bytes, bool big_endian = true) {
        std::string digits(text(offset, bytes));
        if (!big_endian) std::ranges::reverse(digits);
        int64_t value = 0;
        for (const char digit : digits) value = value << 8 | static_cast<uint8_t>(digit);
        return digits.size() == bytes ? value : 0;
    }

  private:
    Reader reader_;
    Column<char> window_;
    size_t start_ = 0;
};

// Exif data is a TIFF header, and then a directory with twelve bytes for each tag.
bool lies_on_its_side(Header& header, size_t start, size_t end) {
    constexpr int orientation_tag = 0x0112;
    const bool big_endian = header.text(start, 2) == "MM";
    const auto directory = start + static_cast<size_t>(header.number(start + 4, 4, big_endian));
    if (directory < start || directory >= end) return false;
    end = std::min<size_t>(end, directory + 2 + 12 * header.number(directory, 2, big_endian));
    for (size_t at = directory + 2; at + 12 <= end; at += 12) {
        if (header.number(at, 2, big_endian) != orientation_tag) continue;
        const int64_t orientation = header.number(at + 8, 2, big_endian);
        return orientation >= 5 && orientation <= 8;
    }
    return false;
}

// Each segment is a marker and a length. The frame's has the size, and the scan's ends the header.
Size jpeg_size(Header& header) {
    constexpr int baseline_frame = 0xFFC0, progressive_frame = 0xFFC2, scan = 0xFFDA;
    constexpr int first_application = 0xFFE0, comment = 0xFFFE;
    constexpr int huffman = 0xFFC4, quantisation = 0xFFDB, restart_interval = 0xFFDD;
    constexpr int exif = 0xFFE1;
    Size size;
    std::optional<bool> turned;
    size_t at = 2;
    for (int segment = 0; segment < max_segments; ++segment) {
        const int64_t marker = header.number(at, 2);
        const size_t next = at + 2 + header.number(at + 2, 2);
        if (marker == scan) return turned.value_or(false) ? Size{size.width, size.height} : size;
        if (marker >= baseline_frame && marker <= progressive_frame) {
            size = {header.number(at + 5, 2), header.number(at + 7, 2)};
        } else if (marker >= first_application && marker <= comment) {
            if (marker == exif && !turned && header.text(at + 4, 4) == "Exif") {
                turned = lies_on_its_side(header, at + 10, next);
            }
        } else if (marker != huffman && marker != quantisation && marker != restart_interval) {
            break;
        }
        at = next;
    }
    return {};
}

// Each chunk is a length, a name, the data and a checksum. The pixels end the header.
Size png_size(Header& header) {
    if (header.text(12, 4) != "IHDR") return {};
    const Size size = {header.number(20, 4), header.number(16, 4)};
    size_t at = 8;
    for (int chunk = 0; chunk < max_segments; ++chunk) {
        const std::string_view name = header.text(at + 4, 4);
        if (name == "IDAT") return size;
        if (name == "eXIf" || name.empty()) break;
        at += 12 + header.number(at, 4);
    }
    return {};
}

Size picture_size(const Source& source) {
    try {
        Header header(source);
        if (header.text(0, 2) == "\xFF\xD8") return jpeg_size(header);
        return header.text(0, 8) == "\x89PNG\r\n\x1A\n" ? png_size(header) : Size{};
    } catch (const InputError&) {
        return {};
    }
}

}  // namespace

Column<double> read_picture_sizes(std::span<const Source> sources, const Workers& workers) {
    Column<double> sizes(2 * sources.size(), std::nan(""));
    parallel_for(workers.for_work(sources.size(), 32), sources.size(), [&](size_t at, size_t) {
        const auto [height, width] = picture_size(sources[at]);
        if (height > 0 && width > 0)
            sizes[2 * at] = double(height), sizes[2 * at + 1] = double(width);
    });
    return sizes;
}

}  // namespace boxscore
