// The images that an Evaluator holds back; see boxscore/streaming/held.py.
#include "bindings/stacking.h"

namespace boxscore {
namespace {

// A batch that would take the numbers of one side past this count is not held.
constexpr size_t most_numbers = 1 << 19;

// The arrays under one key, end to end.
struct Stack {
    py::object key;
    bool is_present = false;
    std::vector<int64_t> row_shape = {};
    size_t width = 0;
    Column<double> numbers = {};
};

// The detections or the ground truth. Its form is which arrays a dict has, and of what width.
class HeldSide {
  public:
    // The first key is that of the labels, and the second that of the geometry.
    explicit HeldSide(const py::tuple& keys) : has_masks_(keys[1].cast<std::string>() == "masks") {
        for (const py::handle key : keys) {
            if (!key.equal("masks"_name))
                stacks_.push_back({py::reinterpret_borrow<py::object>(key)});
        }
    }

    // After false, it needs keep(). `size` is the image's, or else becomes that of its masks.
    bool add(const py::dict& image, const py::tuple& torch, bool learns_form, Size& size) {
        int64_t rows = -1;
        for (Stack& stack : stacks_) {
            PyObject* const value = PyDict_GetItem(image.ptr(), stack.key.ptr());
            const Block block = value ? read_block(value, torch) : Block{};
            if (rows < 0 && block.is_readable()) rows = block.shape[0];
            if (rows < 0 || (value && !(block.is_readable() && block.shape[0] == rows)))
                return false;
            if (rows && !has_form_ && learns_form) learn(stack, block);
            if (rows && !append(stack, block)) return false;
        }
        if (rows && !has_masks_ && !stacks_[1].is_present) return false;
        if (has_masks_ && !add_masks(PyDict_GetItem(image.ptr(), "masks"_name.ptr()), rows, size))
            return false;
        has_form_ |= rows > 0;
        counts_.push_back(rows);
        rows_ += rows;
        return true;
    }

    // Drops all but the first images.
    void keep(size_t images) {
        for (; counts_.size() > images; counts_.pop_back()) rows_ -= counts_.back();
        for (Stack& stack : stacks_) stack.numbers.resize(rows_ * stack.width);
        if (masks_.starts.size() > rows_) masks_.open(rows_), masks_.starts.resize(rows_);
    }

    size_t images() const { return counts_.size(); }
    size_t numbers() const {
        size_t total = masks_.values.size() / sizeof(double);
        for (const Stack& stack : stacks_) total += stack.numbers.size();
        return total;
    }

    // A copy: one dict as if all were one image, and each image's count of rows.
    py::tuple columns() {
        py::dict out;
        out[stacks_[0].key] = py::array_t<double>(0);
        for (const Stack& stack : stacks_) {
            if (!stack.is_present) continue;
            std::vector<int64_t> shape = stack.row_shape;
            shape.insert(shape.begin(), rows_);
            out[stack.key] = py::array_t<double>(shape, stack.numbers.data());
        }
        if (has_masks_) {
            RaggedColumn<char> masks;
            masks.values.append(masks_.values.data(), masks_.values.size());
            masks.starts.append(masks_.starts.data(), masks_.starts.size());
            masks.close(rows_);
            out["masks"_name] = to_numpy(std::move(masks));
        }
        return py::make_tuple(out, counts_);
    }

  private:
    static void learn(Stack& stack, const Block& block) {
        if (!(stack.is_present = block.data)) return;
        stack.row_shape.assign(block.shape.begin() + 1, block.shape.end());
        stack.width = block.size() / block.shape[0];
    }

    bool append(Stack& stack, const Block& block) {
        if (!block.data || !stack.is_present) return !block.data && !stack.is_present;
        if (!stack.width || !std::ranges::equal(block.shape.subspan(1), stack.row_shape))
            return false;
        if (numbers() + block.size() > most_numbers) return false;
        const std::span added(stack.numbers.extend(block.size()), block.size());
        block.copy_to(added.data());
        // Integers up to here are exact, and products of any such numbers are finite.
        size_t sound = 0;
        for (const double value : added) sound += std::abs(value) < 0x1p53;
        const auto is_whole = [](double value) { return value == double(int64_t(value)); };
        const bool must_be_whole = block.real && &stack == &stacks_[0];
        return sound == added.size() && (!must_be_whole || std::ranges::all_of(added, is_whole));
    }

