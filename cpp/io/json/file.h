// Reads a COCO file in blocks, in parallel, whatever its size.
#pragma once

#include <string>
#include <variant>

#include "io/json/record_parser.h"
#include "io/source.h"
#include "support/parallel.h"

namespace boxscore {

inline constexpr size_t max_record_size = size_t{1} << 30;

// A member of the top-level object. The lists "images" and "annotations" become Records, and any
// other value stays JSON text.
struct Section {
    std::string key;  // JSON text
    std::variant<Records, std::string> value;
};

// A top-level list, as in a result file, or the members of a top-level object.
using JsonFile = std::variant<Records, std::vector<Section>>;

// With `lines`, the file is JSON Lines, and reads as a list. A stream is read on the calling
// thread. Throws InputError, with a message that does not name the file. The result does not depend
// on `block_size`, which only tests need to give.
JsonFile read_json_file(const Source& source, bool lines, const Workers& workers,
                        size_t block_size = 0);

}  // namespace boxscore
