// Records from a file: their columns, and enough beside those to restore each record exactly.
#pragma once

#include "geometry/rle/packed.h"
#include "io/columns.h"
#include "support/interner.h"

namespace boxscore {

// The tape holds what the columns do not: a step for each member of a record, then `end`.
// A step that is a Field takes its value from that field's column, and is followed by
//   bbox, keypoints: a uint32 count, then a bit for each number that was written as an integer;
//   score, area:     a byte that says the same;
//   segmentation:    an RleLayout.
// Tapes are pickled with a COCO object, so no step may change its number or its meaning.
namespace step {
enum Step : char {
    end = 32,
    same,        // stands for a whole record, with the steps last spelt out
    raw_member,  // then the key and the value, each a uint32 length and JSON text
    raw_record,  // then such a value, for a record that is no object
    alike,       // as `same`, but then a value of its own for each raw_member
    // In front of `same` or `alike`: a uint32 length, and the record's own marks of which numbers
    // are integers, as they would follow its fields.
    retyped,
};
}  // namespace step

struct Records {
    Columns columns;
    Interner image_ids, category_ids;  // as JSON text
    Column<char> tape;

    void add_to_tape(std::string_view text) {
        pack(tape, static_cast<uint32_t>(text.size()));
        tape.append(text.data(), text.size());
    }
};

}  // namespace boxscore
