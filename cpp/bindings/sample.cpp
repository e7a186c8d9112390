// The sample on which other readings of the input are tried; see engine/misread.
#include <map>
#include <numeric>

#include "bindings/common.h"
#include "geometry/box.h"
#include "matching/rows_by_image.h"

namespace boxscore {
namespace {

constexpr size_t most_objects = 512, fewest_detections = 8, most_detections = 16;  // per image

struct Sampled : RowsByImage {
    Table table;

    double score(size_t row) const {
        return table.scores.empty() || std::isnan(table.scores[row]) ? -infinity
                                                                     : table.scores[row];
    }

    // A hash of an image's first row, as a fraction of 26 bits.
    double fingerprint(size_t image_at) const {
        uint64_t hash = 1;
        const auto row = first_row(image_at);
        const auto add = [&](double number) {
            hash = (hash ^ std::bit_cast<uint64_t>(number)) * 0x9E3779B97F4A7C15;
            hash = (hash ^ (hash >> 32)) * 0xD6E8FEB86659FD93;
            hash ^= hash >> 32;
        };
        add(score(row));
        add(static_cast<double>(table.masks[row].size()));
        if (!table.boxes.empty()) std::for_each_n(table.box(row), 4, add);
        if (!table.coordinates[row].empty()) add(table.coordinates[row][0]);
        return static_cast<double>(hash >> 38) * 0x1p-26;
    }

    // Infinite for an image with no rows.
    Column<double> fingerprints(size_t images, const Workers& workers) const {
        Column<double> prints(images);
        in_parts(workers.for_work(images, 5000), images, [&](size_t, size_t first, size_t end) {
            for (size_t at = first; at < end; ++at)
                prints[at] = has_rows(at) ? fingerprint(at) : infinity;
        });
        return prints;
    }
};

Sampled sampled(Views& views, const py::object& side, size_t images, size_t threads) {
    Table table;
    Positions image;
    views.bind(table, side.attr("table"_name));
    views.bind(image, side.attr("image"_name));
    return {RowsByImage({threads}, image, images), table};
}

// A side's counts, rows and labels, and the class of each label or else the label again.
py::tuple to_python(const py::object& side, Column<int64_t>&& counts, Column<int64_t>&& rows,
                    const py::list& class_ids) {
    Views views;
    Positions cls;
    views.bind(cls, side.attr("cls"_name));
    const py::list values = side.attr("table"_name).attr("cls"_name).attr("values"_name);
    py::list labels(rows.size()), classes(rows.size());
    for (size_t at = 0; at < rows.size(); ++at) {
        const py::object label = values[cls.codes[rows[at]]];
        labels[at] = label;
        classes[at] = cls[rows[at]] < 0 ? label : py::object(class_ids[cls[rows[at]]]);
    }
    return py::make_tuple(to_numpy(std::move(counts)), to_numpy(std::move(rows)), labels, classes);
}

// Of the images with both objects and detections, those whose keys are lowest and under `ceiling`:
// their keys and positions, and then each side's rows. None if there are none.
// A key comes from the image's content alone, so batches and their order do not change the sample.
py::object sample_rows(const py::object& scene, double ceiling, size_t most_images,
                       size_t threads) {
    const py::object truth_side = scene.attr("truth"_name);
    const py::object detection_side = scene.attr("detections"_name);
    const size_t images = py::len(scene.attr("image_ids"_name));
    Views views;
    const Sampled truth = sampled(views, truth_side, images, threads);
    const Sampled detections = sampled(views, detection_side, images, threads);
    const Column<double> prints = truth.fingerprints(images, {threads});
    std::map<double, int64_t> chosen;
    for (size_t at = 0; at < images; ++at) {
        if (prints[at] >= ceiling || !detections.has_rows(at)) continue;
        const double key = prints[at] + detections.fingerprint(at) * 0x1p-26;
        if (key >= ceiling) continue;
        chosen.emplace(key, at);
        if (chosen.size() > most_images) {
            ceiling = chosen.rbegin()->first;
            chosen.erase(ceiling);
        }
    }
    if (chosen.empty()) return py::none();

    Column<double> keys;
    Column<int64_t> positions, object_counts, object_rows, detection_counts, detection_rows;
    for (const auto& [key, at] : chosen) {
        keys.push_back(key);
        positions.push_back(at);
    }
    Column<Row> rows;
    for (const int64_t position : positions) {
        const size_t count = std::min(truth.rows(position, rows).size(), most_objects);
        object_counts.push_back(count);
        std::copy_n(rows.begin(), count, std::back_inserter(object_rows));

        // The confident detections are the best ones, as many as the image has objects. Where it
        // has few, the next best come too.
        detections.rows(position, rows);
        const size_t best =
            std::min({rows.size(), std::max(count, fewest_detections), most_detections});
        std::ranges::partial_sort(rows, rows.begin() + best, {}, [&](int64_t row) {
            return std::pair(-detections.score(row), row);
        });
        detection_counts.push_back(best);
        std::copy_n(rows.begin(), best, std::back_inserter(detection_rows));
    }
    const py::list class_ids = scene.attr("class_ids"_name);
    return py::make_tuple(
        to_numpy(std::move(keys)), to_numpy(std::move(positions)),
        to_python(truth_side, std::move(object_counts), std::move(object_rows), class_ids),
        to_python(detection_side, std::move(detection_counts), std::move(detection_rows),
                  class_ids));
}

// The object row, detection row and IoU of each pair that has an IoU of 0.5 or more. Boxes are
// corners. An image's detections are held against the objects of the image `offset` places on.
py::tuple meetings(const Array<double>& objects, const Array<int64_t>& object_counts,
                   const Array<double>& detections, const Array<int64_t>& detection_counts,
                   size_t offset) {
    const auto starts_of = [](const Array<int64_t>& counts, const Array<double>& boxes) {
        std::vector<int64_t> starts(counts.size() + 1);
        std::partial_sum(counts.data(), counts.data() + counts.size(), starts.begin() + 1);
        if (4 * starts.back() != boxes.size() || !std::ranges::is_sorted(starts))
            throw py::value_error("the sample's counts do not fit its boxes");
        return starts;
    };
    const auto box_at = [](const Array<double>& boxes, int64_t row) {
        return to_box(boxes.data() + 4 * row, BoxFormat::xyxy);
    };
    const auto object_starts = starts_of(object_counts, objects);
    const auto detection_starts = starts_of(detection_counts, detections);
    const size_t images = std::min(object_counts.size(), detection_counts.size());
    Column<int64_t> object_rows, detection_rows;
    Column<double> ious;
    for (size_t image = 0; image < images; ++image) {
        const size_t other = (image + offset) % images;
        for (int64_t row = detection_starts[image]; row < detection_starts[image + 1]; ++row) {
            const Box detection = box_at(detections, row);
            for (int64_t at = object_starts[other]; at < object_starts[other + 1]; ++at) {
                const Box object = box_at(objects, at);
                if (!(2 * intersection(detection, object) >= detection.area)) continue;
                const double iou = overlap(detection, object, false);
                if (!(iou >= 0.5)) continue;
                object_rows.push_back(at);
                detection_rows.push_back(row);
                ious.push_back(iou);
            }
        }
    }
    return py::make_tuple(to_numpy(std::move(object_rows)), to_numpy(std::move(detection_rows)),
                          to_numpy(std::move(ious)));
}

}  // namespace

void register_sample(py::module_& module) {
    module.def("sample_rows", &sample_rows);
    module.def("meetings", &meetings);
}

}  // namespace boxscore
