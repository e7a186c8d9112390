// Columns and their tape back to what json.load would have returned.
#include <unordered_map>

#include "bindings/ledger.h"
#include "io/json/masks.h"
#include "io/json/tape.h"
#include "io/source.h"

namespace boxscore {
namespace {

class JsonLoader {
  public:
    py::object load(std::string_view text) {
        if (text.size() == 1 && text[0] >= '0' && text[0] <= '9') return py::int_(text[0] - '0');
        if (text.starts_with('[')) {
            if (py::object numbers = load_numbers(text)) return numbers;
        }
        if (is_plain_string(text)) return py::str(text.substr(1, text.size() - 2));
        try {
            json::value value = parser_.parse(text);
            return convert(value, 0);
        } catch (const simdjson::simdjson_error&) {
            // Huge integers, lone surrogates, deep nesting and errors are left to Python.
            return py::module_::import("json").attr("loads")(py::str(text));
        }
    }

    const py::object& key(std::string_view quoted) {
        py::object& known = keys_[quoted];
        if (!known) known = load(quoted);
        return known;
    }

  private:
    static bool is_plain_string(std::string_view text) {
        return text.size() >= 2 && text.front() == '"' && text.back() == '"' &&
               std::all_of(text.begin() + 1, text.end() - 1, [](unsigned char each) {
                   return each >= ' ' && each < 127 && each != '"' && each != '\\';
               });
    }

    // Polygons are most of a data set, and are read in one pass. Null for any text but lists of
    // plain numbers.
    py::object load_numbers(std::string_view text) {
        padded_.clear();
        padded_.append(text.data(), text.size());
        add_padding(padded_);
        const char* at = padded_.data();
        py::object list = number_list(at, 0);
        return at == padded_.data() + text.size() ? list : py::object();
    }

    py::object number_list(const char*& at, int depth) {
        const size_t start = stack_.size();
        do {
            while (is_space(*++at)) {
            }
            py::object item;
            if (*at == '[') {
                if (depth < 2) item = number_list(at, depth + 1);
            } else if (const Number number = scan_number(at); is_exact(number)) {
                item = to_object(number);
                at = number.end;
            }
            if (!item) return stack_.resize(start), item;
            stack_.push_back(std::move(item));
            while (is_space(*at)) ++at;
        } while (*at == ',');
        py::list list = pop_list(start);
        return *at++ == ']' ? py::object(std::move(list)) : py::object();
    }

    static py::object to_object(const Number& number) {
        return steal(number.integer ? PyLong_FromLongLong(static_cast<long long>(number.value))
                                    : PyFloat_FromDouble(number.value));
    }

    py::list pop_list(size_t start) {
        py::list list(stack_.size() - start);
        for (size_t at = start; at < stack_.size(); ++at) {
            PyList_SET_ITEM(list.ptr(), at - start, stack_[at].release().ptr());
        }
        stack_.resize(start);
        return list;
    }

    py::object convert(json::value& value, int depth) {
        if (depth > 32) reject_json();
        const char first = first_letter(value);
        if (first == '"') return py::str(value.get_string().value());
        if (first == '[') {
            const size_t start = stack_.size();
            for (json::value element : value.get_array())
                stack_.push_back(convert(element, depth + 1));
            return pop_list(start);
        }
        if (first == '{') {
            py::dict object;
            for (json::field member : value.get_object()) {
                const py::str name(member.unescaped_key().value());
                object[name] = convert(member.value(), depth + 1);
            }
            return object;
        }
        const Number number = json_number(value.raw_json_token());
        if (!number.end) {
            const std::string_view word = skip(value);
            return word == "null" ? py::object(py::none()) : py::bool_(word == "true");
        }
        if (!is_exact(number)) reject_json();
        return to_object(number);
    }

    PieceParser parser_;
    Column<char> padded_;
    std::vector<py::object> stack_;
    std::unordered_map<std::string_view, py::object> keys_;
};

class Restorer {
  public:
    Restorer(const py::object& table, const py::object& ids, bool of_images)
        : image_ids_(table.attr("image").attr("values")),
          category_ids_(table.attr("cls").attr("values")) {
        views_.bind(table_, table);
        views_.bind(images_, table.attr("image").attr("codes"));
        views_.bind(classes_, table.attr("cls").attr("codes"));
        views_.bind(ids_, ids);
        for (const std::string_view name : field_names) names_.push_back(py::str(name));
        if (of_images) names_[size_t(Field::image_id)] = names_[size_t(Field::id)];
    }

