// Small helpers over simdjson's On-Demand values.
#pragma once

#include <simdjson.h>

#include "io/number.h"
#include "support/column.h"

namespace boxscore {

namespace json = simdjson::ondemand;
static_assert(padding >= simdjson::SIMDJSON_PADDING);

[[noreturn]] inline void reject_json() { throw simdjson::simdjson_error(simdjson::TAPE_ERROR); }

// Starts on padded text. Running out of memory is bad_alloc, so that no caller blames the JSON.
json::document start_parsing(json::parser& parser, std::span<const char> text);

inline char first_letter(json::value& value) { return value.raw_json_token().data()[0]; }

// The number that a token is, if it is one by the standard of Python's json module.
BOXSCORE_ALWAYS_INLINE Number json_number(std::string_view token) {
    Number number = scan_number(token.data());
    const char* const end = token.data() + token.size();
    // A token runs up to the next one, so only white space can follow a whole number.
    if (!number.json || (number.end != end && !is_space(*number.end))) number.end = nullptr;
    return number;
}

// The text of any value. A scalar is checked; a list or an object is only skipped.
std::string_view skip(json::value& value);

// A value that plainly means a number, such as 1, true or "1".
std::optional<double> meant_number(std::string_view text);

// Appends the numbers of a list, calling seen(Number) on each; its `end` is null for one that is
// only meant. False if the list holds anything else.
template <class Seen>
bool read_numbers(json::value& list, Column<double>& numbers, Seen seen) {
    bool all_numbers = true;
    for (json::value element : list.get_array()) {
        Number number = json_number(element.raw_json_token());
        if (!number.end) [[unlikely]] {
            const std::optional<double> meant = meant_number(skip(element));
            all_numbers &= meant.has_value();
            number.value = meant.value_or(0);
        }
        numbers.push_back(number.value);
        seen(number);
    }
    return all_numbers;
}

inline bool read_numbers(json::value& list, Column<double>& numbers) {
    numbers.clear();
    return first_letter(list) == '[' && read_numbers(list, numbers, [](const Number&) {});
}

// Parses short pieces of JSON one after another.
class PieceParser {
  public:
    // The value lasts until the next call.
    json::value parse(std::string_view piece);

  private:
    json::parser parser_;
    json::document document_;
    Column<char> text_;
};

}  // namespace boxscore
