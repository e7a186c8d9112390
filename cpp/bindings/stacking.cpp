// One array or tensor an image, to arrays of boxscore's own.
#include "bindings/blocks.h"
#include "bindings/objects.h"

namespace boxscore {
namespace {

// The rows as one array, and each block's count of them. None unless all rows are of one kind and
// shape; an empty block may be of any.
py::object stack(std::span<const Block> blocks) {
    const Block* model = nullptr;
    py::list counts;
    int64_t rows = 0;
    for (const Block& block : blocks) {
        if (block.is_hopeless()) return py::none();
        counts.append(block.shape[0]);
        if (!block.shape[0]) continue;
        if (!model) model = &block;
        if (block.real != model->real ||
            !std::ranges::equal(block.shape.subspan(1), model->shape.subspan(1))) {
            return py::none();
        }
        prefetch(block.data);
        rows += block.shape[0];
    }
    if (!model) return py::none();
    std::vector<int64_t> shape(model->shape.begin(), model->shape.end());
    shape[0] = rows;
    return py::make_tuple(join(blocks, model->real, shape), counts);
}

// stack() of what the dicts hold under `key`; None if any lacks it or is no dict.
py::object stack_arrays(const py::object& dicts, const py::str& key, py::handle tensor_type,
                        py::handle to_dlpack) {
    const BlockReader reader{tensor_type, to_dlpack};
    std::vector<Block> blocks;
    for_each_item(dicts, [&](const py::object& dict) {
        if (!blocks.empty() && blocks.back().is_hopeless()) return;
        const bool plain = PyDict_CheckExact(dict.ptr());
        blocks.push_back(reader.read(plain ? PyDict_GetItem(dict.ptr(), key.ptr()) : nullptr));
    });
    return stack(blocks);
}

// Null unless the numbers are finite, and small enough for their products to be.
py::object copy_moderate(const Block& block) {
    const py::array copy = join({&block, 1}, block.real, block.shape);
    if (!block.real) return copy;
    size_t moderate = 0;
    for (const double value : std::span(static_cast<const double*>(copy.data()), block.size()))
        moderate += std::abs(value) < 1e100;
    return moderate == block.size() ? py::object(copy) : py::object();
}

// Dicts with copies of what these hold under `keys`; their form, as bytes; and their rows in all.
// None unless they all have one form, the first two keys, integers under the first, and moderate
// numbers in arrays of one length.
py::object copy_arrays(const py::object& dicts, const py::tuple& keys, py::handle tensor_type,
                       py::handle to_dlpack) {
    const BlockReader reader{tensor_type, to_dlpack};
    py::list copies;
    std::vector<int64_t> first_form, form;
    int64_t total = 0;
    for (const py::handle dict : dicts) {
        if (!PyDict_CheckExact(dict.ptr())) return py::none();
        py::dict copy;
        int64_t rows = 0;
        form.clear();
        for (size_t at = 0; at < keys.size(); ++at) {
            PyObject* const key = PyTuple_GET_ITEM(keys.ptr(), at);
            PyObject* const value = PyDict_GetItem(dict.ptr(), key);
            if (!value && at >= 2) continue;
            const Block block = reader.read(value);
            if (!block.data || block.shape.empty() ||
                (at == 0 ? block.real : block.shape[0] != rows))
                return py::none();
            rows = block.shape[0];
            if (rows && !block.size()) return py::none();  // only some rows may be without a pose
            form.insert(form.end(), {-1, int64_t(at), block.real, rows > 0});
            form.insert(form.end(), block.shape.begin() + 1, block.shape.end());
            const py::object numbers = copy_moderate(block);
            if (!numbers) return py::none();
            copy[key] = numbers;
        }
        if (copies.empty()) first_form = form;
        if (form != first_form) return py::none();
        copies.append(copy);
        total += rows;
    }
    if (copies.empty()) return py::none();
    const py::bytes bytes(reinterpret_cast<const char*>(form.data()), form.size() * sizeof form[0]);
    return py::make_tuple(copies, bytes, total);
}

// Sets a flag in each row unless its value is the given one, which may be NaN.
void mark(py::array_t<uint16_t, py::array::c_style> flags, uint16_t flag,
          const Array<double>& values, double unless) {
    uint16_t* out = flags.mutable_data();
    for (const double value : span_of(values)) {
        *out++ |= flag * (std::isnan(unless) ? !std::isnan(value) : value != unless);
    }
}

// Corners in float32 to a corner and a size, in place, rounded as float32 arithmetic rounds them.
void to_float32_sizes(py::array_t<double, py::array::c_style> boxes) {
    double* const end = boxes.mutable_data() + boxes.size();
    for (double* box = boxes.mutable_data(); box < end; box += 4) {
        box[2] = float(box[2]) - float(box[0]);
        box[3] = float(box[3]) - float(box[1]);
    }
}

}  // namespace

void register_stacking(py::module_& module) {
    module.def("stack_arrays", &stack_arrays, "dicts"_a, "key"_a, "tensor_type"_a, "to_dlpack"_a);
    module.def("copy_arrays", &copy_arrays, "dicts"_a, "keys"_a, "tensor_type"_a, "to_dlpack"_a);
    module.def("mark", &mark, "flags"_a.noconvert(), "flag"_a, "values"_a, "unless"_a);
    module.def("to_float32_sizes", &to_float32_sizes, "boxes"_a.noconvert());
}

}  // namespace boxscore
