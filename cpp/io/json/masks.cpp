#include "io/json/masks.h"

#include "io/source.h"

namespace boxscore {
namespace {

bool pack_json_polygons(json::value& list, Column<double>& numbers, Column<char>& packed) {
    pack(packed, MaskKind::polygons);
    const std::string_view bracket = list.raw_json_token();
    if (bracket.data()[bracket.size()] != '[') {
        // One polygon without the list around it, or nothing at all.
        const bool good = read_numbers(list, numbers);
        pack_polygon(packed, numbers);
        return good;
    }
    for (json::value polygon : list.get_array()) {
        if (!read_numbers(polygon, numbers)) return false;
        pack_polygon(packed, numbers);
    }
    return true;
}

}  // namespace

RleLayout pack_json_rle(json::value& object, bool with_lists, Column<double>& scratch,
                        Column<char>& packed) {
    RlePacker packer(packed);
    size_t members = 0;
    bool whole_size = false, text = false, size_first = false;
    for (auto member : object.get_object()) {
        const json::raw_json_string key = member.key();
        json::value value = member.value();
        const char first = first_letter(value);
        if (key == "size" && first == '[') {
            size_first = members == 0;
            whole_size = true;
            scratch.clear();
            const bool good = read_numbers(value, scratch, [&](const Number& number) {
                whole_size &= number.end && number.integer && number.value <= max_image_side;
            });
            whole_size &= good && packer.set_size(scratch);
        } else if (key == "counts" && first == '"') {
            std::string_view counts;
            text = !value.get_string().get(counts);
            if (text) packer.set_text(counts);
        } else if (key == "counts" && first == '[' && with_lists) {
            if (read_numbers(value, scratch)) packer.set_runs(scratch);
        } else {
            skip(value);
        }
        ++members;
    }
    if (members != 2 || !whole_size || !text) return RleLayout::other;
    return size_first ? RleLayout::size_first : RleLayout::counts_first;
}

// False unless the text is lists of numbers in a list, with no more than a space after a comma.
// Nearly all is, and is then too short to repay simdjson's index.
bool JsonMaskParser::pack_plain_polygons(std::string_view text) {
    if (!text.starts_with("[[")) return false;
    padded_.clear();
    padded_.append(text.data(), text.size());
    add_padding(padded_);
    pack(packed_, MaskKind::polygons);
    const char* at = padded_.data() + 1;
    const auto comma = [&at] {
        if (*at != ',') return false;
        if (*++at == ' ') ++at;
        return true;
    };
    do {
        if (*at++ != '[') return false;
        numbers_.clear();
        do {
            const Number number = scan_number(at);
            if (!number.end || !number.json) return false;
            numbers_.push_back(number.value);
            at = number.end;
        } while (comma());
        if (*at++ != ']') return false;
        pack_polygon(packed_, numbers_);
    } while (comma());
    return *at == ']' && at + 1 == padded_.end();
}

std::span<const char> JsonMaskParser::parse(std::string_view text) {
    packed_.clear();
    if (pack_plain_polygons(text)) return packed_;
    packed_.clear();
    try {
        json::value value = parser_.parse(text);
        const char first = first_letter(value);
        if (first == '{') pack_json_rle(value, true, numbers_, packed_);
        if (first == '{' || first == 'n') return packed_;
        if (first == '[' && pack_json_polygons(value, numbers_, packed_)) return packed_;
    } catch (const simdjson::simdjson_error&) {
        // The evaluation reports it with its record.
    }
    packed_.clear();
    pack(packed_, MaskKind::malformed);
    return packed_;
}

}  // namespace boxscore
