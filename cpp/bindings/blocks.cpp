#include "bindings/blocks.h"

#include "bindings/objects.h"

namespace boxscore {
namespace {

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

template <class Wide, class Narrow>
py::array copy_all(std::span<const Block> blocks, std::span<const int64_t> shape) {
    py::array_t<Wide> stacked(shape);
    Wide* out = stacked.mutable_data();
    for (const Block& block : blocks) {
        if (!block.shape[0]) continue;
        out = block.wide ? std::copy_n(static_cast<const Wide*>(block.data), block.size(), out)
                         : std::copy_n(static_cast<const Narrow*>(block.data), block.size(), out);
    }
    return stacked;
}

}  // namespace

Block BlockReader::read(PyObject* value) const {
    if (!value) return {};
    if (py::isinstance<py::array>(value)) return of_array(py::reinterpret_borrow<py::array>(value));
    if (py::type::handle_of(value).ptr() != tensor_type.ptr()) return {};
    PyObject* capsule = PyObject_CallOneArg(to_dlpack.ptr(), value);
    if (capsule) return of_capsule(steal(capsule));
    forgive();
    return {};
}

py::array join(std::span<const Block> blocks, bool real, std::span<const int64_t> shape) {
    return real ? copy_all<double, float>(blocks, shape)
                : copy_all<int64_t, int32_t>(blocks, shape);
}

}  // namespace boxscore
