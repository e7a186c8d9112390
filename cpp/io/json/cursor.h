// Finds where JSON values end, exactly, without judging what is in them.
#pragma once

#include <string>

#include "io/source.h"
#include "support/table.h"

namespace boxscore {

inline bool is_line_break(int letter) { return letter == '\n' || letter == '\r'; }

// Follows one string, list or object, through as many pieces of text as it takes.
class ValueScanner {
  public:
    // Just past the value's end, or null if that is not in this piece of padded text.
    const char* find_end(const char* at, const char* stop);

  private:
    size_t depth_ = 0;
    bool in_string_ = false, escaped_ = false;
};

class JsonCursor {
  public:
    explicit JsonCursor(Reader& reader) : reader_(reader) {}

    size_t position = 0;

    // The next byte that is not white space, or -1 at the end. Stops in front of it.
    int peek();
    // Steps over `letter` if it comes next.
    bool accept(char letter);
    // Steps over white space, and tells whether it had a line break.
    bool accept_line_break();
    void expect(char letter);
    // Steps over one value of at most `limit` bytes.
    void skip_value(size_t limit);
    std::string take_value(size_t limit);
    [[noreturn]] void fail(const std::string& expected);

  private:
    int byte() {
        if (position - window_start_ >= window_.size() && !move_window()) return -1;
        return static_cast<unsigned char>(window_[position - window_start_]);
    }
    bool move_window();

    Reader& reader_;
    Column<char> window_;
    size_t window_start_ = 0;
};

}  // namespace boxscore
