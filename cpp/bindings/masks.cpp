// Run-length masks as pycocotools' dicts, and dense masks to masks.
#include "bindings/objects.h"
#include "geometry/box.h"

namespace boxscore {
namespace {

constexpr int64_t max_decoded_pixels = int64_t{1} << 31;

// Becomes _core.MaskFault(fault name, index in the input).
[[noreturn]] void refuse(Fault fault, size_t index) {
    const py::object type = py::module_::import("boxscore._core").attr("MaskFault");
    py::set_error(type, py::make_tuple(fault, index));
    throw py::error_already_set();
}

// Between Python's segmentations and masks.
struct Codec {
    MaskReader reader;
    Column<double> numbers;
    Column<char> packed;
    Column<int64_t> runs;

    void read(py::handle segmentation, size_t index, Mask& mask, Size canvas = {}) {
        packed.clear();
        pack_mask(segmentation.ptr(), numbers, packed);
        const MaybeFault fault = reader.read(packed, canvas, mask);
        if (fault && fault != "odd_polygon") {
            refuse(fault == "no_image_size" && !canvas.known() ? "bad_mask" : *fault, index);
        }
    }

    std::vector<Mask> read_all(const py::sequence& rles) {
        std::vector<Mask> masks(rles.size());
        for (size_t at = 0; at < masks.size(); ++at) read(py::object(rles[at]), at, masks[at]);
        return masks;
    }

