// Arrays to columns, and what numpy is slow at.
#include <atomic>

#include "bindings/objects.h"
#include "support/groups.h"
#include "support/interner.h"

namespace boxscore {
namespace {

// The boxes, scores and ids of a matrix with one row a detection, in one pass over it. The ids are
// None unless all are whole numbers.
py::tuple split_rows(const Array<double>& matrix, size_t box_at, size_t score_at,
                     const std::vector<size_t>& ids_at, size_t threads) {
    const size_t rows = matrix.shape(0), width = matrix.shape(1);
    const double* const numbers = matrix.data();
    Column<double> boxes(4 * rows), scores(rows);
    Column<int64_t> ids(ids_at.size() * rows);
    std::atomic<bool> whole = true;
    const auto split = [&](size_t begin, size_t end) {
        prefault(&boxes[4 * begin], 4 * (end - begin) * sizeof(double));
        prefault(&scores[begin], (end - begin) * sizeof(double));
        for (size_t row = begin; row < end; ++row) {
            std::copy_n(numbers + row * width + box_at, 4, &boxes[4 * row]);
            scores[row] = numbers[row * width + score_at];
        }
        for (size_t column = 0; column < ids_at.size(); ++column) {
            prefault(&ids[column * rows + begin], (end - begin) * sizeof(int64_t));
            for (size_t row = begin; row < end; ++row) {
                const double id = numbers[row * width + ids_at[column]];
                const int64_t integer = std::abs(id) < 0x1p63 ? static_cast<int64_t>(id) : 0;
                if (static_cast<double>(integer) != id) whole = false;
                ids[column * rows + row] = integer;
            }
        }
    };
    without_gil(threads, [&](const Workers& workers) {
        constexpr size_t batch = 8192;
        parallel_for(workers, (rows + batch - 1) / batch, [&](size_t task, size_t) {
            split(task * batch, std::min(rows, (task + 1) * batch));
        });
    });
    return py::make_tuple(to_numpy(std::move(boxes)), to_numpy(std::move(scores)),
                          whole ? py::object(to_numpy(std::move(ids))) : py::none());
}

py::tuple code_integers(const Array<int64_t>& ids) {
    const std::span<const int64_t> all = span_of(ids);
    Column<int32_t> codes(all.size());
    py::list values;
    const auto add = [&](int64_t id) {
        values.append(id);
        return static_cast<int32_t>(values.size() - 1);
    };
    Interner seen;
    std::vector<int32_t> large;  // by place in `seen`
    // Class ids are mostly small, and image ids come in runs.
    std::array<int32_t, 2048> small;
    small.fill(-1);
    for (size_t at = 0; at < all.size(); ++at) {
        const int64_t id = all[at];
        const bool is_small = static_cast<uint64_t>(id) < small.size();
        if (is_small && small[id] >= 0) {
            codes[at] = small[id];
        } else if (at > 0 && id == all[at - 1]) {
            codes[at] = codes[at - 1];
        } else if (is_small) {
            codes[at] = small[id] = add(id);
        } else {
            const size_t known = seen.code({reinterpret_cast<const char*>(&id), sizeof id});
            if (known == large.size()) large.push_back(add(id));
            codes[at] = large[known];
        }
    }
    return py::make_tuple(to_numpy(std::move(codes)), values);
}

// The rows in order of their codes, and where those of each code start.
py::tuple group_rows(const Array<int32_t>& codes, size_t count, size_t threads) {
    const std::span<const int32_t> all = span_of(codes);
    auto [rows, starts] = without_gil(threads, [&](const Workers& workers) {
        return Groups(workers, all.size(), count, [all](size_t row) { return all[row]; }).release();
    });
    return py::make_tuple(to_numpy(std::move(rows)), to_numpy(std::move(starts)));
}

// The values over -1 in these columns of a matrix of any strides, row by row.
py::array defined_values(const py::array_t<double, converting>& source,
                         const Array<int64_t>& columns, size_t threads) {
    const auto values = source.unchecked<2>();
    const std::span<const int64_t> chosen = span_of(columns);
    const size_t rows = values.shape(0);
    Column<double> defined(rows * chosen.size());
    const Workers workers = Workers{threads}.for_work(defined.size(), 50'000);
    in_parts(workers, rows, [&](size_t, size_t first, size_t end) {
        double* out = defined.data() + first * chosen.size();
        prefault(out, (end - first) * chosen.size() * sizeof(double));
        for (size_t row = first; row < end; ++row) {
            for (const int64_t column : chosen) *out++ = values(row, column);
        }
    });
    const auto is_undefined = [](double value) { return !(value > -1); };
    defined.resize(std::remove_if(defined.begin(), defined.end(), is_undefined) - defined.begin());
    return to_numpy(std::move(defined));
}

// np.array(values, object).take(positions), which numpy is several times slower at.
py::array take_objects(const py::tuple& values, const Array<int32_t>& positions) {
    py::array_t<py::object> taken(positions.size());  // of null pointers
    auto** out = reinterpret_cast<PyObject**>(taken.mutable_data());
    for (const int32_t position : span_of(positions)) {
        if (size_t(position) >= values.size()) throw py::index_error();
        *out++ = Py_NewRef(PyTuple_GET_ITEM(values.ptr(), position));
    }
    return taken;
}

}  // namespace

void register_arrays(py::module_& module) {
    module.def("split_rows", &split_rows, "matrix"_a, "box_at"_a, "score_at"_a, "ids_at"_a,
               "threads"_a);
    module.def("take_objects", &take_objects, "values"_a, "positions"_a);
    module.def("defined_values", &defined_values, "values"_a, "columns"_a, "threads"_a);
    module.def("group_rows", &group_rows, "codes"_a, "count"_a, "threads"_a);
    module.def("code_integers", &code_integers, "ids"_a);
}

}  // namespace boxscore
