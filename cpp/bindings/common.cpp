#include "bindings/common.h"

namespace boxscore {

py::dict to_python(Columns&& columns, size_t images, size_t classes) {
    const auto codes = [](Column<int32_t>& column, size_t absent) {
        for (int32_t& code : column) code = code < 0 ? static_cast<int32_t>(absent) : code;
        return to_numpy(std::move(column));
    };
    py::dict out;
    out["flags"] = to_numpy(std::move(columns.flags));
    out["images"] = codes(columns.images, images);
    out["categories"] = codes(columns.classes, classes);
    out["boxes"] = to_numpy(std::move(columns.boxes));
    out["scores"] = to_numpy(std::move(columns.scores));
    out["areas"] = to_numpy(std::move(columns.areas));
    out["sizes"] = to_numpy(std::move(columns.sizes));
    out["ids"] = to_numpy(std::move(columns.ids));
    out["masks"] = to_numpy(std::move(columns.masks));
    out["coordinates"] = to_numpy(std::move(columns.coordinates));
    return out;
}

py::dict to_python(const Findings& findings) {
    py::dict out;
    for (const auto& [fault, tally] : findings.tallies) {
        out[py::str(fault)] = py::make_tuple(tally.count, tally.first);
    }
    return out;
}

}  // namespace boxscore