    py::object restore(TapeReader& tape, Row row, JsonLoader& loader) const {
        py::object record = py::dict();
        tape.read(
            [&](Field field, std::string_view detail) {
                set(record, names_[size_t(field)], value(field, row, detail, loader));
            },
            [&](std::string_view key, std::string_view text) {
                if (key.empty()) return void(record = loader.load(text));
                set(record, loader.key(key), loader.load(text));
            });
        return record;
    }

    // An image's records lie far apart, so memory is asked for all of them before any is built.
    void prefetch_columns(Row row) const {
        prefetch(&images_[row]), prefetch(&classes_[row]);
        if (!table_.boxes.empty()) prefetch(table_.box(row));
        if (!table_.areas.empty()) prefetch(&table_.areas[row]);
        if (!table_.masks.begin.empty()) prefetch(&table_.masks.begin[row]);
    }

    void prefetch_id(Row row) const {
        if (!ids_.empty()) prefetch(&ids_[row]);
    }

    void prefetch_mask(Row row) const { prefetch_start(table_.masks[row]); }

    // 0 unless the id is a plain integer.
    int64_t plain_id(Row row) const { return ids_.empty() ? 0 : ids_[row]; }

  private:
    static void set(py::handle dict, py::handle key, py::handle value) {
        if (PyDict_SetItem(dict.ptr(), key.ptr(), value.ptr())) throw py::error_already_set();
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

    Views views_;
    Table table_;
    std::span<const int32_t> images_, classes_;
    std::span<const int64_t> ids_;
    py::list image_ids_, category_ids_;
    std::vector<py::object> names_;
};

std::span<const char> as_chars(const Array<uint8_t>& bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(bytes.size())};
}

py::tuple member_numbers(const Array<uint8_t>& tape, std::string_view key, size_t threads) {
    const std::span<const char> steps = as_chars(tape);
    return to_numpy(without_gil(
        threads, [&](const Workers& workers) { return read_member_numbers(steps, key, workers); }));
}

py::list restore_records(const py::object& table, const py::object& ids,
                         const Array<uint8_t>& bytes, bool of_images, size_t begin, size_t end) {
    Restorer restorer(table, ids, of_images);
    TapeReader tape(as_chars(bytes));
    JsonLoader loader;
    py::list records;
    for (Row row = 0; row < end && !tape.at_end(); ++row) {
        row < begin ? tape.skip() : records.append(restorer.restore(tape, row, loader));
        if (row % 4096 == 0 && PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    return records;
}

// Finds any record of a file by its row or its id. It writes to no memory as it does so, so forked
// processes go on sharing all of it.
class RecordFinder {
  public:
    RecordFinder(const py::object& table, const py::object& ids, Array<uint8_t> tape,
                 bool of_images)
        : restorer_(table, ids, of_images), tape_(std::move(tape)) {
        for (TapeReader reader(as_chars(tape_)); !reader.at_end(); reader.skip()) {
            if (rows_++ % stride == 0) places_.push_back(reader);
        }
    }

    py::list records(const std::vector<Row>& rows) {
        const Lease loader(*this);
        py::list found(rows.size());
        for (size_t at = 0; at < rows.size(); ++at) {
            if (at % 16 == 0)
                prefetch_rows(std::span(rows).subspan(at, std::min<size_t>(16, rows.size() - at)));
            TapeReader tape = tape_at(rows[at]);
            found[at] = restorer_.restore(tape, rows[at], *loader.held);
            if (at % 4096 == 4095 && PyErr_CheckSignals() != 0) throw py::error_already_set();
        }
        return found;
    }

    py::list ids(const std::vector<Row>& rows) {
        for (const Row row : std::span(rows).first(std::min<size_t>(rows.size(), 32)))
            restorer_.prefetch_id(checked(row));
        py::list found(rows.size());
        for (size_t at = 0; at < rows.size(); ++at) found[at] = id_at(rows[at]);
        return found;
    }

    // Chains the rows by the hashes of their ids, later rows first.
    void index_ids() {
        Column<Row> heads(rows_ + 1, none), next(rows_, none);
        for (Row row = 0; row < rows_; ++row) {
            const int64_t plain = restorer_.plain_id(row);
            const bool is_own_hash = plain > 0 && plain < INT32_MAX;
            const Py_hash_t hash = is_own_hash ? plain : PyObject_Hash(id_at(row).ptr());
            if (hash == -1) PyErr_Clear();  // a list, which nobody can ask for
            next[row] = std::exchange(heads[static_cast<size_t>(hash) % heads.size()], row);
        }
        heads_ = std::move(heads), next_ = std::move(next);
    }

    std::vector<Row> rows_of(const py::object& ids) {
        const py::tuple wanted(ids);
        std::vector<Row> rows(wanted.size());
        for (size_t at = 0; at < rows.size(); ++at) {
            rows[at] = Row(static_cast<size_t>(py::hash(PyTuple_GET_ITEM(wanted.ptr(), at))) %
                           heads_.size());
            prefetch(&heads_[rows[at]]);
        }
        for (size_t at = 0; at < rows.size(); ++at) {
            const py::handle id = PyTuple_GET_ITEM(wanted.ptr(), at);
            Row row = heads_[rows[at]];
            while (row != none && !id_at(row).equal(id)) row = next_[row];
            if (row == none || id.is_none()) {
                py::set_error(PyExc_KeyError, py::make_tuple(id));
                throw py::error_already_set();
            }
            rows[at] = row;
        }
        return rows;
    }

  private:
    static constexpr Row stride = 4, none = UINT32_MAX;

    // Making an object can let another thread run, which must then get a loader of its own.
    struct Lease {
        explicit Lease(RecordFinder& finder) : spare(finder.loader_), held(std::move(spare)) {
            if (!held) held = std::make_unique<JsonLoader>();
        }
        ~Lease() { spare = std::move(held); }

        std::unique_ptr<JsonLoader>& spare;
        std::unique_ptr<JsonLoader> held;
    };

    void prefetch_rows(std::span<const Row> rows) const {
        for (const Row row : rows)
            prefetch(&places_[checked(row) / stride]), restorer_.prefetch_columns(row);
        for (const Row row : rows)
            places_[row / stride].prefetch_next(), restorer_.prefetch_mask(row);
    }

    TapeReader tape_at(Row row) const {
        TapeReader tape = places_[checked(row) / stride];
        for (Row skipped = row % stride; skipped; --skipped) tape.skip();
        return tape;
    }

    Row checked(Row row) const { return row < rows_ ? row : throw py::index_error(); }

    py::object id_at(Row row) {
        if (const int64_t plain = restorer_.plain_id(checked(row))) return py::int_(plain);
        py::object id = py::none();
        const Lease loader(*this);
        tape_at(row).read(
            [&](Field field, std::string_view) {
                if (field == Field::id) id = py::int_(0);
            },
            [&](std::string_view key, std::string_view text) {
                if (key == "\"id\"") id = loader.held->load(text);
            });
        return id;
    }

    Restorer restorer_;
    Array<uint8_t> tape_;
    Row rows_ = 0;
    std::vector<TapeReader> places_;  // of every few rows
    Column<Row> heads_ = Column<Row>(1, none), next_;
    std::unique_ptr<JsonLoader> loader_;
};

}  // namespace

void register_restoring(py::module_& module) {
    register_ledger(module);
    py::class_<RecordFinder>(module, "RecordFinder")
        .def(py::init<const py::object&, const py::object&, Array<uint8_t>, bool>())
        .def("records", &RecordFinder::records)
        .def("ids", &RecordFinder::ids)
        .def("index_ids", &RecordFinder::index_ids)
        .def("rows_of", &RecordFinder::rows_of);
    module.def("member_numbers", &member_numbers, "tape"_a, "key"_a, "threads"_a);
    module.def("restore_records", &restore_records, "table"_a, "ids"_a, "tape"_a, "of_images"_a,
               "begin"_a, "end"_a);
}

}  // namespace boxscore
