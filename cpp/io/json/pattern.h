// A program wrote the file, so most records are the one before with other values. Once simdjson
// has read a record, its text becomes a form with blanks. A record that is the same, byte for byte,
// outside the blanks needs no parsing: its blanks go straight into the columns.
#pragma once

#include <string>
#include <vector>

#include "io/json/number_run.h"
#include "io/json/records.h"

namespace boxscore {

struct Member {
    Field field;
    const char* value;  // where it starts in the record's text
    bool as_text;       // kept on the tape, since no column can stand in for it
};

class RecordPattern {
  public:
    void forget() { blanks_.clear(); }
    // From a valid record, which is the last row of `columns`.
    void learn(std::string_view record, std::span<const Member> members, const Columns& columns);
    // If the padded text before `stop` starts with a record that fits, adds its row and returns its
    // end. Otherwise returns null and adds no row.
    const char* read(const char* text, const char* stop, Records& records);

  private:
    enum class Kind : uint8_t { integer, number, value, rle_text, end };
    struct Blank {
        Kind kind;
        uint32_t slot;                   // in numbers_ or texts_
        uint32_t lead_start, lead_size;  // of the fixed text in front of it
        uint64_t lead_mask;              // of that text's first 8 bytes
        NumberRun run = {};
        uint64_t integers_in_form = 0, integers = 0;  // a bit for each of the run's numbers
    };
    // A member that is kept as text, and where the form has its value.
    struct Kept {
        Field field;
        size_t start, size;
    };
    enum Slot : uint32_t { id, score, area, height, width, box, pose = box + 4 };
    enum TextSlot : uint32_t { image, cls, packed, kept };

    void add_blank(Kind kind, uint32_t slot, const char* begin, const char* end);
    const char* add_numbers(Kind kind, const char* text, uint32_t slot, size_t count);
    void add_mask(const char* text, const char* stop, MaskKind kind);
    const char* fill_blanks(const char* text, const char* stop);
    void add_row(Records& records);
    void add_integer_marks(Records& records);
    void add_kept_values(Records& records);

    std::vector<Blank> blanks_;
    std::string form_;
    const char *learning_ = nullptr, *learnt_up_to_ = nullptr;
    unsigned fields_ = 0;  // a bit for each Field that has blanks
    uint16_t flags_ = 0;
    bool rle_ = false;
    bool retyped_ = false;  // the record has an integer where the form has none, or the reverse
    std::vector<double> numbers_;
    std::vector<std::string_view> texts_;
    std::vector<Kept> kept_;
    Column<char> counts_;  // of the run-length mask, unescaped
    std::string marks_;
};

}  // namespace boxscore
