// A few numbers per image, by which boxscore.formats.repeats knows an image that comes again.
#include <cstring>

#include "bindings/common.h"
#include "geometry/box.h"

namespace boxscore {
namespace {

// It is stored, so it must not depend on the standard library.
struct Hash {
    uint64_t state = 1;

    void add_word(uint64_t word) {
        state = (state ^ word) * 0x9e3779b97f4a7c15;
        state ^= state >> 32;
    }
    void add(double number) { add_word(std::bit_cast<uint64_t>(number)); }
    void add(std::span<const double> numbers) {
        for (const double number : numbers) add(number);
    }
    void add(std::span<const char> bytes) {
        for (size_t at = 0; at < bytes.size(); at += 8) {
            uint64_t word = 0;
            std::memcpy(&word, &bytes[at], std::min<size_t>(8, bytes.size() - at));
            add_word(word);
        }
    }
    // Doubles hold sums of up to a million of these exactly.
    double value() const { return static_cast<double>(state >> 32); }
};

// Where a detection is and how large, which sets how far it may move and still be the same.
std::array<double, 4> place_of(const Table& table, Row row) {
    if (table.has(row, flag::has_box)) {
        const Box box = to_box(table.box(row), table.box_format);
        return {box.left, box.top, box.right - box.left, box.bottom - box.top};
    }
    if (const std::span<const double> numbers = table.coordinates[row]; numbers.size() >= 4) {
        const double reach = (std::abs(numbers[0]) + std::abs(numbers[1])) / 20;
        return {numbers[0], numbers[1], reach + numbers[2] / 20, reach + numbers[3] / 20};
    }
    Hash hash;
    hash.add(table.masks[row]);
    return {hash.value(), 0, 0, 0};
}

// images x 7: a hash of the truth's rows in any order; then the detections' total weight, and their
// weighted mean x, y, width, height and class. `class_keys` has a number for each class code.
py::array fingerprints(const py::object& source, const Array<int32_t>& image_lookup,
                       const Array<double>& class_keys, size_t images, bool is_truth) {
    constexpr size_t width = 7;
    Views views;
    Table table;
    std::span<const int32_t> image_codes, class_codes;
    views.bind(table, source);
    views.bind(image_codes, source.attr("image"_name).attr("codes"_name));
    views.bind(class_codes, source.attr("cls"_name).attr("codes"_name));
    const Positions image{image_codes, span_of(image_lookup)};
    const std::span<const double> keys = span_of(class_keys);
    py::array_t<double> prints({images, width});
    double* const all = prints.mutable_data();
    std::fill_n(all, images * width, 0.0);
    for (Row row = 0; row < table.size(); ++row) {
        if (image[row] < 0) continue;
        double* const print = all + width * image[row];
        const double key = keys[class_codes[row]];
        if (is_truth) {
            Hash hash;
            hash.add(key);
            hash.add_word(table.flags[row] & (flag::crowd | flag::ignore | flag::difficult));
            if (table.has(row, flag::has_box)) hash.add(std::span(table.box(row), 4));
            hash.add(table.coordinates[row]);
            hash.add(table.masks[row]);
            print[0] += hash.value();
            continue;
        }
        // The confident detections count most, as the others come and go with rounding.
        const double weight = table.scores[row] * table.scores[row] + 1e-9;
        const auto [x, y, across, down] = place_of(table, row);
        if (!std::isfinite(weight * (x + y + across + down))) continue;
        const std::array values = {1.0, x, y, across, down, key};
        for (size_t at = 0; at < values.size(); ++at) print[1 + at] += weight * values[at];
    }
    for (double* print = all; print < all + images * width; print += width) {
        for (size_t at = 2; at < width && print[1] > 0; ++at) print[at] /= print[1];
    }
    return prints;
}

}  // namespace

void register_fingerprints(py::module_& module) { module.def("fingerprints", &fingerprints); }

}  // namespace boxscore
