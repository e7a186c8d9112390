#include "bindings/objects.h"

namespace boxscore {
namespace {

bool is_list(PyObject* value) { return PyList_Check(value) || PyTuple_Check(value); }

bool is_nested(PyObject* value) {
    if (PyFloat_Check(value) || PyLong_Check(value) || PyUnicode_Check(value)) return false;
    if (is_list(value)) return true;
    if (!PySequence_Check(value) || PyBytes_Check(value)) return false;
    if (PySequence_Size(value) >= 0) return true;
    forgive();  // a scalar array or tensor
    return false;
}

bool is_float32(PyObject* box) {
    if (!is_list(box)) return py::isinstance<py::array_t<float>>(box);
    if (PySequence_Fast_GET_SIZE(box) != 4) return false;
    PyObject* width = PySequence_Fast_GET_ITEM(box, 2);
    return !PyFloat_CheckExact(width) &&
           std::string_view(Py_TYPE(width)->tp_name) == "numpy.float32";
}

// loadRes draws this polygon around a result that has only a box. It is no mask of the model's.
bool is_box_outline(PyObject* segmentation) {
    return PyList_Check(segmentation) && PyList_GET_SIZE(segmentation) == 1 &&
           std::string_view(Py_TYPE(PyList_GET_ITEM(segmentation, 0))->tp_name) == "BoxOutline";
}

// Of bytes or a string. pybind11's caster would keep each one in a set until the call ends.
std::optional<std::string_view> text_of(PyObject* value) {
    if (PyBytes_Check(value)) return {{PyBytes_AS_STRING(value), size_t(PyBytes_GET_SIZE(value))}};
    if (!PyUnicode_Check(value)) return {};
    Py_ssize_t size;
    if (const char* text = PyUnicode_AsUTF8AndSize(value, &size)) return {{text, size_t(size)}};
    forgive();
    return {};
}

void pack_rle(const py::dict& rle, Column<double>& numbers, Column<char>& packed) {
    PyObject *const size_key = "size"_name.ptr(), *const counts_key = "counts"_name.ptr();
    RlePacker packer(packed);
    const auto size = py::reinterpret_borrow<py::object>(PyDict_GetItem(rle.ptr(), size_key));
    const auto counts = py::reinterpret_borrow<py::object>(PyDict_GetItem(rle.ptr(), counts_key));
    numbers.clear();
    if (!size || !counts || !append_numbers(size.ptr(), numbers)) return;
    packer.set_size(numbers);
    numbers.clear();
    if (const std::optional<std::string_view> text = text_of(counts.ptr())) {
        packer.set_text(*text);
    } else if (append_numbers(counts.ptr(), numbers)) {
        packer.set_runs(numbers);
    }
}

py::dict read_records(const py::object& records, bool of_images, std::string_view iou_type) {
    RecordReader reader(of_images ? Schema::images : Schema::annotations, iou_type);
    reader.read(records);
    py::dict out = to_python(std::move(reader.columns), reader.images.values().size(),
                             reader.classes.values().size());
    out["image_ids"] = reader.images.values();
    out["category_ids"] = reader.classes.values();
    return out;
}

// The numbers under one key of each record; none where it holds anything else.
py::tuple record_numbers(const py::object& records, const py::str& key) {
    RaggedColumn<double> found;
    size_t rows = 0;
    for_each_item(records, [&](const py::object& record) {
        const size_t row = rows++;
        const py::object value = record.attr("get"_name)(key);
        if (value.is_none() || is_box_outline(value.ptr())) return;
        if (is_nested(value.ptr())) {
            if (!append_numbers(value.ptr(), found.open(row))) found.open(row);
        } else if (const std::optional<double> number = to_number(value.ptr())) {
            found.open(row).push_back(*number);
        }
    });
    found.close(rows);
    return to_numpy(std::move(found));
}

// The codes and the distinct ids under one key of some dicts, with None where it is missing.
// Calls also(record) for each.
py::tuple ids_under(const py::object& records, py::object key, auto also) {
    IdCoder seen;
    Column<int32_t> codes;
    for_each_item(records, [&](const py::object& record) {
        // With the records' own copy of the key, a look-up compares addresses and not text.
        if (seen.values().empty() && PyDict_Check(record.ptr())) {
            for (const auto member : py::reinterpret_borrow<py::dict>(record)) {
                if (member.first.equal(key)) key = py::reinterpret_borrow<py::object>(member.first);
            }
        }
        PyObject* value =
            PyDict_Check(record.ptr()) ? PyDict_GetItemWithError(record.ptr(), key.ptr()) : nullptr;
        if (!value && PyErr_Occurred()) forgive();
        codes.push_back(seen.code(value ? value : Py_None));
        also(record);
    });
    return py::make_tuple(to_numpy(std::move(codes)), seen.values());
}

py::tuple record_ids(const py::object& records, const py::object& key) {
    return ids_under(records, key, [](py::handle) {});
}

// A copy of a list of results, their image ids, and whether any has an area. Each pass is costly.
py::tuple survey_results(const py::object& records) {
    PyObject* const area = "area"_name.ptr();
    py::list copy;
    bool has_area = false;
    const py::tuple images = ids_under(records, py::str("image_id"), [&](py::handle record) {
        const int found = PySequence_Contains(record.ptr(), area);
        if (found < 0) forgive();  // what is no dict is refused when it is read
        has_area |= found > 0;
        copy.append(record);
    });
    return py::make_tuple(copy, images, has_area);
}

}  // namespace

std::optional<double> to_unusual_number(PyObject* value) {
    if (PyLong_CheckExact(value)) {
        const double number = PyLong_AsDouble(value);
        if (number != -1 || !PyErr_Occurred()) return number;
    } else if (value == Py_None) {
        return {};
    } else if (PyUnicode_Check(value) && PyUnicode_GetLength(value) >= 4) {
        const auto is = [&](const char* word) {
            return !PyUnicode_CompareWithASCIIString(value, word);
        };
        if (is("true") || is("True")) return 1;
        if (is("false") || is("False")) return 0;
    }
    const auto held = py::reinterpret_borrow<py::object>(value);
    const auto number =
        py::reinterpret_steal<py::object>(PyErr_Occurred() ? nullptr : PyNumber_Float(value));
    if (number) return PyFloat_AS_DOUBLE(number.ptr());
    forgive();
    return {};
}

bool append_numbers(PyObject* values, Column<double>& numbers, int depth) {
    if (depth > 3) return false;
    const auto held = py::reinterpret_borrow<py::object>(values);
    if (is_list(values)) {
        // Plain floats run no Python code, so the list cannot change while they are read.
        PyObject** const items = PySequence_Fast_ITEMS(values);
        const Py_ssize_t size = PySequence_Fast_GET_SIZE(values);
        double* const out = numbers.extend(size);
        Py_ssize_t at = 0;
        for (; at < size && PyFloat_CheckExact(items[at]); ++at)
            out[at] = PyFloat_AS_DOUBLE(items[at]);
        numbers.resize(numbers.size() - (size - at));
        for (; at < PySequence_Fast_GET_SIZE(values); ++at) {
            PyObject* item = PySequence_Fast_GET_ITEM(values, at);
            const auto held_item = py::reinterpret_borrow<py::object>(item);
            if (is_nested(item)) {
                if (!append_numbers(item, numbers, depth + 1)) return false;
            } else if (const std::optional<double> number = to_unusual_number(item)) {
                numbers.push_back(*number);
            } else {
                return false;
            }
        }
        return true;
    }
    if (py::isinstance<py::array>(held)) {
        const auto array = Array<double>::ensure(held);
        if (array) numbers.append(array.data(), array.size());
        return static_cast<bool>(array);
    }
    return py::hasattr(held, "tolist") &&
           append_numbers(py::object(held.attr("tolist")()).ptr(), numbers, depth + 1);
}

void pack_mask(PyObject* segmentation, Column<double>& numbers, Column<char>& packed) {
    if (segmentation == Py_None) return;
    if (PyDict_Check(segmentation)) {
        return pack_rle(py::reinterpret_borrow<py::dict>(segmentation), numbers, packed);
    }
    const size_t start = packed.size();
    pack(packed, MaskKind::polygons);
    bool good = is_nested(segmentation);
    const auto add_polygon = [&](py::handle polygon) {
        numbers.clear();
        good = good && append_numbers(polygon.ptr(), numbers);
        pack_polygon(packed, numbers);
    };
    if (good && py::len(segmentation) > 0) {
        if (is_nested(steal(PySequence_GetItem(segmentation, 0)).ptr())) {
            for_each_item(segmentation, add_polygon);
        } else {
            add_polygon(segmentation);
        }
    }
    if (!good) packed[start] = static_cast<char>(MaskKind::malformed);
}

int32_t IdCoder::code(PyObject* id) {
    if (!PyLong_CheckExact(id)) return look_up(id);
    int overflow;
    const long long value = PyLong_AsLongLongAndOverflow(id, &overflow);
    if (overflow) return look_up(id);
    Recent& recent = recent_[static_cast<size_t>(value) % recent_.size()];
    if (recent.code < 0 || recent.value != value) recent = {value, look_up(id)};
    return recent.code;
}

int32_t IdCoder::look_up(PyObject* id) {
    if (id == last_.ptr()) return last_code_;
    py::object plain = last_ = py::reinterpret_borrow<py::object>(id);
    if (!PyLong_CheckExact(id) && !PyUnicode_CheckExact(id)) {
        // A tensor hashes by identity and an array not at all, so both give up their value.
        PyObject* value =
            py::hasattr(id, "item") ? PyObject_CallMethod(id, "item", nullptr) : nullptr;
        if (value) plain = steal(value);
        if (PyErr_Occurred() || PyObject_Hash(plain.ptr()) == -1) {
            forgive();
            plain = py::repr(id);
        }
    }
    return last_code_ = codes_.add(plain);
}

void RecordReader::read(py::handle records) {
    const size_t count = py::len(records), stretch = 512;
    const auto make_room = [count](auto& column, size_t width) {
        column.reserve(count * width);
        prefault(column.data(), count * width * sizeof column[0]);
    };
    make_room(columns.flags, 1);
    make_room(columns.images, 1);
    make_room(columns.classes, 1);
    for_each_item(records, [&](const py::object& record) {
        columns.add_row();
        if (PyDict_CheckExact(record.ptr())) {
            read_record(record.ptr());
        } else if (py::hasattr(record, "keys")) {
            py::dict copy;
            for (const py::handle key : record.attr("keys")()) copy[key] = record[key];
            read_record(copy.ptr());
        }
        if (columns.size() == 1) {
            for (auto* column : {&columns.boxes, &columns.scores, &columns.areas}) {
                make_room(*column, column->size());
            }
            make_room(columns.coordinates.values,
                      std::min<size_t>(columns.coordinates.values.size(), 512));
            columns.masks.values.reserve(2 * count *
                                         std::min<size_t>(columns.masks.values.size(), 1024));
        }
        if (columns.size() % stretch == 0) {
            if (PyErr_CheckSignals() != 0) throw py::error_already_set();
            // Masks differ in length, so their room is mapped in only a little way ahead.
            Column<char>& masks = columns.masks.values;
            const size_t ahead = std::min(stretch, count - std::min(count, columns.size()));
            prefault(masks.end(), std::min(masks.size() / columns.size() * ahead,
                                           masks.capacity() - masks.size()));
        }
    });
    columns.close();
}

void RecordReader::read_record(PyObject* record) {
    py::object segmentation, keypoints;
    PyObject *key, *value;
    size_t position = 0;
    for (Py_ssize_t at = 0; PyDict_Next(record, &at, &key, &value);) {
        switch (const Field field = identify(key, position++)) {
            case Field::image_id: columns.images.back() = images.code(value); break;
            case Field::category_id: columns.classes.back() = classes.code(value); break;
            case Field::bbox: read_box(value); break;
            case Field::segmentation:
                segmentation = py::reinterpret_borrow<py::object>(value);
                break;
            case Field::keypoints: keypoints = py::reinterpret_borrow<py::object>(value); break;
            case Field::id:
                if (const std::optional<double> id = to_number(value);
                    id && std::abs(*id) < 0x1p53) {
                    columns.set_id(static_cast<int64_t>(*id));
                }
                break;
            case Field::other: break;
            default:
                if (value != Py_None) columns.set_number(field, to_number(value));
        }
    }
    const bool boxless = !(columns.flags.back() & flag::has_box);
    if (segmentation && (boxless || input_ == Similarity::Input::masks) &&
        !is_box_outline(segmentation.ptr())) {
        pack_mask(segmentation.ptr(), numbers_, columns.masks.open(columns.row()));
    }
    if (keypoints && (boxless || input_ == Similarity::Input::coordinates)) {
        const size_t row = columns.row();
        if (!append_numbers(keypoints.ptr(), columns.coordinates.open(row)))
            columns.coordinates.open(row);
    }
}

Field RecordReader::identify(PyObject* key, size_t position) {
    KnownKey& known = known_keys_[position % known_keys_.size()];
    if (key != known.key.ptr()) {
        known.key = py::reinterpret_borrow<py::object>(key);
        known.field = field_named(text_of(key).value_or(""), schema_);
    }
    return known.field;
}

void RecordReader::read_box(PyObject* value) {
    if (PyList_CheckExact(value) && PyList_GET_SIZE(value) == 4) {  // as json.load gives it
        std::array<double, 4> box;
        size_t read = 0;
        for (; read < 4 && PyFloat_CheckExact(PyList_GET_ITEM(value, read)); ++read)
            box[read] = PyFloat_AS_DOUBLE(PyList_GET_ITEM(value, read));
        if (read == 4) return columns.set_box(box, true);
    }
    const bool float32 = is_float32(value);
    numbers_.clear();
    const bool all_numbers = value == Py_None || append_numbers(value, numbers_);
    columns.set_box(numbers_, all_numbers);
    if (float32) columns.set_flags(0, flag::float32_box);
}

void register_objects(py::module_& module) {
    module.def("read_records", &read_records, "records"_a, "of_images"_a, "iou_type"_a);
    module.def("record_numbers", &record_numbers, "records"_a, "key"_a);
    module.def("survey_results", &survey_results, "records"_a);
    module.def("record_ids", &record_ids, "records"_a, "key"_a);

    module.attr("HAS_BOX") = int{flag::has_box};
    module.attr("HAS_SCORE") = int{flag::has_score};
    module.attr("HAS_AREA") = int{flag::has_area};
    module.attr("CROWD") = int{flag::crowd};
    module.attr("IGNORE") = int{flag::ignore};
    module.attr("DIFFICULT") = int{flag::difficult};
    module.attr("HAS_KEYPOINT_COUNT") = int{flag::has_keypoint_count};
    module.attr("FLOAT32_BOX") = int{flag::float32_box};
    module.attr("BAD_BOX") = int{flag::bad_box};
}

}  // namespace boxscore
