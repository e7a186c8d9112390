// Numpy arrays and torch tensors, read in place.
#pragma once

#include "bindings/common.h"

namespace boxscore {

// The contiguous numbers of an array or a tensor.
struct Block {
    py::object owner;
    const void* data = nullptr;  // null unless they can be read in place
    bool real = false, wide = false;
    std::span<const int64_t> shape = {};

    bool is_hopeless() const { return shape.empty() || (shape[0] && !data); }

    size_t size() const {
        size_t product = 1;
        for (const int64_t side : shape) product *= side;
        return product;
    }
};

struct BlockReader {
    py::handle tensor_type, to_dlpack;  // None if torch has not been imported

    // With no shape for null, and for anything else that is no array or tensor.
    Block read(PyObject* value) const;
};

// The blocks' numbers end to end, as float64 if they are `real` and else as int64.
py::array join(std::span<const Block> blocks, bool real, std::span<const int64_t> shape);

}  // namespace boxscore
