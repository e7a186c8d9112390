// One array, tensor or list of rows per image, to arrays of boxscore's own.
#include "bindings/stacking.h"

namespace boxscore {
namespace {

Block of_array(const py::array& array) {
    static_assert(sizeof(py::ssize_t) == sizeof(int64_t));
    const py::dtype type = array.dtype();
    const bool plain = (type.kind() == 'f' || type.kind() == 'i') && type.byteorder() == '=' &&
                       (type.itemsize() == 4 || type.itemsize() == 8) &&
                       array.flags() & py::array::c_style && array.flags() & aligned;
    return {array,
            plain ? array.data() : nullptr,
            type.kind() == 'f',
            type.itemsize() == 8,
            {reinterpret_cast<const int64_t*>(array.shape()), size_t(array.ndim())}};
}

// The layout in which the DLPack standard describes a tensor.
struct PackedTensor {
    enum : uint8_t { cpu = 1, integer = 0, real = 2 };

    const char* data;
    int32_t device_type, device_id, ndim;
    uint8_t kind, bits;
    uint16_t lanes;
    const int64_t *shape, *strides;
    uint64_t byte_offset;
};

Block of_capsule(const py::object& capsule) {
    if (!PyCapsule_IsValid(capsule.ptr(), "dltensor")) return {};
    const auto& tensor =
        *static_cast<PackedTensor*>(PyCapsule_GetPointer(capsule.ptr(), "dltensor"));
    bool plain =
        tensor.data && tensor.device_type == tensor.cpu &&
        (tensor.kind == tensor.real || tensor.kind == tensor.integer) &&
        (tensor.bits == 32 || tensor.bits == 64) &&
        (reinterpret_cast<uintptr_t>(tensor.data) + tensor.byte_offset) % (tensor.bits / 8) == 0;
    for (int64_t axis = tensor.ndim - 1, step = 1; tensor.strides && axis >= 0; --axis) {
        plain &= tensor.shape[axis] < 2 || tensor.strides[axis] == step;
        step *= tensor.shape[axis];
    }
    return {capsule,
            plain ? tensor.data + tensor.byte_offset : nullptr,
            tensor.kind == tensor.real,
            tensor.bits == 64,
            {tensor.shape, size_t(tensor.ndim)}};
}

// A list of equally long, flat lists of numbers, which numpy is several times slower to read.
Block of_rows(const py::handle rows) {
    Column<double> numbers;
    py::ssize_t count = 0, width = 0;
    bool good = true;
    for_each_item(rows, [&](const py::object& row) {
        if (!(good = good && PyList_CheckExact(row.ptr()))) return;
        if (!count++) width = PyList_GET_SIZE(row.ptr());
        good = PyList_GET_SIZE(row.ptr()) == width && append_numbers(row.ptr(), numbers) &&
               py::ssize_t(numbers.size()) == count * width;
    });
    return good ? of_array(py::array_t<double>({count, width}, numbers.data())) : Block{};
}

template <class T>
py::array join(std::span<const Block> blocks, std::span<const int64_t> shape) {
    py::array_t<T> joined(shape);
    T* out = joined.mutable_data();
    for (const Block& block : blocks) out = block.copy_to(out);
    return joined;
}

// The values' rows as one array of float64 or int64, and each value's count of them. None unless
// all rows are of one kind and shape; an empty value may be of any.
py::object stack_arrays(const py::list& values, const py::tuple& torch) {
    std::vector<Block> blocks;
    py::list counts;
    int64_t rows = 0;
    for (const py::handle value : values) {
        Block block = read_block(value, torch);
        if (!block.is_readable()) return py::none();
        counts.append(block.shape[0]);
        if (!block.shape[0]) continue;
        const Block& model = blocks.empty() ? block : blocks[0];
        if (block.real != model.real ||
            !std::ranges::equal(block.shape.subspan(1), model.shape.subspan(1))) {
            return py::none();
        }
        prefetch(block.data);
        rows += block.shape[0];
        blocks.push_back(std::move(block));
    }
    if (blocks.empty()) return py::none();
    std::vector<int64_t> shape(blocks[0].shape.begin(), blocks[0].shape.end());
    shape[0] = rows;
    return py::make_tuple(
        blocks[0].real ? join<double>(blocks, shape) : join<int64_t>(blocks, shape), counts);
}

}  // namespace

Block read_block(py::handle value, const py::tuple& torch) {
    if (py::isinstance<py::array>(value)) return of_array(py::reinterpret_borrow<py::array>(value));
    if (PyList_CheckExact(value.ptr())) return of_rows(value);
    if (py::type::handle_of(value).ptr() != PyTuple_GET_ITEM(torch.ptr(), 0)) return {};
    PyObject* capsule = PyObject_CallOneArg(PyTuple_GET_ITEM(torch.ptr(), 1), value.ptr());
    if (capsule) return of_capsule(steal(capsule));
    forgive();
    return {};
}

void register_stacking(py::module_& module) { module.def("stack_arrays", &stack_arrays); }

}  // namespace boxscore
