// A program wrote the file, so most records are the one before with other numbers. Once simdjson
// has read a record, its text becomes a form with blanks. A record that is the same, byte for byte,
// outside the blanks needs no parsing: its blanks go straight into the columns.
#pragma once

#include <string>
#include <vector>

#include "core/interner.h"
#include "core/shape.h"
#include "io/columns.h"

namespace boxscore {

// Where a member's value starts in a record's text; null if its column cannot stand in for it.
struct Member {
    Field field;
    const char* value;
};

class RecordPattern {
  public:
    void forget() { blanks_.clear(); }
    // From a valid record, which is the last row of `columns`.
    void learn(std::string_view record, std::span<const Member> members, const Columns& columns);
    // If the padded text before `stop` starts with a record that fits, adds its row and returns its
    // end. Otherwise returns null and adds no row.
    const char* read(const char* text, const char* stop, Columns& columns, Interner& image_ids,
                     Interner& category_ids);

  private:
    enum class Kind : uint8_t { integer, real, id, json_shape, rle_text, end };
    struct Blank {
        Kind kind;
        uint32_t slot;                   // in numbers_ or texts_
        uint32_t lead_start, lead_size;  // of the fixed text in front of it
        uint64_t lead_mask;              // of that text's first 8 bytes
    };
    enum Slot : uint32_t { id, score, area, height, width, box, pose = box + 4 };
    enum TextSlot : uint32_t { image, category, shape };

    void add_blank(Kind kind, uint32_t slot, const char* begin, const char* end);
    const char* add_numbers(const char* text, uint32_t slot, size_t count);
    void add_shape(const char* text, const char* stop, ShapeKind kind);
    const char* fill_blanks(const char* text, const char* stop);
    void add_row(Columns& columns, Interner& image_ids, Interner& category_ids);

    std::vector<Blank> blanks_;
    std::string form_;
    const char *learning_ = nullptr, *learnt_up_to_ = nullptr;
    unsigned fields_ = 0;  // a bit for each Field that has blanks
    uint16_t flags_ = 0;
    bool rle_ = false;
    std::vector<double> numbers_;
    std::array<std::string_view, 3> texts_;
};

}  // namespace boxscore
