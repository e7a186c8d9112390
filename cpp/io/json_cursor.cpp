#include "io/json_cursor.h"

#include "io/number.h"

namespace boxscore {

bool JsonCursor::move_window() {
    window_.clear();
    reader_.read(window_start_ = position, 32 << 10, window_);
    return !window_.empty();
}

int JsonCursor::peek() {
    while (is_space(static_cast<char>(byte()))) ++position;
    return byte();
}

bool JsonCursor::accept(char letter) {
    const bool found = peek() == letter;
    position += found;
    return found;
}

void JsonCursor::expect(char letter) {
    if (!accept(letter)) fail(std::string("'") + letter + "'");
}

void JsonCursor::skip_value(size_t limit) {
    const auto ends_scalar = [](int letter) {
        return letter < 0 || letter == ',' || letter == ']' || letter == '}' || letter == ':' ||
               is_space(static_cast<char>(letter));
    };
    if (ends_scalar(peek())) fail("a value");
    const size_t start = position;
    size_t depth = 0;
    bool in_string = false;
    do {
        const int letter = byte();
        if (letter < 0) fail("more");
        if (++position - start > limit) {
            throw InputError("the value at byte " + std::to_string(start) +
                             " is over the limit of " + std::to_string(limit >> 20) + " MiB");
        }
        if (in_string) {
            position += letter == '\\';
            in_string = letter != '"';
        } else if (letter == '"') {
            in_string = true;
        } else if ((letter | 0x20) == '{') {
            ++depth;
        } else if ((letter | 0x20) == '}' && --depth == 0) {
            return;
        }
    } while (depth > 0 || in_string || !ends_scalar(byte()));
}

std::string JsonCursor::take_value(size_t limit) {
    peek();
    const size_t start = position;
    skip_value(limit);
    Column<char> text;
    reader_.read(start, position - start, text);
    return std::string(as_text(text));
}

void JsonCursor::fail(const std::string& expected) {
    if (byte() < 0)
        throw InputError("broken JSON: the file ends too soon. Was it written in full?");
    throw InputError("broken JSON: expected " + expected + " at byte " + std::to_string(position));
}

}  // namespace boxscore
