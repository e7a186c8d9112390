// Columns and their tape back to what json.load would have returned.
#include <unordered_map>

#include "bindings/json_loader.h"
#include "io/json/masks.h"
#include "io/json/tape.h"

namespace boxscore {
namespace {

std::span<const char> as_chars(const Array<uint8_t>& bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(bytes.size())};
}

// Builds any record of a file, and finds it by its id. After index_ids() it writes to next to no
// memory of its own, so forked processes go on sharing it.
class RecordFinder {
  public:
    RecordFinder(const py::object& table, const py::object& ids, Array<uint8_t> tape,
                 bool of_images)
        : image_ids_(table.attr("image").attr("values")),
          category_ids_(table.attr("cls").attr("values")),
          tape_(std::move(tape)),
          places_{TapeReader(as_chars(tape_))} {
        views_.bind(table_, table);
        views_.bind(images_, table.attr("image").attr("codes"));
        views_.bind(classes_, table.attr("cls").attr("codes"));
        views_.bind(ids_, ids);
        for (const std::string_view name : field_names) names_.push_back(py::str(name));
        if (of_images) names_[size_t(Field::image_id)] = names_[size_t(Field::id)];
    }

    py::list records(const std::vector<Row>& rows) {
        JsonLoader loader;
        py::list found(rows.size());
        for (size_t at = 0; at < rows.size(); ++at) {
            if (at % 16 == 0)
                prefetch_rows(std::span(rows).subspan(at, std::min<size_t>(16, rows.size() - at)));
            found[at] = record(rows[at], loader);
            if (at % 4096 == 4095 && PyErr_CheckSignals() != 0) throw py::error_already_set();
        }
        return found;
    }

    py::list ids(const std::vector<Row>& rows) {
        py::list found(rows.size());
        for (size_t at = 0; at < rows.size(); ++at) found[at] = id_at(checked(rows[at]));
        return found;
    }

    // Chains the rows by the hashes of their ids, later rows first.
    void index_ids() {
        Column<Row> heads(table_.size() + 1, none), next(table_.size(), none);
        for (Row row = 0; row < table_.size(); ++row) {
            const int64_t plain = plain_id(row);
            const bool is_own_hash = plain > 0 && plain < INT32_MAX;
            const Py_hash_t hash = is_own_hash ? plain : PyObject_Hash(id_at(row).ptr());
            if (hash == -1) PyErr_Clear();  // a list, which nobody can ask for
            next[row] = std::exchange(heads[static_cast<size_t>(hash) % heads.size()], row);
        }
        places_.reserve(table_.size() / stride + 1);
        prefault(places_.data(), places_.capacity() * sizeof(TapeReader));
        if (table_.size()) tape_at(Row(table_.size() - 1));
        heads_ = std::move(heads), next_ = std::move(next);
    }

    std::vector<Row> rows_of(const py::object& ids) {
        const py::tuple wanted(ids);
        std::vector<Row> rows;
        // All the chains are fetched before any is walked, as they lie far apart.
        for (const py::handle id : wanted)
            rows.push_back(heads_[static_cast<size_t>(py::hash(id)) % heads_.size()]);
        for (size_t at = 0; at < rows.size(); ++at) {
            const py::handle id = PyTuple_GET_ITEM(wanted.ptr(), at);
            Row& row = rows[at];
            while (row != none && !id_at(row).equal(id)) row = next_[row];
            if (row == none || id.is_none()) {
                py::set_error(PyExc_KeyError, py::make_tuple(id));
                throw py::error_already_set();
            }
        }
        return rows;
    }

  private:
    static constexpr Row stride = 4, none = UINT32_MAX;

    Row checked(Row row) const { return row < table_.size() ? row : throw py::index_error(); }

    // The tape is walked once, and only as far as it is asked for.
    TapeReader tape_at(Row row) {
        const auto after = [](TapeReader tape, Row records) {
            for (; records; --records) tape.skip();
            return tape;
        };
        while (places_.size() <= row / stride) places_.push_back(after(places_.back(), stride));
        return after(places_[row / stride], row % stride);
    }

