// A line with a delimiter and the kinds of the columns, and then the body of a CSV file.
#include "io/delimited.h"

#include "fuzz/harness.h"

using namespace boxscore;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const size_t end = text.find('\n');
    if (end == 0 || end == text.npos) return 0;
    const std::string_view kinds = text.substr(1, end - 1), body = text.substr(end + 1);
    const auto columns = read_delimited(body, text[0], kinds);
    if (!columns) return 0;

    size_t rows = 0;  // the lines that are not empty
    for (size_t at = 0; at < body.size(); ++at)
        rows += body[at] != '\n' && (at == 0 || body[at - 1] == '\n');
    for (size_t at = 0; at < kinds.size(); ++at) {
        const DelimitedColumn& column = (*columns)[at];
        require(column.numbers.size() == rows * (kinds[at] == 'n'), "each row has a number");
        require(column.codes.size() == rows * (kinds[at] == 't'), "each row has a text");
        for (const int32_t code : column.codes)
            require(body.find(column.texts[code]) != body.npos, "a text is from the file");
    }
    return 0;
}
