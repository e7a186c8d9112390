#include "io/delimited.h"

#include "bindings/common.h"

namespace boxscore {
namespace {

// For each column its numbers, or else its codes and distinct texts. None, if the file is untidy.
py::object read_columns(std::string_view body, char delimiter, std::string_view kinds) {
    auto columns = read_delimited(body, delimiter, kinds);
    if (!columns) return py::none();
    py::list found;
    for (size_t at = 0; at < kinds.size(); ++at) {
        DelimitedColumn& column = (*columns)[at];
        py::list texts;
        for (size_t code = 0; code < column.texts.size(); ++code)
            texts.append(py::str(column.texts[code]));
        if (kinds[at] == 'n') {
            found.append(to_numpy(std::move(column.numbers)));
        } else {
            found.append(py::make_tuple(to_numpy(std::move(column.codes)), texts));
        }
    }
    return found;
}

}  // namespace

void register_delimited(py::module_& module) { module.def("read_columns", &read_columns); }

}  // namespace boxscore