    // An image's records lie far apart, so memory is asked for all of them before any is built.
    void prefetch_rows(std::span<const Row> rows) const {
        for (const Row row : rows) {
            prefetch(&images_[checked(row)]), prefetch(&classes_[row]);
            if (!table_.boxes.empty()) prefetch(table_.box(row));
            if (!table_.areas.empty()) prefetch(&table_.areas[row]);
        }
        for (const Row row : rows) {
            if (row / stride < places_.size()) places_[row / stride].prefetch_next();
            prefetch_start(table_.masks[row]);
        }
    }

    py::object record(Row row, JsonLoader& loader) {
        py::object record = py::dict();
        tape_at(row).read(
            [&](Field field, std::string_view detail) {
                record[names_[size_t(field)]] = value(field, row, detail, loader);
            },
            [&](std::string_view key, std::string_view text) {
                if (key.empty()) return void(record = loader.load(text));
                py::object& name = other_names_[key];
                if (!name) name = loader.load(key);
                record[name] = loader.load(text);
            });
        return record;
    }

    py::object value(Field field, Row row, std::string_view detail, JsonLoader& loader) const {
        const auto number = [&](double value, size_t at = 0) -> py::object {
            const bool integer = at / 8 < detail.size() && detail[at / 8] >> at % 8 & 1;
            return steal(integer && std::isfinite(value) ? PyLong_FromDouble(value)
                                                         : PyFloat_FromDouble(value));
        };
        const auto list = [&](std::span<const double> values) {
            py::list out(values.size());
            for (size_t at = 0; at < values.size(); ++at) {
                PyList_SET_ITEM(out.ptr(), at, number(values[at], at).release().ptr());
            }
            return out;
        };
        switch (field) {
            case Field::image_id: return image_ids_[images_[row]];
            case Field::category_id: return category_ids_[classes_[row]];
            case Field::id: return py::int_(ids_[row]);
            case Field::score: return number(table_.scores[row]);
            case Field::area: return number(table_.areas[row]);
            case Field::bbox: return list({table_.box(row), 4});
            case Field::keypoints: return list(table_.coordinates[row]);
            default:
                return mask(Unpacker(table_.masks[row]), static_cast<RleLayout>(detail[0]), loader);
        }
    }

    static py::object mask(Unpacker bytes, RleLayout layout, JsonLoader& loader) {
        if (bytes.take<MaskKind>() == MaskKind::json) return loader.load(bytes.rest());
        const auto size = bytes.take<Size>();
        py::dict rle;
        if (layout == RleLayout::counts_first) rle["counts"_name] = py::none();
        rle["size"_name] = py::cast(std::array{size.height, size.width});
        rle["counts"_name] = py::str(bytes.rest());
        return rle;
    }

    // 0 unless the id is a plain integer.
    int64_t plain_id(Row row) const { return ids_.empty() ? 0 : ids_[row]; }

    py::object id_at(Row row) {
        if (const int64_t plain = plain_id(row)) return py::int_(plain);
        py::object id = py::none();
        tape_at(row).read(
            [&](Field field, std::string_view) {
                if (field == Field::id) id = py::int_(0);
            },
            [&](std::string_view key, std::string_view text) {
                if (key == "\"id\"") id = JsonLoader().load(text);
            });
        return id;
    }

    Views views_;
    Table table_;
    std::span<const int32_t> images_, classes_;
    std::span<const int64_t> ids_;
    py::list image_ids_, category_ids_;
    std::vector<py::object> names_;
    std::unordered_map<std::string_view, py::object> other_names_;
    Array<uint8_t> tape_;
    std::vector<TapeReader> places_;  // of every few rows
    Column<Row> heads_ = Column<Row>(1, none), next_;
};

py::tuple member_numbers(const Array<uint8_t>& tape, std::string_view key, size_t threads) {
    const std::span<const char> steps = as_chars(tape);
    return to_numpy(without_gil(
        threads, [&](const Workers& workers) { return read_member_numbers(steps, key, workers); }));
}

}  // namespace

void register_restoring(py::module_& module) {
    py::class_<RecordFinder>(module, "RecordFinder")
        .def(py::init<const py::object&, const py::object&, Array<uint8_t>, bool>())
        .def("records", &RecordFinder::records)
        .def("ids", &RecordFinder::ids)
        .def("index_ids", &RecordFinder::index_ids)
        .def("rows_of", &RecordFinder::rows_of);
    module.def("load_json", [](std::string_view text) { return JsonLoader().load(text); });
    module.def("member_numbers", &member_numbers, "tape"_a, "key"_a, "threads"_a);
}

}  // namespace boxscore
