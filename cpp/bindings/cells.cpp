// pycocotools' per-cell views, from a whole scene or from one cell's annotation dicts.
#include <numeric>

#include "bindings/cell_record.h"
#include "bindings/objects.h"
#include "bindings/scenes.h"
#include "matching/image.h"

namespace boxscore {
namespace {

using Matrix = py::array_t<double, py::array::f_style | converting>;

// Calls visit(image, cell) for each occupied cell, on this thread and with the GIL held.
template <class Visit>
void each_cell(const Scene& scene, Visit visit) {
    const InterruptScope scope([] {
        if (PyErr_CheckSignals() != 0) throw py::error_already_set();
    });
    visit_images(scene, {}, [&](Image& image, size_t) {
        for (const Cell& cell : image.cells) {
            image.geometry->focus(cell.truth);
            visit(image, cell);
        }
    });
}

py::list scene_overlaps(const py::object& source) {
    py::list found;
    each_cell(SceneView(source), [&](Image& image, const Cell& cell) {
        if (!cell.truth.size() || !cell.detections.size()) return;
        Matrix matrix({cell.detections.size(), cell.truth.size()});
        image.geometry->fill_matrix(cell.detections, matrix.mutable_data());
        found.append(py::make_tuple(image.position, cell.cls, matrix));
    });
    return found;
}

// For each side, {row: (area, whether it is ignored, whether it is broken)} of those that take
// part.
py::tuple measure_rows(const py::object& source) {
    const auto add = [](const Objects& objects, Range range, const py::dict& measures) {
        for (size_t at = range.begin; at < range.end; ++at) {
            measures[py::int_(objects.rows[at])] =
                py::make_tuple(objects.areas[at], int{(objects.traits[at] & Objects::ignored) != 0},
                               (objects.traits[at] & Objects::broken) != 0);
        }
    };
    py::dict truth, detections;
    each_cell(SceneView(source), [&](Image& image, const Cell& cell) {
        add(image.geometry->truth, cell.truth, truth);
        add(image.geometry->detections, cell.detections, detections);
    });
    return py::make_tuple(truth, detections);
}

py::list nones(size_t count) { return py::list(py::make_tuple(py::none())) * py::int_(count); }

py::list scene_records(const py::object& source, const py::list& truth_ids,
                       const py::list& detection_ids, const py::list& image_ids,
                       const py::list& category_ids, const py::list& size_ranges, py::handle cap,
                       double no_match) {
    const SceneView scene(source);
    std::vector<CellRecorder> recorders;
    for (const SizeRange range : scene.rules.size_ranges) {
        recorders.emplace_back(scene.rules.thresholds, range.low, range.high, no_match);
    }
    const auto side_of = [](const Objects& objects, Range range, const py::list& ids) {
        CellSide side;
        for (size_t at = range.begin; at < range.end; ++at)
            side.add(ids[objects.rows[at]], objects.areas[at], objects.traits[at]);
        return side;
    };
    const py::list records = nones(scene.classes * recorders.size() * scene.images);
    Column<double> overlaps;
    each_cell(scene, [&](Image& image, const Cell& cell) {
        Geometry& geometry = *image.geometry;
        CellView view{image_ids[image.position], category_ids[cell.cls],
                      side_of(geometry.truth, cell.truth, truth_ids),
                      side_of(geometry.detections, cell.detections, detection_ids)};
        for (size_t at = cell.detections.begin; at < cell.detections.end; ++at)
            view.scores.push_back(
                py::float_(scene.detections.scores[geometry.detections.rows[at]]));
        overlaps.resize(cell.detections.size() * cell.truth.size());
        if (!overlaps.empty()) geometry.fill_matrix(cell.detections, overlaps.data());
        view.overlaps = overlaps.data();
        view.stride = cell.detections.size();
        for (size_t range = 0; range < recorders.size(); ++range) {
            const size_t at = (cell.cls * recorders.size() + range) * scene.images + image.position;
            records[at] = recorders[range].record(view, py::object(size_ranges[range]), cap);
        }
    });
    return records;
}

// evalImgs, with an entry made by `make` at each of `places`, which knows its owner and its place.
py::list unread_records(const py::object& make, const py::object& owner,
                        const Array<int64_t>& places, size_t size) {
    const py::list records = nones(size);
    for (const int64_t place : span_of(places)) {
        const py::object record = steal(PyObject_CallNoArgs(make.ptr()));
        record.attr("owner"_name) = owner;
        record.attr("place"_name) = py::int_(place);
        // It is in no cycle, so the garbage collector is spared the walk.
        PyObject_GC_UnTrack(record.ptr());
        records[place] = record;
    }
    return records;
}

py::object member(py::handle annotation, py::handle key) {
    if (!PyDict_CheckExact(annotation.ptr())) return annotation.attr("get")(key);
    PyObject* value = PyDict_GetItem(annotation.ptr(), key.ptr());
    return py::reinterpret_borrow<py::object>(value ? value : Py_None);
}

double number_at(py::handle annotation, py::handle key, double otherwise) {
    return to_number(member(annotation, key).ptr()).value_or(otherwise);
}

// The best `cap` detections, best first.
py::list best_first(const py::object& detections, size_t cap) {
    const py::tuple all(detections);
    Column<Ranked> ranked(all.size()), scratch;
    for (Row row = 0; row < all.size(); ++row) {
        const double score =
            number_at(PyTuple_GET_ITEM(all.ptr(), row), "score"_name, std::nan(""));
        ranked[row] = {rank_key(score), 0, row};
    }
    sort_ranked(ranked, scratch);
    py::list best(std::min(cap, all.size()));
    for (size_t at = 0; at < best.size(); ++at) best[at] = all[ranked[at].row];
    return best;
}

// The overlap matrix; None if there is anything awkward in the cell.
py::object cell_overlaps(const py::object& truth, const py::object& detections, size_t cap,
                         std::string_view iou_type, std::vector<double> parameters) {
    Scene scene;
    scene.rules.similarity = iou_type;
    scene.rules.parameters = std::move(parameters);
    const std::unique_ptr<Geometry> geometry = geometry_of(scene);
    RecordReader truth_reader(Schema::annotations, iou_type);
    RecordReader detection_reader(Schema::annotations, iou_type);
    const auto read = [](RecordReader& reader, py::handle records, Table& table, Objects& objects) {
        reader.read(records);
        table = reader.columns.view();
        objects.rows.resize(table.size());
        std::iota(objects.rows.begin(), objects.rows.end(), 0);
        return Range{0, table.size()};
    };
    const Range columns = read(truth_reader, truth, scene.truth, geometry->truth);
    const Range rows =
        read(detection_reader, best_first(detections, cap), scene.detections, geometry->detections);
    geometry->load({});
    if (!geometry->truth.findings.tallies.empty() || !geometry->detections.findings.tallies.empty())
        return py::none();
    geometry->focus(columns);
    Matrix matrix({rows.size(), columns.size()});
    geometry->fill_matrix(rows, matrix.mutable_data());
    return matrix;
}

// The record of one cell of annotation dicts, given their overlaps.
py::dict record_dicts(CellRecorder& recorder, const py::object& truth, const py::object& detections,
                      const py::object& overlaps, py::object image_id, py::object category_id,
                      py::handle size_range, py::handle cap) {
    CellView view{std::move(image_id), std::move(category_id)};
    for_each_item(truth, [&](const py::object& each) {
        const double area = number_at(each, "area"_name, 0);
        const bool is_ignored = number_at(each, "ignore"_name, 0) != 0;
        const bool is_crowd = number_at(each, "iscrowd"_name, 0) != 0;
        each["_ignore"_name] = int{is_ignored || recorder.range.excludes(area)};
        view.truth.add(member(each, "id"_name), area,
                       (is_ignored ? Objects::ignored : 0) | (is_crowd ? Objects::crowd : 0));
    });
    for (const py::handle each : best_first(detections, cap.cast<size_t>())) {
        const double area = number_at(each, "area"_name, 0);
        const bool is_broken = !(area >= 0 && area < infinity);
        view.detections.add(member(each, "id"_name), is_broken ? 0 : area, 0);
        view.scores.push_back(member(each, "score"_name));
    }

    const size_t rows = view.scores.size(), columns = view.truth.ids.size();
    if (!rows || !columns || !py::len(overlaps)) return recorder.record(view, size_range, cap);
    const Matrix matrix(overlaps);
    if (matrix.ndim() != 2 || size_t(matrix.shape(0)) < rows ||
        size_t(matrix.shape(1)) != columns) {
        refuse_input(
            "ious[{}, {}]: the matrix must have a row for each of {} detections and a column for each of {} ground truths"_s
                .format(view.image_id, view.category_id, rows, columns));
    }
    view.overlaps = matrix.data();
    view.stride = matrix.shape(0);
    return recorder.record(view, size_range, cap);
}

}  // namespace

void register_cells(py::module_& module) {
    module.def("scene_overlaps", &scene_overlaps, "scene"_a);
    module.def("measure_rows", &measure_rows, "scene"_a);
    module.def("scene_records", &scene_records, "scene"_a, "truth_ids"_a, "detection_ids"_a,
               "image_ids"_a, "category_ids"_a, "size_ranges"_a, "cap"_a, "no_match"_a);
    module.def("unread_records", &unread_records, "make"_a, "owner"_a, "places"_a, "size"_a);
    module.def("best_first", &best_first, "detections"_a, "cap"_a);
    module.def("cell_overlaps", &cell_overlaps);
    module.def("read_cell_records", &read_cell_records, "records"_a, "class_starts"_a, "images"_a,
               "thresholds"_a, "no_match"_a);
    py::class_<CellRecorder>(module, "CellRecorder")
        .def(py::init<const std::vector<double>&, double, double, double>())
        .def("record", &record_dicts);
}

}  // namespace boxscore
