// Arrays, tensors and lists of rows, read in place.
#pragma once

#include "bindings/objects.h"

namespace boxscore {

// The contiguous numbers of an array or a tensor, read in place.
struct Block {
    py::object owner;
    const void* data = nullptr;  // null unless they are plain 32-bit or 64-bit numbers
    bool real = false, wide = false;
    std::span<const int64_t> shape = {};

    bool is_readable() const { return !shape.empty() && (data || !shape[0]); }

    size_t size() const {
        size_t product = 1;
        for (const int64_t side : shape) product *= side;
        return product;
    }

    // Returns the end of what it wrote.
    template <class T>
    T* copy_to(T* out) const {
        const auto from = [&]<class Own>(Own) {
            return std::copy_n(static_cast<const Own*>(data), size(), out);
        };
        if (real) return wide ? from(double{}) : from(float{});
        return wide ? from(int64_t{}) : from(int32_t{});
    }
};

// `torch` is the type of a tensor and its to_dlpack function, or a pair of None.
Block read_block(py::handle value, const py::tuple& torch);

}  // namespace boxscore
