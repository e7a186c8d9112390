// A segmentation as its input gave it, packed into bytes until an evaluation needs its mask.
// One byte tells the kind; a row with no segmentation has no bytes.
#pragma once

#include <cstring>
#include <memory>
#include <span>
#include <string_view>

#include "geometry/rle/quick_text.h"

namespace boxscore {

enum class MaskKind : char {
    rle_text,  // Size, then the text
    runs,      // Size, then int64 run lengths
    polygons,  // for each: a uint64 count, then that many doubles
    json,      // source text, which io/json/masks.h turns into one of the others
    malformed,
};

// Appends values to unaligned bytes.
template <class... Values>
void pack(Column<char>& bytes, const Values&... values) {
    (std::memcpy(bytes.extend(sizeof values), &values, sizeof values), ...);
}

template <class T>
void pack_all(Column<char>& bytes, std::span<const T> values) {
    bytes.append(reinterpret_cast<const char*>(values.data()), values.size_bytes());
}

inline void pack_polygon(Column<char>& bytes, std::span<const double> coordinates) {
    pack(bytes, uint64_t{coordinates.size()});
    pack_all(bytes, coordinates);
}

// Reads back what pack() wrote.
class Unpacker {
  public:
    explicit Unpacker(std::span<const char> bytes) : rest_(bytes.data(), bytes.size()) {}

    std::string_view rest() const { return rest_; }
    std::string_view take_text(size_t length) {
        const std::string_view text(rest_.data(), length);
        rest_.remove_prefix(length);
        return text;
    }
    template <class T>
    T take() {
        T value;
        std::memcpy(&value, take_text(sizeof value).data(), sizeof value);
        return value;
    }
    template <class T>
    void take_all(size_t count, Column<T>& values) {
        values.resize(count);
        if (count)
            std::memcpy(values.data(), take_text(count * sizeof(T)).data(), count * sizeof(T));
    }

  private:
    std::string_view rest_;
};

// Converts two numbers from the input. Anything but whole, non-negative ones gives an unknown size.
Size to_size(double height, double width);

// Packs a run-length mask whose size and counts come in either order. Until it has been given
// counts, the mask is a malformed one.
class RlePacker {
  public:
    explicit RlePacker(Column<char>& bytes);

    // False unless these are two whole numbers.
    bool set_size(std::span<const double> height_and_width);
    void set_text(std::string_view text);
    void set_runs(std::span<const double> runs);

  private:
    void start_counts(MaskKind kind);

    Column<char>& bytes_;
    size_t start_;
};

// The size that a run-length mask states; unknown for any other.
Size stated_size(std::span<const char> packed);

// True if `quick` has read it, which takes faultless run-length text of this size.
bool read_quickly(std::span<const char> packed, Size size, QuickRleText& quick);

class JsonMaskParser;

class MaskReader {
  public:
    // Polygons are drawn on `canvas`; run lengths keep their own size. After "odd_polygon" the
    // mask is usable, and after any other fault it is empty.
    MaybeFault read(std::span<const char> packed, Size canvas, Mask& mask);

  private:
    MaybeFault decode(Unpacker packed, Size canvas, Mask& mask);
    MaybeFault draw(Unpacker polygons, Mask& mask);

    std::shared_ptr<JsonMaskParser> json_;  // shared_ptr needs no definition of it here
    QuickRleText quick_;
    Column<int64_t> runs_;
    Column<double> coordinates_;
    Mask part_;
};

}  // namespace boxscore