    py::dict to_rle(const Mask& mask, bool ends_with_empty_run = false) {
        to_runs(mask, runs);
        if (ends_with_empty_run) runs.push_back(0);
        py::dict rle;
        const Column<char> text = to_rle_text(runs);
        rle["size"_name] = std::array{mask.size.height, mask.size.width};
        rle["counts"_name] = py::bytes(text.data(), text.size());
        return rle;
    }
};

// Calls visit(mask) for each plane of a uint8 array of masks x height x width.
template <class Visit>
void each_plane(const py::array_t<uint8_t>& planes, Visit visit) {
    const Size size{planes.shape(1), planes.shape(2)};
    if (size.too_large()) refuse("huge_image", 0);
    const auto steps_by = [&](py::ssize_t down, py::ssize_t across) {
        return (size.height < 2 || planes.strides(1) == down) &&
               (size.width < 2 || planes.strides(2) == across);
    };
    const bool column_major = steps_by(1, size.height);
    Mask mask;
    for (py::ssize_t at = 0; at < planes.shape(0); ++at) {
        if (column_major || steps_by(size.width, 1)) {
            read_bitmap({planes.data() + at * planes.strides(0), size, !column_major}, mask);
        } else {
            read_bitmap({Array<uint8_t>(planes[py::int_(at)]).data(), size, true}, mask);
        }
        visit(mask);
    }
}

py::list encode_masks(const py::array_t<uint8_t>& planes) {
    Codec codec;
    py::list rles;
    each_plane(planes, [&](const Mask& mask) { rles.append(codec.to_rle(mask)); });
    return rles;
}

// `edges` are those of `count` masks, numbered on from mask to mask with one number between them.
py::list encode_edges(const Array<int64_t>& edges, int64_t count, int64_t height, int64_t width) {
    Mask mask{{height, width}, {}};
    if (mask.size.too_large()) refuse("huge_image", 0);
    Codec codec;
    py::list rles;
    const int64_t step = mask.size.pixels() + 1;
    const int64_t *next = edges.data(), *const end = next + edges.size();
    for (int64_t start = 0; start < count * step; start += step) {
        mask.edges.clear();
        for (; next < end && *next < start + step; ++next) mask.edges.push_back(*next - start);
        rles.append(codec.to_rle(mask));
    }
    return rles;
}

// Each part is an array of masks x height x width, or a list of segmentations.
py::tuple pack_masks(const py::iterable& parts) {
    Codec codec;
    RaggedColumn<char> masks;
    size_t rows = 0;
    for (const py::handle part : parts) {
        if (py::isinstance<py::array>(part)) {
            each_plane(part.cast<py::array_t<uint8_t>>(), [&](const Mask& mask) {
                to_runs(mask, codec.runs);
                pack(masks.open(rows++), MaskKind::runs, mask.size);
                pack_all<int64_t>(masks.values, codec.runs);
            });
        } else {
            for_each_item(part, [](const py::object& rle) { prefetch_values(rle.ptr()); });
            for_each_item(part, [&](const py::object& segmentation) {
                pack_mask(segmentation.ptr(), codec.numbers, masks.open(rows++));
            });
        }
    }
    masks.close(rows);
    return to_numpy(std::move(masks));
}

void require_one_size(const std::vector<Mask>& masks) {
    for (size_t at = 0; at < masks.size(); ++at) {
        if (masks[at].size != masks[0].size) refuse("mask_size", at);
    }
}

py::array decode_masks(const py::sequence& rles) {
    const std::vector<Mask> masks = Codec().read_all(rles);
    require_one_size(masks);
    const Size size = masks.empty() ? Size{0, 0} : masks[0].size;
    if (size.pixels() > max_decoded_pixels) refuse("huge_bitmap", 0);
    py::array pixels = py::module_::import("numpy").attr("zeros")(
        py::make_tuple(size.height, size.width, masks.size()), py::dtype::of<uint8_t>(), "F");
    auto* plane = static_cast<uint8_t*>(pixels.mutable_data());
    for (const Mask& mask : masks) paint(mask, std::exchange(plane, plane + size.pixels()));
    return pixels;
}

py::array mask_areas(const py::sequence& rles) {
    Codec codec;
    Mask mask;
    Column<int64_t> areas(rles.size());
    for (size_t at = 0; at < areas.size(); ++at) {
        codec.read(py::object(rles[at]), at, mask);
        areas[at] = mask.area();
    }
    if (std::ranges::any_of(areas, [](int64_t area) { return area > UINT32_MAX; })) {
        return to_numpy(std::move(areas));
    }
    py::array_t<uint32_t> narrow(areas.size());
    std::ranges::transform(areas, narrow.mutable_data(),
                           [](int64_t area) { return uint32_t(area); });
    return narrow;
}

py::array mask_boxes(const py::sequence& rles) {
    Codec codec;
    Mask mask;
    const size_t count = rles.size();
    py::array_t<double> boxes({count, size_t{4}});
    for (size_t at = 0; at < count; ++at) {
        codec.read(py::object(rles[at]), at, mask);
        std::ranges::copy(mask.bounds(), boxes.mutable_data() + 4 * at);
    }
    return boxes;
}

// Of the first `count` masks with the rest.
py::array mask_overlaps(const py::sequence& rles, size_t count, const Array<bool>& crowds) {
    const std::vector<Mask> all = Codec().read_all(rles);
    const auto rows = std::span(all).first(count), columns = std::span(all).subspan(count);
    Column<double> areas;
    for (const Mask& mask : all) areas.push_back(static_cast<double>(mask.area()));
    const auto box_of = [](const Mask& mask) {
        return to_box(mask.bounds().data(), BoxFormat::xywh);
    };
    py::array_t<double> matrix({rows.size(), columns.size()});
    double* out = matrix.mutable_data();
    for (size_t i = 0; i < rows.size(); ++i) {
        for (size_t j = 0; j < columns.size(); ++j) {
            // -1 is pycocotools' sign for masks that meet but cannot be compared.
            *out++ = rows[i].size == columns[j].size
                         ? overlap(rows[i], areas[i], columns[j], areas[count + j], crowds.at(j))
                     : intersection(box_of(rows[i]), box_of(columns[j])) > 0 ? -1
                                                                             : 0;
        }
    }
    return matrix;
}

py::dict merge_masks(const py::sequence& rles, bool intersect) {
    Codec codec;
    std::vector<Mask> masks = codec.read_all(rles);
    if (masks.empty()) return py::dict("size"_a = std::array{0, 0}, "counts"_a = py::bytes());
    require_one_size(masks);
    for (size_t at = 1; at < masks.size(); ++at) merge_into(masks[0], masks[at], intersect);
    return codec.to_rle(masks[0]);
}

// Each segmentation is polygons, which are drawn as one mask, or a run-length dict.
py::list compress_masks(const py::sequence& segmentations, double height, double width) {
    Codec codec;
    Mask mask;
    py::list rles;
    for (size_t at = 0; at < segmentations.size(); ++at) {
        codec.read(py::object(segmentations[at]), at, mask, to_size(height, width));
        // A mask forgets a last run of no background, which pycocotools would write.
        const bool listed = codec.packed[0] == static_cast<char>(MaskKind::runs);
        const size_t count = codec.numbers.size();
        rles.append(
            codec.to_rle(mask, listed && count > 1 && count % 2 && codec.numbers.back() == 0));
    }
    return rles;
}

}  // namespace

void register_masks(py::module_& module) {
    module.attr("MaskFault") =
        steal(PyErr_NewException("boxscore._core.MaskFault", nullptr, nullptr));
    module.def("encode_masks", &encode_masks);
    module.def("encode_edges", &encode_edges);
    module.def("pack_masks", &pack_masks);
    module.def("decode_masks", &decode_masks);
    module.def("mask_areas", &mask_areas);
    module.def("mask_boxes", &mask_boxes);
    module.def("mask_overlaps", &mask_overlaps);
    module.def("merge_masks", &merge_masks);
    module.def("compress_masks", &compress_masks);
}

}  // namespace boxscore
