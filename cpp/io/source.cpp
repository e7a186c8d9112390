#include "io/source.h"

#include <cerrno>
#include <system_error>

#include "io/number.h"
#include "support/table.h"

namespace boxscore {

Reader::Reader(const Source& source) {
    if (const auto* path = std::get_if<std::filesystem::path>(&source)) {
        file_.pubsetbuf(nullptr, 0);
        if (!file_.open(*path, std::ios::in | std::ios::binary)) {
            throw InputError("cannot be opened: " + std::generic_category().message(errno));
        }
    } else {
        memory_ = std::get<std::string_view>(source);
    }
}

size_t Reader::size() {
    if (!file_.is_open()) return memory_.size();
    return position_ = static_cast<size_t>(file_.pubseekoff(0, std::ios::end));
}

void Reader::read(size_t offset, size_t count, Column<char>& bytes) {
    const size_t before = bytes.size();
    char* const out = bytes.extend(count + padding);
    if (file_.is_open()) {
        if (offset != position_) file_.pubseekpos(static_cast<std::streamoff>(offset));
        try {
            count = static_cast<size_t>(file_.sgetn(out, static_cast<std::streamsize>(count)));
        } catch (const std::ios::failure& error) {
            throw InputError("cannot be read: " + error.code().message());
        }
        position_ = offset + count;
    } else {
        count = memory_.copy(out, count, std::min(offset, memory_.size()));
    }
    bytes.resize(before + count);
    add_padding(bytes);
}

void add_padding(Column<char>& bytes) {
    const size_t size = bytes.size();
    bytes.pad(size + padding);
    bytes.resize(size);
}

}  // namespace boxscore
