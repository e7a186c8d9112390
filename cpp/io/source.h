// Bytes to read, in a file, in memory or from a stream.
#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <variant>

#include "support/column.h"

namespace boxscore {

// Appends the next bytes of something that can only be read in order. False at its end.
using Stream = std::function<bool(std::string&)>;

// A path, the bytes themselves, a stream, or an open file's descriptor, which stays the caller's.
using Source = std::variant<std::filesystem::path, std::string_view, Stream, int>;

// Opens a file once, so all that it reads is from the same one. Threads may share it, unless it
// reads a stream.
class Reader {
  public:
    explicit Reader(const Source& source);
    Reader(const Reader&) = delete;
    ~Reader();

    // Zero for a stream that has not been read yet.
    size_t size() const;
    // Appends up to `count` bytes from `offset`, and leaves zeroed padding past the new end.
    void read(size_t offset, size_t count, Column<char>& bytes);
    // Promises that nothing before `offset` will be read again, so a stream need not keep it.
    void forget_before(size_t offset);

  private:
    int file_ = -1;
    bool owns_file_ = false;
    std::string_view memory_;
    Stream stream_;
    std::string kept_;  // of the stream, from `forgotten_` on
    size_t forgotten_ = 0;
};

inline std::string_view as_text(const Column<char>& bytes) { return {bytes.data(), bytes.size()}; }

// Leaves zeroed padding past the end, as the parsers need.
void add_padding(Column<char>& bytes);

}  // namespace boxscore
