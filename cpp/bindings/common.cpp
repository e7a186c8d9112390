#include "bindings/common.h"

namespace boxscore {

py::dict to_python(Columns&& columns, size_t images, size_t categories) {
    const auto codes = [](Column<int32_t>& column, size_t absent) {
        for (int32_t& code : column) code = code < 0 ? static_cast<int32_t>(absent) : code;
        return to_numpy(std::move(column));
    };
    py::dict out;
    out["flags"] = to_numpy(std::move(columns.flags));
    out["images"] = codes(columns.images, images);
    out["categories"] = codes(columns.categories, categories);
    out["boxes"] = to_numpy(std::move(columns.boxes));
    out["scores"] = to_numpy(std::move(columns.scores));
    out["areas"] = to_numpy(std::move(columns.areas));
    out["sizes"] = to_numpy(std::move(columns.sizes));
    out["ids"] = to_numpy(std::move(columns.ids));
    out["shapes"] = to_numpy(std::move(columns.shapes));
    out["poses"] = to_numpy(std::move(columns.poses));
    return out;
}

py::dict to_python(const Findings& findings) {
    py::dict out;
    for (size_t fault = 0; fault < fault_names.size(); ++fault) {
        const auto [count, first] = findings.tallies[fault];
        if (count) out[fault_names[fault]] = py::make_tuple(count, first);
    }
    return out;
}

}  // namespace boxscore
