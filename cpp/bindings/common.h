// What all the bindings share: arrays in and out, and running without the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>
#include <vector>

#include "io/columns.h"
#include "support/findings.h"
#include "support/parallel.h"

namespace boxscore {

namespace py = pybind11;
using namespace pybind11::literals;

// Converts on the way in, but only if the type, the order or the alignment differs.
inline constexpr int aligned = py::detail::npy_api::NPY_ARRAY_ALIGNED_;
inline constexpr int converting = py::array::forcecast | aligned;
template <class T>
using Array = py::array_t<T, py::array::c_style | converting>;

// An attribute or key, made once and never freed: "flags"_name. With plain text, making and hashing
// each name again would cost a small batch more than matching it.
template <size_t size>
struct Name {
    char text[size];
    constexpr Name(const char (&literal)[size]) { std::copy_n(literal, size, text); }
};

template <Name name>
py::handle operator""_name() {
    static const py::handle interned = PyUnicode_InternFromString(name.text);
    return interned;
}

template <class T>
std::span<const T> span_of(const Array<T>& array) {
    return {array.data(), static_cast<size_t>(array.size())};
}

inline BoxFormat to_box_format(std::string_view name) {
    return name == "xyxy" ? BoxFormat::xyxy : name == "xywh" ? BoxFormat::xywh : BoxFormat::cxcywh;
}

// Keeps alive the arrays that it hands out views of.
class Views {
  public:
    template <class T>
    void bind(std::span<const T>& view, const py::object& source) {
        Array<T> array(source);
        view = span_of(array);
        held_.push_back(std::move(array));
    }
    template <class T>
    void bind(Ragged<T>& view, const py::object& source) {
        if constexpr (std::is_same_v<T, char>) {
            std::span<const uint8_t> bytes;
            bind(bytes, source.attr("values"_name));
            view.values = {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
        } else {
            bind(view.values, source.attr("values"_name));
        }
        bind(view.begin, source.attr("begin"_name));
        bind(view.end, source.attr("end"_name));
    }
    void bind(Positions& view, const py::object& source) {
        bind(view.codes, source.attr("codes"_name));
        bind(view.lookup, source.attr("lookup"_name));
    }
    void bind(Table& view, const py::object& source) {
        bind(view.flags, source.attr("flags"_name));
        bind(view.boxes, source.attr("boxes"_name));
        bind(view.scores, source.attr("scores"_name));
        bind(view.areas, source.attr("areas"_name));
        bind(view.masks, source.attr("masks"_name));
        bind(view.coordinates, source.attr("coordinates"_name));
        view.box_format = to_box_format(source.attr("box_format"_name).cast<std::string>());
    }

  private:
    std::vector<py::object> held_;
};

// Hands a column's memory to a flat numpy array. Bytes become uint8.
template <class T>
py::array to_numpy(Column<T>&& column) {
    using Element = std::conditional_t<std::is_same_v<T, char>, uint8_t, T>;
    if (column.empty()) return py::array_t<Element>(0);
    auto owned = std::make_unique<Column<T>>(std::move(column));
    const py::capsule owner(owned.get(), [](void* held) { delete static_cast<Column<T>*>(held); });
    const Column<T>& kept = *owned.release();
    return py::array_t<Element>(kept.size(), reinterpret_cast<const Element*>(kept.data()), owner);
}

// (values, offsets)
template <class T>
py::tuple to_numpy(RaggedColumn<T>&& column) {
    return py::make_tuple(to_numpy(std::move(column.values)), to_numpy(std::move(column.starts)));
}

// {column name: array}. An absent id gets the code `images` or `classes`, and each column of codes
// comes with whether it has one.
py::dict to_python(Columns&& columns, size_t images, size_t classes);

// {fault name: (count, first row)}
py::dict to_python(const Findings& findings);

inline py::object steal(PyObject* result) {
    if (!result) throw py::error_already_set();
    return py::reinterpret_steal<py::object>(result);
}

// While it lives, this thread does not hold the GIL, and check_interrupt() sees Ctrl-C.
class ReleasedGil {
  public:
    ReleasedGil();
    ~ReleasedGil();

    // Holds the GIL for one call of Python's C interface, which gives false if it has raised.
    static void call_python(const std::function<bool()>& call);

  private:
    InterruptScope signals_;
};

// Calls work(workers) with the GIL released. Ctrl-C stops it with KeyboardInterrupt.
template <class Work>
auto without_gil(size_t threads, Work work) {
    const ReleasedGil released;
    return work(Workers{std::max<size_t>(threads, 1)});
}

}  // namespace boxscore