    // False unless they are a list of faultless run-length masks of one size.
    bool add_masks(PyObject* masks, int64_t rows, Size& size) {
        if (!masks) return !rows;
        if (!PyList_CheckExact(masks) || PyList_GET_SIZE(masks) != rows) return false;
        size_t row = rows_;
        bool sound = true;
        for_each_item(masks, [](const py::object& rle) { prefetch_values(rle.ptr()); });
        for_each_item(masks, [&](const py::object& rle) {
            if (!(sound = sound && PyDict_CheckExact(rle.ptr()))) return;
            pack_mask(rle.ptr(), scratch_, masks_.open(row));
            const auto packed = std::span<const char>(masks_.values).subspan(masks_.starts[row++]);
            if (!size.known()) size = stated_size(packed);
            sound = read_quickly(packed, size, quick_) ||
                    (!reader_.read(packed, size, mask_) && mask_.size == size);
        });
        return sound && row == rows_ + rows;
    }

    bool has_masks_, has_form_ = false;
    std::vector<Stack> stacks_;
    RaggedColumn<char> masks_;
    std::vector<int64_t> counts_;
    size_t rows_ = 0;
    Column<double> scratch_;
    QuickRleText quick_;
    MaskReader reader_;
    Mask mask_;
};

class HeldImages {
  public:
    explicit HeldImages(const py::tuple& keys) : detections_(keys), truth_(keys) {}

    // All of the images or none. Unless `learns_form`, they must be like those before.
    bool add(const py::sequence& detections, const py::sequence& truth, const py::tuple& torch,
             bool learns_form) {
        const size_t before = truth_.images();
        bool sound = true;
        try {
            for (size_t at = 0; sound && at < truth.size(); ++at) {
                sound = add_image(detections[at], truth[at], torch, learns_form);
            }
        } catch (...) {
            keep(before);
            throw;
        }
        if (!sound) keep(before);
        return sound;
    }

    void keep(size_t images) {
        detections_.keep(images), truth_.keep(images);
        sizes_.resize(2 * images);
    }

    bool is_full() const {
        return std::max(detections_.numbers(), truth_.numbers()) + 100 * truth_.images() >
               most_numbers / 2;
    }

    // Each side's columns, and each image's height and width.
    py::tuple columns() {
        return py::make_tuple(detections_.columns(), truth_.columns(),
                              py::array_t<double>(sizes_.size(), sizes_.data()));
    }

  private:
    bool add_image(const py::object& found, const py::object& truth, const py::tuple& torch,
                   bool learns_form) {
        if (!PyDict_CheckExact(found.ptr()) || !PyDict_CheckExact(truth.ptr())) return false;
        for (const py::handle key : {"height"_name, "width"_name}) {
            PyObject* const value = PyDict_GetItem(truth.ptr(), key.ptr());
            const std::optional<double> length = value ? to_number(value) : std::nan("");
            if (!length) return false;
            sizes_.push_back(*length);
        }
        Size size = to_size(sizes_.end()[-2], sizes_.back());
        return truth_.add(truth, torch, learns_form, size) &&
               detections_.add(found, torch, learns_form, size);
    }

    HeldSide detections_, truth_;
    Column<double> sizes_;
};

}  // namespace

void register_held(py::module_& module) {
    py::class_<HeldImages>(module, "HeldImages")
        .def(py::init<const py::tuple&>())
        .def("add", &HeldImages::add)
        .def("keep", &HeldImages::keep)
        .def("is_full", &HeldImages::is_full)
        .def("columns", &HeldImages::columns);
}

}  // namespace boxscore
