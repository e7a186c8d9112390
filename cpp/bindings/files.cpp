// Files to columns.
#include <pybind11/stl/filesystem.h>

#include "bindings/common.h"
#include "io/json/file.h"
#include "io/labels/files.h"
#include "io/labels/picture_sizes.h"

namespace boxscore {
namespace {

// From an iterator of bytes. It is for this thread only, which has released the GIL to read it.
Stream to_stream(py::handle pieces) {
    return [pieces, piece = std::make_shared<py::object>()](std::string& text) {
        char* data = nullptr;
        Py_ssize_t size = 0;
        ReleasedGil::call_python([&] {
            *piece = py::reinterpret_steal<py::object>(PyIter_Next(pieces.ptr()));
            return *piece ? !PyBytes_AsStringAndSize(piece->ptr(), &data, &size)
                          : !PyErr_Occurred();
        });
        if (data) text.append(data, size);
        return data != nullptr;
    };
}

// Bytes are the content itself, and must outlive the Source. An int is a descriptor.
Source to_source(py::handle source) {
    if (py::isinstance<py::bytes>(source)) return source.cast<std::string_view>();
    if (py::isinstance<py::int_>(source)) return source.cast<int>();
    if (PyIter_Check(source.ptr())) return to_stream(source);
    return source.cast<std::filesystem::path>();
}

std::vector<Source> to_sources(const py::tuple& inputs) {
    std::vector<Source> sources;
    for (const py::handle input : inputs) sources.push_back(to_source(input));
    return sources;
}

py::bytes to_json_list(const Interner& texts) {
    std::string list = "[";
    for (size_t code = 0; code < texts.size(); ++code) {
        if (code) list += ',';
        list += texts[code];
    }
    return list + ']';
}

py::dict to_python(Records&& records) {
    py::dict out = to_python(std::move(records.columns), records.image_ids.size(),
                             records.category_ids.size());
    out["image_ids"] = to_json_list(records.image_ids);
    out["category_ids"] = to_json_list(records.category_ids);
    out["tape"] = to_numpy(std::move(records.tape));
    return out;
}

py::object read_json(const py::object& input, size_t threads, size_t block_size, bool lines) {
    const Source source = to_source(input);
    JsonFile file = without_gil(threads, [&](const Workers& workers) {
        return read_json_file(source, lines, workers, block_size);
    });
    if (auto* records = std::get_if<Records>(&file)) return to_python(std::move(*records));
    py::list sections;
    for (Section& section : std::get<std::vector<Section>>(file)) {
        auto* records = std::get_if<Records>(&section.value);
        const py::object value = records ? py::object(to_python(std::move(*records)))
                                         : py::bytes(std::get<std::string>(section.value));
        sections.append(py::make_tuple(py::bytes(section.key), value));
    }
    return sections;
}

py::dict read_labels(const py::tuple& inputs, bool xml, size_t count, bool may_be_difficult,
                     size_t threads) {
    const std::vector<Source> sources = to_sources(inputs);
    LabelFiles read = without_gil(threads, [&](const Workers& workers) {
        return read_label_files(sources, {xml, count, may_be_difficult}, workers);
    });
    LabelledBoxes& boxes = read.boxes;
    py::list texts;
    for (size_t code = 0; code < boxes.label_texts.size(); ++code) {
        texts.append(py::str(boxes.label_texts[code]));
    }
    py::dict out;
    out["files"] = to_numpy(std::move(boxes.files));
    out["lines"] = to_numpy(std::move(boxes.lines));
    out["labels"] = to_numpy(std::move(boxes.labels));
    out["numbers"] = to_numpy(std::move(boxes.numbers));
    out["counts"] = to_numpy(std::move(boxes.counts));
    out["difficult"] = to_numpy(std::move(boxes.difficult));
    out["image_sizes"] = to_numpy(std::move(boxes.image_sizes));
    out["label_texts"] = texts;
    out["untidy"] = read.untidy;
    if (read.error) {
        const auto& [file, error] = *read.error;
        out["error"] = py::make_tuple(file, error.line, py::bytes(error.cause));
    }
    return out;
}

py::array picture_sizes(const py::tuple& inputs, size_t threads) {
    const std::vector<Source> sources = to_sources(inputs);
    return to_numpy(without_gil(
        threads, [&](const Workers& workers) { return read_picture_sizes(sources, workers); }));
}

}  // namespace

void register_files(py::module_& module) {
    py::register_exception<InputError>(module, "ReadError", PyExc_ValueError);
    module.def("read_json", &read_json, "source"_a, "threads"_a, "block_size"_a = 0,
               "lines"_a = false);
    module.def("read_labels", &read_labels, "sources"_a, "xml"_a, "count"_a, "may_be_difficult"_a,
               "threads"_a);
    module.def("picture_sizes", &picture_sizes, "sources"_a, "threads"_a);
}

}  // namespace boxscore
