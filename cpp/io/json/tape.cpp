#include "io/json/tape.h"

#include "io/json/value.h"
#include "io/source.h"

namespace boxscore {
namespace {

// Of a number, or of lists of them. False if the padded text holds anything else.
bool append_numbers(std::string_view text, Column<double>& numbers) {
    const char* const end = text.data() + text.size();
    for (const char* at = text.data();;) {
        while (*at == ',' || is_space(*at) || *at == '[' || *at == ']' || *at == '"') ++at;
        if (at >= end) return true;
        const Number number = scan_number(at);
        if (!number.end) return false;
        numbers.push_back(number.value);
        at = number.end;
    }
}

}  // namespace

RaggedColumn<double> read_member_numbers(std::span<const char> tape, std::string_view key) {
    const std::string quoted = '"' + std::string(key) + '"';
    RaggedColumn<double> found;
    Column<char> padded;
    size_t row = 0;
    const auto as_text = [&](std::string_view name, std::string_view text) {
        if (name != quoted) return;
        padded.clear();
        padded.append(text.data(), text.size());
        add_padding(padded);
        if (!append_numbers({padded.data(), text.size()}, found.open(row))) found.open(row);
    };
    for (TapeReader reader(tape); !reader.at_end(); ++row) {
        reader.read([](Field, std::string_view) {}, as_text);
    }
    found.close(row);
    return found;
}

}  // namespace boxscore
