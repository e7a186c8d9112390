// COCO records as columns, whether they come from JSON or from Python objects.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "support/block_copy.h"
#include "support/table.h"

namespace boxscore {

enum class Field : char {
    image_id,
    category_id,
    id,
    bbox,
    score,
    area,
    segmentation,
    keypoints,
    iscrowd,
    ignore,
    difficult,
    num_keypoints,
    height,
    width,
    other,
};

inline constexpr std::array<std::string_view, static_cast<size_t>(Field::other)> field_names = {
    "image_id",  "category_id", "id",     "bbox",      "score",         "area",   "segmentation",
    "keypoints", "iscrowd",     "ignore", "difficult", "num_keypoints", "height", "width"};

enum class Schema { annotations, images };

Field field_named(std::string_view key, Schema schema);

// Rows of varying length, under construction.
template <class T>
struct RaggedColumn {
    Column<T> values;
    Column<int64_t> starts;

    // Where to append a row's values. Those of an earlier try at the row are dropped.
    Column<T>& open(size_t row) {
        starts.pad(row + 1, static_cast<int64_t>(values.size()));
        values.resize(starts[row]);
        return values;
    }
    void close(size_t rows) {
        if (!starts.empty()) starts.pad(rows + 1, static_cast<int64_t>(values.size()));
    }
    void clear() {
        values.clear();
        starts.clear();
    }
    void append(size_t first_row, RaggedColumn& block, BlockCopy& copy) {
        const auto shift = static_cast<int64_t>(values.size());
        for (int64_t& start : block.starts) start += shift;
        copy.add(starts, block.starts, first_row, shift);
        copy.add(values, block.values);
    }
    Ragged<T> view() const {
        if (starts.empty()) return {};
        const std::span<const int64_t> offsets = starts;
        return {values, offsets.first(offsets.size() - 1), offsets.subspan(1)};
    }
};

// The setters fill the last row. A column stays empty until some row has its field.
struct Columns {
    Column<uint16_t> flags;
    Column<int32_t> images, classes;  // codes that the reader hands out; -1 if absent
    Column<double> boxes, scores, areas;
    Column<double> sizes;  // of images: height and width, NaN if absent
    Column<int64_t> ids;   // 0 unless an integer
    RaggedColumn<char> masks;
    RaggedColumn<double> coordinates;

    size_t size() const { return flags.size(); }
    size_t row() const { return flags.size() - 1; }

    void add_row() {
        flags.push_back(0);
        images.push_back(-1);
        classes.push_back(-1);
    }
    void set_flags(unsigned cleared, unsigned set) {
        flags.back() = static_cast<uint16_t>((flags.back() & ~cleared) | set);
    }
    void set_id(int64_t id) { *cell(ids, 1) = id; }
    // An empty list is no box; anything else but four numbers is a bad one.
    void set_box(std::span<const double> numbers, bool all_numbers) {
        const bool good = all_numbers && numbers.size() == 4;
        const bool bad = !good && !(all_numbers && numbers.empty());
        set_flags(flag::has_box | flag::bad_box, good ? flag::has_box : bad ? flag::bad_box : 0);
        if (good) std::copy_n(numbers.data(), 4, cell(boxes, 4));
    }
    // For the fields that hold one number. `value` is empty if the field holds anything else.
    void set_number(Field field, std::optional<double> value);

    // Gives every column in use its full length.
    void close();
    void clear();
    void append(Columns& block, BlockCopy& copy);
    Table view() const;

  private:
    template <class T>
    T* cell(Column<T>& column, size_t width, T fill = {}) {
        column.pad(row() * width, fill);
        column.resize(size() * width);
        return column.end() - width;
    }
};

}  // namespace boxscore
