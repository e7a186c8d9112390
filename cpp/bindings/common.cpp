#include "bindings/common.h"

#include <chrono>
#include <numeric>
#include <thread>

namespace boxscore {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

thread_local PyThreadState* released_state = nullptr;

// Once the interpreter is exiting, Python before 3.14 unwinds a daemon thread that asks for the
// GIL. Our destructors cannot run without it, so the thread sleeps instead, as in later versions.
bool take_gil_and(const std::function<bool()>& call) {
    try {
        PyEval_RestoreThread(released_state);
        return call();
    } catch (...) {
        for (;;) std::this_thread::sleep_for(1h);
    }
}

}  // namespace

ReleasedGil::ReleasedGil()
    : signals_([last = Clock::now()]() mutable {
          if (Clock::now() - last < 50ms) return;
          call_python([] { return PyErr_CheckSignals() == 0; });
          last = Clock::now();
      }) {
    released_state = PyEval_SaveThread();
}

ReleasedGil::~ReleasedGil() {
    take_gil_and([] { return true; });
}

void ReleasedGil::call_python(const std::function<bool()>& call) {
    std::optional<py::error_already_set> error;
    if (!take_gil_and(call)) error.emplace();
    released_state = PyEval_SaveThread();
    if (error) throw *error;
}

py::dict to_python(Columns&& columns, size_t images, size_t classes) {
    const auto codes = [](Column<int32_t>& column, size_t absent) {
        const bool any_absent = std::reduce(column.begin(), column.end(), 0, std::bit_or()) < 0;
        if (any_absent) std::ranges::replace(column, -1, static_cast<int32_t>(absent));
        return py::make_tuple(to_numpy(std::move(column)), any_absent);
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
