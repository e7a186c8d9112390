// The columns of a tidy CSV file. Python's csv module reads the others; see formats/delimited.py.
#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "support/interner.h"

namespace boxscore {

// Numbers, or else each row's place among the distinct texts.
struct DelimitedColumn {
    Column<double> numbers;
    Column<int32_t> codes;
    Interner texts;
};

// `kinds` has a letter per column: 'n' for numbers, 't' for texts, and any other to skip it.
// Nothing, unless every row is full and every number is plain.
std::optional<std::vector<DelimitedColumn>> read_delimited(std::string_view body, char delimiter,
                                                           std::string_view kinds);

}  // namespace boxscore
