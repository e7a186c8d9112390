#include "bindings/common.h"

namespace boxscore {
void register_files(py::module_&);
void register_restoring(py::module_&);
void register_ledger(py::module_&);
void register_fingerprints(py::module_&);
void register_objects(py::module_&);
void register_places(py::module_&);
void register_arrays(py::module_&);
void register_stacking(py::module_&);
void register_held(py::module_&);
void register_matching(py::module_&);
void register_accumulation(py::module_&);
void register_cells(py::module_&);
void register_masks(py::module_&);
void register_sample(py::module_&);
void register_delimited(py::module_&);
}  // namespace boxscore

PYBIND11_MODULE(_core, module) {
    module.doc() = "The C++ core of boxscore. Private: its interface changes freely.";
    // Or pybind11 would look numpy up, with imports of its own, inside the first call.
    pybind11::dtype::of<double>();
    boxscore::register_files(module);
    boxscore::register_restoring(module);
    boxscore::register_ledger(module);
    boxscore::register_fingerprints(module);
    boxscore::register_objects(module);
    boxscore::register_places(module);
    boxscore::register_arrays(module);
    boxscore::register_stacking(module);
    boxscore::register_held(module);
    boxscore::register_matching(module);
    boxscore::register_accumulation(module);
    boxscore::register_cells(module);
    boxscore::register_masks(module);
    boxscore::register_sample(module);
    boxscore::register_delimited(module);
}
