#include "io/source.h"

#include <fcntl.h>

#include <cerrno>
#include <system_error>

#include "io/number.h"
#include "support/table.h"

#ifdef _WIN32
#include <io.h>
#define NOMINMAX 1
#include <windows.h>
#else
#include <unistd.h>
#endif

namespace boxscore {
namespace {

[[noreturn]] void fail(const std::string& action, std::error_code error) {
    if (error == std::errc::not_enough_memory) throw std::bad_alloc();
    throw InputError("cannot be " + action + ": " + error.message());
}

#ifdef _WIN32
int open_file(const wchar_t* path) { return _wopen(path, _O_RDONLY | _O_BINARY | _O_NOINHERIT); }
int64_t size_of(int file) { return _filelengthi64(file); }

size_t read_some(int file, char* out, size_t count, uint64_t offset) {
    OVERLAPPED place{};
    place.Offset = DWORD(offset), place.OffsetHigh = DWORD(offset >> 32);
    DWORD got = 0;
    if (ReadFile(HANDLE(_get_osfhandle(file)), out, DWORD(count), &got, &place)) return got;
    if (GetLastError() == ERROR_HANDLE_EOF) return 0;
    fail("read", {int(GetLastError()), std::system_category()});
}
#else
int open_file(const char* path) { return open(path, O_RDONLY | O_CLOEXEC); }
int64_t size_of(int file) { return lseek(file, 0, SEEK_END); }

size_t read_some(int file, char* out, size_t count, uint64_t offset) {
    do {
        if (const ssize_t got = pread(file, out, count, off_t(offset)); got >= 0) return got;
    } while (errno == EINTR);
    fail("read", {errno, std::generic_category()});
}
#endif

}  // namespace

Reader::Reader(const Source& source) {
    if (const auto* bytes = std::get_if<std::string_view>(&source)) memory_ = *bytes;
    if (const auto* stream = std::get_if<Stream>(&source)) stream_ = *stream;
    if (const auto* descriptor = std::get_if<int>(&source)) file_ = *descriptor;
    if (const auto* path = std::get_if<std::filesystem::path>(&source)) {
        owns_file_ = (file_ = open_file(path->c_str())) >= 0;
        if (!owns_file_) fail("opened", {errno, std::generic_category()});
    }
}

Reader::~Reader() {
    if (owns_file_) close(file_);
}

size_t Reader::size() const {
    return file_ < 0 ? memory_.size() : std::max<int64_t>(size_of(file_), 0);
}

void Reader::read(size_t offset, size_t count, Column<char>& bytes) {
    if (stream_) {
        offset -= forgotten_;
        while (kept_.size() < offset + count && stream_(kept_)) continue;
        memory_ = kept_;
    }
    const size_t before = bytes.size();
    char* const out = bytes.extend(count + padding);
    size_t done = 0;
    for (size_t got = 1; got && done < count; done += got, offset += got) {
        const size_t wanted = std::min<size_t>(count - done, 1 << 30);
        got = file_ < 0 ? memory_.copy(out + done, wanted, std::min(offset, memory_.size()))
                        : read_some(file_, out + done, wanted, offset);
    }
    bytes.resize(before + done);
    add_padding(bytes);
}

void Reader::forget_before(size_t offset) {
    // Never moves more bytes than it drops.
    if (!stream_ || 2 * (offset - forgotten_) < kept_.size()) return;
    kept_.erase(0, offset - forgotten_);
    forgotten_ = offset;
}

void add_padding(Column<char>& bytes) {
    const size_t size = bytes.size();
    bytes.pad(size + padding);
    bytes.resize(size);
}

}  // namespace boxscore
