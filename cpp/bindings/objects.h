// Python objects to columns.
#pragma once

#include <optional>

#include "bindings/places.h"
#include "geometry/registry.h"

namespace boxscore {

// Swallows the error of a failed conversion, but not an interrupt.
inline void forgive() {
    if (!PyErr_ExceptionMatches(PyExc_Exception)) throw py::error_already_set();
    PyErr_Clear();
}

std::optional<double> to_unusual_number(PyObject* value);

// A value that plainly means a number, such as 1, True, "1" or a numpy scalar.
inline std::optional<double> to_number(PyObject* value) {
    if (PyFloat_CheckExact(value)) return PyFloat_AS_DOUBLE(value);
    return to_unusual_number(value);
}

// Appends the numbers of a list, tuple, array or tensor, flattened. False if it holds anything
// else.
bool append_numbers(PyObject* values, Column<double>& numbers, int depth = 0);

// Packs polygons or a run-length dict; nothing for None.
void pack_mask(PyObject* segmentation, Column<double>& scratch, Column<char>& packed);

inline void prefetch_values(PyObject* item) {
    PyObject* value;
    for (Py_ssize_t at = 0; PyDict_Check(item) && PyDict_Next(item, &at, nullptr, &value);) {
        prefetch(value);
        prefetch(reinterpret_cast<const char*>(value) + 64);
    }
}

// A list's items, each held while it is in use, since reading one can run code that edits the list.
template <class Visit>
void for_each_item(py::handle sequence, Visit visit) {
    const py::object items = steal(PySequence_Fast(sequence.ptr(), "expected a list"));
    for (Py_ssize_t at = 0; at < PySequence_Fast_GET_SIZE(items.ptr()); ++at) {
        // A long list's dicts are scattered over memory, and fetching them takes most of the time.
        if (at + 16 < PySequence_Fast_GET_SIZE(items.ptr())) {
            prefetch(PySequence_Fast_GET_ITEM(items.ptr(), at + 16));
        }
        visit(py::reinterpret_borrow<py::object>(PySequence_Fast_GET_ITEM(items.ptr(), at)));
    }
}

// Numbers distinct ids in order of first appearance.
class IdCoder {
  public:
    int32_t code(PyObject* id);
    const py::list& values() const { return codes_.ids(); }

  private:
    int32_t look_up(PyObject* id);

    struct Recent {
        long long value = 0;
        int32_t code = -1;
    };
    std::array<Recent, 128> recent_;  // most ids are integers seen a moment ago
    Places codes_;
    py::object last_;
    int32_t last_code_ = 0;
};

class RecordReader {
  public:
    // Masks and poses are read only for their own geometry, or for a record with no box.
    RecordReader(Schema schema, std::string_view iou_type)
        : schema_(schema), input_(similarity_named(iou_type).input) {}

    void read(py::handle records);

    Columns columns;
    IdCoder images, classes;

  private:
    void read_record(PyObject* record);
    Field identify(PyObject* key, size_t position);
    void read_box(PyObject* value);

    struct KnownKey {
        py::object key;
        Field field = Field::other;
    };
    std::array<KnownKey, 16> known_keys_;
    Schema schema_;
    Similarity::Input input_;
    Column<double> numbers_;
};

}  // namespace boxscore
