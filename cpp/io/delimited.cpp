#include "io/delimited.h"

#include <algorithm>
#include <string>

#include "io/number.h"

namespace boxscore {
namespace {

// Takes a cell and the `ending` after it off the text, which ends with a line break.
// Nothing, if something else follows the cell or a quote stands inside it.
std::optional<std::string_view> take_cell(std::string_view& text, char delimiter, char ending) {
    if (text.empty()) return {};
    const bool quoted = text.front() == '"';
    const auto stop = std::find_if(text.begin() + quoted, text.end(), [&](char letter) {
        return letter == '"' || letter == '\n' || (letter == delimiter && !quoted);
    });
    const std::string_view cell(text.begin() + quoted, stop);
    if (quoted && *stop != '"') return {};
    if (stop[quoted] != ending) return {};
    text.remove_prefix(cell.size() + 2 * quoted + 1);
    return cell;
}

}  // namespace

std::optional<std::vector<DelimitedColumn>> read_delimited(std::string_view body, char delimiter,
                                                           std::string_view kinds) {
    std::string padded;
    padded.reserve(body.size() + 1 + padding);
    padded.append(body).append(1, '\n').append(padding, '\0');
    std::vector<DelimitedColumn> columns(kinds.size());
    for (std::string_view text(padded.data(), body.size() + 1); !text.empty();) {
        if (text.front() == '\n' || kinds.empty()) {
            text.remove_prefix(1);
            continue;
        }
        for (size_t at = 0; at < kinds.size(); ++at) {
            const auto cell = take_cell(text, delimiter, at + 1 < kinds.size() ? delimiter : '\n');
            if (!cell) return {};
            DelimitedColumn& column = columns[at];
            if (kinds[at] == 'n') {
                const std::optional<double> number = to_number(*cell);
                if (!number) return {};
                column.numbers.push_back(*number);
            } else if (kinds[at] == 't') {
                column.codes.push_back(column.texts.code(*cell));
            }
        }
    }
    return columns;
}

}  // namespace boxscore
