// A file gives the same columns wherever it is cut into blocks, and as a stream.
#include "fuzz/harness.h"
#include "io/json/file.h"

using namespace boxscore;

namespace {

void describe(const Records& records, std::string& out) {
    const Columns& columns = records.columns;
    const auto add = [&](const auto&... each) {
        (out.append(reinterpret_cast<const char*>(each.begin()),
                    reinterpret_cast<const char*>(each.end())),
         ...);
    };
    add(columns.flags, columns.images, columns.classes, columns.boxes, columns.scores,
        columns.areas, columns.ids, columns.sizes, columns.coordinates.values,
        columns.coordinates.starts, columns.masks.values, columns.masks.starts);
    for (const Interner* ids : {&records.image_ids, &records.category_ids}) {
        for (size_t code = 0; code < ids->size(); ++code) out += (*ids)[code];
    }

    const Ragged<char> masks = columns.masks.view();
    MaskReader reader;
    Mask mask;
    for (size_t row = 0; row < masks.begin.size(); ++row) {
        if (!reader.read(masks[row], {40, 30}, mask)) check_mask(mask);
    }
}

std::optional<std::string> read(const Source& source, bool lines, size_t block_size) {
    try {
        const JsonFile file = read_json_file(source, lines, {}, block_size);
        std::string out;
        if (const auto* records = std::get_if<Records>(&file)) {
            describe(*records, out);
            return out;
        }
        for (const Section& section : std::get<std::vector<Section>>(file)) {
            if (const auto* records = std::get_if<Records>(&section.value)) describe(*records, out);
        }
        return out;
    } catch (const InputError&) {
        return {};
    }
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const Stream stream = [rest = text](std::string& out) mutable {
        const std::string_view piece = rest.substr(0, 50);
        out += piece;
        rest.remove_prefix(piece.size());
        return !piece.empty();
    };
    for (const bool lines : {false, true}) {
        const auto whole = read(text, lines, 1 << 14), in_pieces = read(text, lines, 1 + size % 97);
        // A fault inside a value that is only skipped may be noticed by one cut and not by another.
        require(!whole || !in_pieces || whole == in_pieces, "the block size does not matter");
        require(read(stream, lines, 1 + size % 97) == in_pieces, "a stream reads as a file does");
    }
    return 0;
}
