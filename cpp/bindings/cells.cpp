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

// For each side, four columns: whether a row takes part, its area, and whether it is ignored or
// broken.
py::list measure_rows(const py::object& source) {
    struct Measures {
        explicit Measures(size_t rows)
            : seen(rows, 0), ignored(rows, 0), broken(rows, 0), areas(rows, 0) {}

        void add(const Objects& objects, Range range) {
            for (size_t at = range.begin; at < range.end; ++at) {
                const Row row = objects.rows[at];
                seen[row] = 1;
                areas[row] = objects.areas[at];
                ignored[row] = (objects.traits[at] & Objects::ignored) != 0;
                broken[row] = (objects.traits[at] & Objects::broken) != 0;
            }
        }

        Column<uint8_t> seen, ignored, broken;
        Column<double> areas;
    };
    const SceneView scene(source);
    Measures truth(scene.truth.size()), detections(scene.detections.size());
    each_cell(scene, [&](Image& image, const Cell& cell) {
        truth.add(image.geometry->truth, cell.truth);
        detections.add(image.geometry->detections, cell.detections);
    });
    py::list sides;
    for (Measures* side : {&truth, &detections}) {
        sides.append(
            py::make_tuple(to_numpy(std::move(side->seen)), to_numpy(std::move(side->areas)),
                           to_numpy(std::move(side->ignored)), to_numpy(std::move(side->broken))));
    }
    return sides;
}

py::list scene_records(const py::object& source, const py::list& truth_ids,
                       const py::list& detection_ids, const py::list& image_ids,
                       const py::list& category_ids, const py::list& size_ranges, py::handle cap) {
    const SceneView scene(source);
    std::vector<CellRecorder> recorders;
    for (const SizeRange range : scene.rules.size_ranges) {
        recorders.emplace_back(scene.rules.thresholds, range);
    }
    py::list nothing;
    nothing.append(py::none());
    const py::list records = nothing * py::int_(scene.classes * recorders.size() * scene.images);

    CellView view;
    Column<double> overlaps;
    each_cell(scene, [&](Image& image, const Cell& cell) {
        Geometry& geometry = *image.geometry;
        view.image_id = image_ids[image.position];
        view.category_id = category_ids[cell.cls];
        view.truth.start(geometry.truth, cell.truth);
        view.detections.start(geometry.detections, cell.detections);
        view.scores.clear();
        for (size_t at = cell.truth.begin; at < cell.truth.end; ++at) {
            view.truth.add_id(truth_ids[geometry.truth.rows[at]]);
        }
        for (size_t at = cell.detections.begin; at < cell.detections.end; ++at) {
            const Row row = geometry.detections.rows[at];
            view.detections.add_id(detection_ids[row]);
            view.scores.push_back(py::float_(scene.detections.scores[row]));
        }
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
    const py::list records = py::list(py::make_tuple(py::none())) * py::int_(size);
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

// Matches cells of annotation dicts in one size range.
class DictRecorder {
  public:
    DictRecorder(const std::vector<double>& thresholds, double low, double high)
        : recorder_(thresholds, {low, high}), range_{low, high} {}

    py::dict record(const py::object& truth, const py::object& detections,
                    const py::object& overlaps, py::object image_id, py::object category_id,
                    py::handle size_range, py::handle cap) {
        view_.image_id = std::move(image_id);
        view_.category_id = std::move(category_id);
        read_side(truth, truth_, view_.truth, [&](py::handle annotation, double area) {
            const bool is_ignored = number_at(annotation, "ignore"_name, 0) != 0;
            const bool crowd = number_at(annotation, "iscrowd"_name, 0) != 0;
            annotation["_ignore"_name] = int{is_ignored || range_.excludes(area)};
            return (is_ignored ? Objects::ignored : 0) | (crowd ? Objects::crowd : 0);
        });
        view_.scores.clear();
        read_side(best_first(detections, cap.cast<size_t>()), detections_, view_.detections,
                  [&](py::handle annotation, double& area) {
                      view_.scores.push_back(member(annotation, "score"_name));
                      if (!(area >= 0 && area < infinity)) area = 0;  // a broken detection
                      return 0;
                  });

        const size_t rows = view_.scores.size(), columns = view_.truth.ids.size();
        view_.overlaps = nullptr;
        if (!rows || !columns || !py::len(overlaps))
            return recorder_.record(view_, size_range, cap);
        const Matrix matrix(overlaps);
        if (matrix.ndim() != 2 || size_t(matrix.shape(0)) < rows ||
            size_t(matrix.shape(1)) != columns) {
            throw InputError("the matrix must have a row for each of " + std::to_string(rows) +
                             " detections and a column for each of " + std::to_string(columns) +
                             " ground truths");
        }
        view_.overlaps = matrix.data();
        view_.stride = matrix.shape(0);
        return recorder_.record(view_, size_range, cap);
    }

  private:
    template <class TraitsOf>
    static void read_side(py::handle annotations, Objects& objects, CellSide& side,
                          TraitsOf traits_of) {
        objects.areas.clear();
        objects.traits.clear();
        side.start(objects, {});
        for_each_item(annotations, [&](const py::object& annotation) {
            double area = number_at(annotation, "area"_name, 0);
            objects.traits.push_back(static_cast<uint8_t>(traits_of(annotation, area)));
            objects.areas.push_back(area);
            side.add_id(member(annotation, "id"_name));
            ++side.range.end;
        });
    }

    CellRecorder recorder_;
    SizeRange range_;
    CellView view_;
    Objects truth_, detections_;
};

}  // namespace

void register_cells(py::module_& module) {
    module.def("scene_overlaps", &scene_overlaps, "scene"_a);
    module.def("measure_rows", &measure_rows, "scene"_a);
    module.def("scene_records", &scene_records, "scene"_a, "truth_ids"_a, "detection_ids"_a,
               "image_ids"_a, "category_ids"_a, "size_ranges"_a, "cap"_a);
    module.def("unread_records", &unread_records, "make"_a, "owner"_a, "places"_a, "size"_a);
    module.def("best_first", &best_first, "detections"_a, "cap"_a);
    module.def("cell_overlaps", &cell_overlaps);
    module.def("read_cell_records", &read_cell_records, "records"_a, "class_starts"_a, "images"_a,
               "thresholds"_a);
    py::class_<DictRecorder>(module, "DictRecorder")
        .def(py::init<const std::vector<double>&, double, double>())
        .def("record", &DictRecorder::record);
}

}  // namespace boxscore
