// Bytes to read, in a file or in memory.
#pragma once

#include <filesystem>
#include <string_view>
#include <variant>

#include "support/column.h"

namespace boxscore {

// A path, the bytes themselves, or the descriptor of an open file, which stays the caller's.
using Source = std::variant<std::filesystem::path, std::string_view, int>;

// Opens a file once, so all that it reads is from the same one. Threads may share it.
class Reader {
  public:
    explicit Reader(const Source& source);
    Reader(const Reader&) = delete;
    ~Reader();

    size_t size() const;
    // Appends up to `count` bytes from `offset`, and leaves zeroed padding past the new end.
    void read(size_t offset, size_t count, Column<char>& bytes);

  private:
    int file_ = -1;
    bool owns_file_ = false;
    std::string_view memory_;
};

inline std::string_view as_text(const Column<char>& bytes) { return {bytes.data(), bytes.size()}; }

// Leaves zeroed padding past the end, as the parsers need.
void add_padding(Column<char>& bytes);

}  // namespace boxscore
