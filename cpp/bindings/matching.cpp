// Overlap and matching.
#include "analysis/pairs.h"
#include "analysis/reasons.h"
#include "bindings/objects.h"
#include "bindings/scenes.h"
#include "geometry/quadrilateral.h"
#include "matching/nms.h"

namespace boxscore {
namespace {

Rules to_rules(const py::object& protocol) {
    Rules rules;
    const auto text = [&](py::handle name) { return protocol.attr(name).cast<std::string>(); };
    rules.similarity = text("similarity"_name);
    if (rules.similarity.empty()) rules.similarity = text("iou_type"_name);
    rules.first_on_ties = text("overlap_ties"_name) == "first";
    rules.strictly_above = protocol.attr("strictly_above"_name).cast<bool>();
    rules.float32 = protocol.attr("float32"_name).cast<bool>();
    rules.matching =
        text("match_rule"_name) == "best_only" ? MatchRule::best_only : MatchRule::best_free;
    rules.boxes.by_corners = text("box_arithmetic"_name) == "corners";
    rules.thresholds = protocol.attr("iou_thresholds"_name).cast<std::vector<double>>();
    for (const py::handle range : protocol.attr("size_ranges"_name)) {
        const auto [low, high] = range.cast<std::pair<double, double>>();
        rules.size_ranges.push_back({low, high});
    }
    rules.parameters = protocol.attr("parameters"_name).cast<std::vector<double>>();
    rules.cell_cap = protocol.attr("cell_cap"_name).cast<size_t>();
    rules.image_cap = protocol.attr("image_cap"_name).cast<size_t>();
    rules.ignored_flags = protocol.attr("ignored_flags"_name).cast<unsigned>();
    rules.crowd_flags = protocol.attr("crowd_flags"_name).cast<unsigned>();
    rules.only_listed_classes = protocol.attr("only_listed_classes"_name).cast<bool>();
    rules.skips_empty = protocol.attr("skips_empty"_name).cast<bool>();
    return rules;
}

py::dict match_scene(const py::object& source, size_t threads, bool with_partners) {
    const SceneView scene(source);
    Column<uint8_t> reasons;
    SceneMatches matching = without_gil(threads, [&](const Workers& workers) {
        return with_partners ? match_with_reasons(scene, workers, reasons)
                             : match(scene, workers, false);
    });
    py::dict out;
    out["outcomes"_name] = to_numpy(std::move(matching.outcomes));
    out["ranks"_name] = to_numpy(std::move(matching.ranks));
    out["detection_verdicts"_name] = to_numpy(std::move(matching.detection_verdicts));
    out["truth_verdicts"_name] = to_numpy(std::move(matching.truth_verdicts));
    out["detection_findings"_name] = to_python(matching.findings.detections);
    out["truth_findings"_name] = to_python(matching.findings.truth);
    if (with_partners) {
        out["partners"_name] = py::make_tuple(to_numpy(std::move(matching.partners)),
                                              to_numpy(std::move(matching.partner_overlaps)),
                                              to_numpy(std::move(reasons)));
    }
    return out;
}

py::tuple pairs(const py::object& source, double least, size_t threads) {
    const SceneView scene(source);
    Pairs found = without_gil(
        threads, [&](const Workers& workers) { return overlapping_pairs(scene, least, workers); });
    return py::make_tuple(to_numpy(std::move(found.detections)), to_numpy(std::move(found.truth)),
                          to_numpy(std::move(found.overlaps)));
}

py::array suppressed(const py::object& source, double threshold, size_t threads) {
    const SceneView scene(source);
    return to_numpy(without_gil(threads, [&](const Workers& workers) {
        return find_suppressed(scene, workers, threshold);
    }));
}

py::array box_overlaps(const Array<double>& a, const Array<double>& b, const Array<bool>& crowds,
                       std::string_view format_name, bool pixel_inclusive, bool by_corners) {
    const BoxFormat format = to_box_format(format_name);
    const BoxRules rules{by_corners, pixel_inclusive};
    const auto read = [&](const Array<double>& numbers) {
        Column<Box> boxes(numbers.size() / 4);
        for (size_t at = 0; at < boxes.size(); ++at) {
            boxes[at] = to_box(numbers.data() + 4 * at, format, rules);
            if (!std::isfinite(boxes[at].right + boxes[at].bottom + boxes[at].area))
                boxes[at] = nowhere;
        }
        return boxes;
    };
    const Column<Box> rows = read(a), columns = read(b);
    const std::span<const bool> crowd = span_of(crowds);
    py::array_t<double> matrix({rows.size(), columns.size()});
    double* out = matrix.mutable_data();
    for (const Box& row : rows) {
        for (size_t at = 0; at < columns.size(); ++at) {
            *out++ = overlap(row, columns[at], at < crowd.size() && crowd[at], rules.padding());
        }
    }
    return matrix;
}

std::vector<Quadrilateral> to_quadrilaterals(const py::object& source) {
    Views views;
    Ragged<double> coordinates;
    views.bind(coordinates, source);
    std::vector<Quadrilateral> shapes(coordinates.begin.size());
    for (size_t row = 0; row < shapes.size(); ++row) shapes[row] = Quadrilateral(coordinates[row]);
    return shapes;
}

py::array rotated_overlaps(const py::object& a, const py::object& b) {
    const std::vector<Quadrilateral> rows = to_quadrilaterals(a), columns = to_quadrilaterals(b);
    py::array_t<double> matrix({rows.size(), columns.size()});
    double* const out = matrix.mutable_data();
    without_gil(1, [&](const Workers& workers) {
        parallel_for(workers, rows.size(), [&](size_t row, size_t) {
            std::ranges::transform(columns, out + row * columns.size(),
                                   [&](auto& column) { return overlap(rows[row], column, false); });
        });
    });
    return matrix;
}

// Eight numbers for each row; NaN for one that is unusable.
py::array rotated_corners(const py::object& coordinates) {
    Column<double> out;
    for (const Quadrilateral& shape : to_quadrilaterals(coordinates)) {
        for (const Point corner : shape.corners) {
            out.push_back(shape.usable() ? corner.x : std::nan(""));
            out.push_back(shape.usable() ? corner.y : std::nan(""));
        }
    }
    return to_numpy(std::move(out));
}

// x, y, width, height and area of each row's mask or else its pose; NaN where it has neither.
py::array outlines(const py::object& source, const Array<double>& canvases, size_t threads) {
    Views views;
    Table table;
    views.bind(table, source);
    Column<double> out(5 * table.size(), std::nan(""));
    const double* sizes = canvases.data();
    const auto measure = [&](size_t row, MaskReader& reader, Mask& mask) {
        const MaybeFault fault =
            reader.read(table.masks[row], to_size(sizes[2 * row], sizes[2 * row + 1]), mask);
        double* outline = &out[5 * row];
        if (!fault || fault == "odd_polygon") {
            std::ranges::copy(mask.bounds(), outline);
            outline[4] = static_cast<double>(mask.area());
        } else if (!table.coordinates[row].empty()) {
            std::ranges::copy(pose_bounds(table.coordinates[row]), outline);
            outline[4] = std::isfinite(outline[2] * outline[3]) ? outline[2] * outline[3] : 0;
        }
    };
    without_gil(threads, [&](const Workers& workers) {
        constexpr size_t batch = 512;
        parallel_for(workers, (table.size() + batch - 1) / batch, [&](size_t task, size_t) {
            MaskReader reader;
            Mask mask;
            const size_t end = std::min(table.size(), (task + 1) * batch);
            for (size_t row = task * batch; row < end; ++row) measure(row, reader, mask);
        });
    });
    return to_numpy(std::move(out));
}

}  // namespace

SceneView::SceneView(const py::object& scene) {
    rules = to_rules(scene.attr("protocol"_name));
    rules.boxes.pixel_inclusive = scene.attr("pixel_inclusive"_name).cast<bool>();
    const auto bind_side = [&](Side& side, const py::object& source) {
        views_.bind(static_cast<Table&>(side), source.attr("table"_name));
        views_.bind(side.image, source.attr("image"_name));
        views_.bind(side.cls, source.attr("cls"_name));
        side.box_gives_area = source.attr("table"_name).attr("box_gives_area"_name).cast<bool>();
    };
    bind_side(truth, scene.attr("truth"_name));
    bind_side(detections, scene.attr("detections"_name));
    images = py::len(scene.attr("image_ids"_name));
    classes = py::len(scene.attr("class_ids"_name));
    views_.bind(image_sizes, scene.attr("image_sizes"_name));
    if (rules.only_listed_classes) {
        views_.bind(absent_classes, scene.attr("absent_classes"_name));
        views_.bind(partly_labelled_classes, scene.attr("partly_labelled_classes"_name));
    }
}

void register_matching(py::module_& module) {
    module.def("match", &match_scene, "scene"_a, "threads"_a, "with_partners"_a = false);
    module.def("overlapping_pairs", &pairs, "scene"_a, "least"_a, "threads"_a);
    module.def("suppressed", &suppressed, "scene"_a, "threshold"_a, "threads"_a);
    module.def("box_overlaps", &box_overlaps, "a"_a, "b"_a, "crowds"_a, "box_format"_a,
               "pixel_inclusive"_a = false, "by_corners"_a = false);
    module.def("rotated_overlaps", &rotated_overlaps, "a"_a, "b"_a);
    module.def("rotated_corners", &rotated_corners, "coordinates"_a);
    module.def("outlines", &outlines, "table"_a, "canvases"_a, "threads"_a);
    module.attr("UNRANKED") = unranked;
    module.attr("FALSE_POSITIVE") = int{false_positive};
    module.attr("TRUE_POSITIVE") = int{true_positive};
    module.attr("IGNORED") = int{ignored};
}

}  // namespace boxscore
