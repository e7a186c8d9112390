// The columns of a tidy CSV file. Python's csv module reads the others; see formats/delimited.py.
#include <string>
#include <unordered_map>

#include "bindings/common.h"
#include "io/number.h"

namespace boxscore {
namespace {

struct Cells {
    Column<double> numbers;
    Column<int32_t> codes;
    std::vector<std::string_view> texts;
    std::unordered_map<std::string_view, int32_t> known;

    void add_text(std::string_view text) {
        const auto [place, is_new] = known.try_emplace(text, static_cast<int32_t>(texts.size()));
        if (is_new) texts.push_back(text);
        codes.push_back(place->second);
    }

    bool add_number(std::string_view text) {
        const std::optional<double> number = to_number(text);
        if (number) numbers.push_back(*number);
        return number.has_value();
    }
};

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

// `kinds` has a letter per column: 'n' gives its numbers, 't' its codes and distinct texts, and
// any other nothing of use. None, unless every row is full and every number is plain.
py::object read_columns(std::string_view body, char delimiter, std::string_view kinds) {
    std::string padded;
    padded.reserve(body.size() + 1 + padding);
    padded.append(body).append(1, '\n').append(padding, '\0');
    std::vector<Cells> columns(kinds.size());
    for (std::string_view text(padded.data(), body.size() + 1); !text.empty();) {
        if (text.front() == '\n' || kinds.empty()) {
            text.remove_prefix(1);
            continue;
        }
        for (size_t at = 0; at < kinds.size(); ++at) {
            const auto cell = take_cell(text, delimiter, at + 1 < kinds.size() ? delimiter : '\n');
            if (!cell || (kinds[at] == 'n' && !columns[at].add_number(*cell))) return py::none();
            if (kinds[at] == 't') columns[at].add_text(*cell);
        }
    }
    py::list found;
    for (size_t at = 0; at < kinds.size(); ++at) {
        Cells& cells = columns[at];
        py::list texts;
        for (const std::string_view text : cells.texts) texts.append(py::str(text));
        if (kinds[at] == 'n') {
            found.append(to_numpy(std::move(cells.numbers)));
        } else {
            found.append(py::make_tuple(to_numpy(std::move(cells.codes)), texts));
        }
    }
    return found;
}

}  // namespace

void register_delimited(py::module_& module) { module.def("read_columns", &read_columns); }

}  // namespace boxscore
