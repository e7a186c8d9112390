// The sample on which other readings of the input are tried; see engine/misread.
#include <cstring>
#include <map>
#include <numeric>

#include "bindings/common.h"
#include "geometry/box.h"

namespace boxscore {
namespace {

constexpr size_t most_objects = 512, fewest_detections = 8, most_detections = 16;  // per image

// Calls visit(image, begin, end) for each stretch of rows of one image that takes part.
template <class Visit>
void for_each_run(const Positions& image, size_t first, size_t last, Visit visit) {
    constexpr size_t step = 8;  // an image's rows are mostly together, so compare several at once
    const std::span<const int32_t> codes = image.codes.first(last);
    for (size_t begin = first, end = first; begin < codes.size(); begin = end) {
        while (end + step < codes.size() && codes[end] == codes[end + step] &&
               !std::memcmp(&codes[end], &codes[end + 1], step * sizeof(int32_t)))
            end += step;
        while (end < codes.size() && codes[end] == codes[begin]) ++end;
        if (image[begin] >= 0) visit(image[begin], begin, end);
    }
}

struct Sampled {
    Table table;
    Positions image;
    std::vector<std::pair<Row, Row>> spans;  // of each image's rows

    Sampled(Views& views, const py::object& side, size_t images) : spans(images, {UINT32_MAX, 0}) {
        views.bind(table, side.attr("table"_name));
        views.bind(image, side.attr("image"_name));
        for_each_run(image, 0, image.codes.size(), [&](int32_t at, size_t begin, size_t end) {
            spans[at] = {std::min(spans[at].first, Row(begin)), Row(end)};
        });
    }

    bool has_rows(size_t image_at) const { return spans[image_at].second > 0; }

    double score(size_t row) const {
        return table.scores.empty() || std::isnan(table.scores[row]) ? -infinity
                                                                     : table.scores[row];
    }

    // A hash of an image's first row, as a fraction of 26 bits.
    double fingerprint(size_t image_at) const {
        uint64_t hash = 1;
        const auto row = static_cast<Row>(spans[image_at].first);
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

    // The rows of each of these images.
    std::vector<std::vector<int64_t>> rows_of(std::span<const int64_t> images) const {
        std::vector<std::vector<int64_t>> rows(images.size());
        std::vector<int32_t> slots(spans.size(), -1);
        std::map<size_t, size_t> wanted;
        for (size_t slot = 0; slot < images.size(); ++slot) {
            slots[images[slot]] = static_cast<int32_t>(slot);
            wanted.insert(spans[images[slot]]);
        }
        size_t done = 0;  // spans overlap where rows are shuffled
        for (const auto& [first, last] : wanted) {
            for_each_run(image, std::max(first, done), last,
                         [&](int32_t at, size_t row, size_t end) {
                             while (slots[at] >= 0 && row < end) rows[slots[at]].push_back(row++);
                         });
            done = std::max(done, last);
        }
        return rows;
    }
};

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
py::object sample_rows(const py::object& scene, double ceiling, size_t most_images) {
    const py::object truth_side = scene.attr("truth"_name);
    const py::object detection_side = scene.attr("detections"_name);
    const size_t images = py::len(scene.attr("image_ids"_name));
    Views views;
    const Sampled truth(views, truth_side, images), detections(views, detection_side, images);
    std::map<double, int64_t> chosen;
    for (size_t at = 0; at < images; ++at) {
        if (!truth.has_rows(at) || !detections.has_rows(at)) continue;
        double key = truth.fingerprint(at);
        if (key < ceiling) key += detections.fingerprint(at) * 0x1p-26;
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
    const auto objects = truth.rows_of(positions);
    auto found = detections.rows_of(positions);
    for (size_t slot = 0; slot < chosen.size(); ++slot) {
        const size_t count = std::min(objects[slot].size(), most_objects);
        object_counts.push_back(count);
        std::copy_n(objects[slot].begin(), count, std::back_inserter(object_rows));

        // The confident detections are the best ones, as many as the image has objects. Where it
        // has few, the next best come too.
        std::vector<int64_t>& rows = found[slot];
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
