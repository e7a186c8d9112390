#include "io/json/masks.h"

namespace boxscore {
namespace {

bool is_json(std::span<const char> packed) {
    return !packed.empty() && packed[0] == static_cast<char>(MaskKind::json);
}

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

struct MaskParser {
    PieceParser parser;
    Column<double> numbers;
    RaggedColumn<char> parsed;

    void add(size_t row, std::span<const char> source) {
        Column<char>& packed = parsed.open(row);
        if (!is_json(source)) return pack_all(packed, source);
        try {
            json::value value = parser.parse({source.data() + 1, source.size() - 1});
            const char first = first_letter(value);
            if (first == 'n') return;
            if (first == '{') return void(pack_json_rle(value, true, numbers, packed));
            if (first == '[' && pack_json_polygons(value, numbers, packed)) return;
        } catch (const simdjson::simdjson_error&) {
            // Reported with its record, if an evaluation needs this mask.
        }
        pack(parsed.open(row), MaskKind::malformed);
    }
};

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

std::optional<RaggedColumn<char>> parse_masks(const Ragged<char>& masks, const Workers& workers) {
    constexpr size_t batch = 256;
    const size_t rows = masks.begin.size(), batches = (rows + batch - 1) / batch;
    size_t first = 0;
    while (first < rows && !is_json(masks[first])) ++first;
    if (first == rows) return {};

    RaggedColumn<char> out;
    std::vector<PerWorker<MaskParser>> slots(pipeline_slots(workers));
    const auto parse = [&](size_t index, size_t slot) {
        slots[slot].parsed.clear();
        for (size_t row = index * batch; row < std::min(rows, (index + 1) * batch); ++row) {
            slots[slot].add(row % batch, masks[row]);
        }
    };
    pipeline(workers, batches, parse, [&](size_t index, size_t slot, BlockCopy& copy) {
        out.append(index * batch, slots[slot].parsed, copy);
        return true;
    });
    out.close(rows);
    return out;
}

}  // namespace boxscore
