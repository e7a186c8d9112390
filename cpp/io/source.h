// Bytes to read, in a file or in memory.
#pragma once

#include <filesystem>
#include <fstream>
#include <string_view>
#include <variant>

#include "support/column.h"

namespace boxscore {

using Source = std::variant<std::filesystem::path, std::string_view>;

// One thread's access to a Source.
class Reader {
  public:
    explicit Reader(const Source& source);

    size_t size();
    // Appends up to `count` bytes from `offset`, and leaves zeroed padding past the new end.
    void read(size_t offset, size_t count, Column<char>& bytes);

  private:
    std::filebuf file_;
    std::string_view memory_;
    size_t position_ = 0;
};

inline std::string_view as_text(const Column<char>& bytes) { return {bytes.data(), bytes.size()}; }

// Leaves zeroed padding past the end, as the parsers need.
void add_padding(Column<char>& bytes);

}  // namespace boxscore
