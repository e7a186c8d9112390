#include "io/columns.h"

#include <cmath>

namespace boxscore {
namespace {

const double unknown = std::nan("");

}  // namespace

Field field_named(std::string_view key, Schema schema) {
    const auto field =
        static_cast<Field>(std::ranges::find(field_names, key) - field_names.begin());
    const bool of_images = field == Field::height || field == Field::width;
    if (schema == Schema::annotations) return of_images ? Field::other : field;
    return field == Field::id ? Field::image_id : of_images ? field : Field::other;
}

void Columns::set_number(Field field, std::optional<double> value) {
    const auto set_marker = [&](unsigned marker, unsigned if_bad) {
        set_flags(marker, !value ? if_bad : *value != 0 ? marker : 0);
    };
    switch (field) {
        case Field::score:
            set_flags(flag::has_score, value ? flag::has_score : 0);
            *cell(scores, 1) = value.value_or(unknown);
            break;
        case Field::area: {
            const bool good = value && !std::isnan(*value);
            set_flags(flag::has_area | flag::bad_area, good ? flag::has_area : flag::bad_area);
            *cell(areas, 1) = value.value_or(0);
            break;
        }
        case Field::iscrowd: set_marker(flag::crowd, flag::bad_marker); break;
        case Field::difficult: set_marker(flag::difficult, 0); break;
        case Field::ignore: set_marker(flag::ignore, 0); break;
        case Field::num_keypoints:
            if (value)
                set_flags(0, flag::has_keypoint_count | (*value == 0 ? flag::no_keypoints : 0));
            break;
        case Field::height:
        case Field::width:
            sizes.pad(2 * size(), unknown);
            sizes[2 * row() + (field == Field::width)] = value.value_or(unknown);
            break;
        default: break;
    }
}

void Columns::close() {
    const auto complete = [&](auto& column, size_t width, auto fill) {
        if (!column.empty()) column.pad(size() * width, fill);
    };
    complete(boxes, 4, 0.0);
    complete(scores, 1, 0.0);
    complete(areas, 1, 0.0);
    complete(sizes, 2, unknown);
    complete(ids, 1, int64_t{0});
    masks.close(size());
    coordinates.close(size());
}

void Columns::clear() {
    const auto clear_all = [](auto&... columns) { (columns.clear(), ...); };
    clear_all(flags, images, classes, boxes, scores, areas, sizes, ids, masks, coordinates);
}

void Columns::append(Columns& block, BlockCopy& copy) {
    const size_t rows = size();
    const auto add = [&]<class T>(Column<T> Columns::* column, size_t width = 1, T fill = {}) {
        copy.add(this->*column, block.*column, rows * width, fill);
    };
    add(&Columns::flags);
    add(&Columns::images);
    add(&Columns::classes);
    add(&Columns::boxes, 4);
    add(&Columns::scores);
    add(&Columns::areas);
    add(&Columns::sizes, 2, unknown);
    add(&Columns::ids);
    masks.append(rows, block.masks, copy);
    coordinates.append(rows, block.coordinates, copy);
}

Table Columns::view() const {
    return {flags, boxes, scores, areas, masks.view(), coordinates.view(), BoxFormat::xywh};
}

}  // namespace boxscore
