#include "io/json/cursor.h"

#include "io/number.h"

namespace boxscore {

namespace {

// Passes over numbers, commas and white space, which is most of a COCO file, in padded text.
const char* next_mark(const char* text) {
    for (;; text += 32) {
        const uint32_t marks = bytes_outside(text, 1, '[' - 1) | ~bytes_outside(text, '"', '"');
        if (marks) return text + std::countr_zero(marks);
    }
}

}  // namespace

const char* ValueScanner::find_end(const char* at, const char* stop) {
    while (at < stop) {
        if (std::exchange(escaped_, false)) {
            ++at;
            continue;
        }
        at = next_mark(at);
        if (at >= stop) break;
        const char letter = *at++;
        if (letter == '"') {
            in_string_ = !in_string_;
        } else if (in_string_) {
            escaped_ = letter == '\\';
        } else {
            depth_ += ((letter | 0x20) == '{') - ((letter | 0x20) == '}');
        }
        if (depth_ == 0 && !in_string_) return at;
    }
    return nullptr;
}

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

bool JsonCursor::accept_line_break() {
    bool found = false;
    for (; is_space(static_cast<char>(byte())); ++position) found |= is_line_break(byte());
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
    const bool scalar = byte() != '"' && byte() != '[' && byte() != '{';
    ValueScanner scanner;
    for (bool ended = false; !ended;) {
        if (scalar) {
            ++position;
            ended = ends_scalar(byte());
        } else {
            if (byte() < 0) fail("more");
            const char* end = scanner.find_end(&window_[position - window_start_], window_.end());
            ended = end;
            position = window_start_ + ((ended ? end : window_.end()) - window_.begin());
        }
        if (position - start > limit) {
            throw InputError("the value at byte " + std::to_string(start) +
                             " is over the limit of " + std::to_string(limit >> 20) + " MiB");
        }
    }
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
