// Records that have been handed out to a client, which may edit them at any depth.
#pragma once

#include "bindings/common.h"

namespace boxscore {

void register_ledger(py::module_& module);

}  // namespace boxscore
