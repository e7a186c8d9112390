// Columns and their tape back to what json.load would have returned.
#include <unordered_map>

#include "bindings/common.h"
#include "io/json/masks.h"
#include "io/json/tape.h"

namespace boxscore {
namespace {

class JsonLoader {
  public:
    py::object load(std::string_view text) {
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
    py::object convert(json::value& value, int depth) {
        if (depth > 32) reject_json();
        const char first = first_letter(value);
        if (first == '"') return py::str(value.get_string().value());
        if (first == '[') {
            const size_t start = stack_.size();
            for (json::value element : value.get_array())
                stack_.push_back(convert(element, depth + 1));
            py::list list(stack_.size() - start);
            for (size_t at = start; at < stack_.size(); ++at) {
                PyList_SET_ITEM(list.ptr(), at - start, stack_[at].release().ptr());
            }
            stack_.resize(start);
            return list;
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
        if (!number.integer) return py::float_(number.value);
        if (std::abs(number.value) >= 0x1p53) reject_json();
        return py::int_(static_cast<int64_t>(number.value));
    }

    PieceParser parser_;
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

    py::object restore(TapeReader& tape, Row row) {
        py::object record = py::dict();
        tape.read(
            [&](Field field, std::string_view detail) {
                record[names_[size_t(field)]] = value(field, row, detail);
            },
            [&](std::string_view key, std::string_view text) {
                if (key.empty()) return void(record = loader_.load(text));
                record[loader_.key(key)] = loader_.load(text);
            });
        return record;
    }

  private:
    py::object value(Field field, Row row, std::string_view detail) {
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
            default: return mask(Unpacker(table_.masks[row]), static_cast<RleLayout>(detail[0]));
        }
    }

    py::object mask(Unpacker bytes, RleLayout layout) {
        if (bytes.take<MaskKind>() == MaskKind::json) return loader_.load(bytes.rest());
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
    JsonLoader loader_;
};

std::span<const char> as_chars(const Array<uint8_t>& bytes) {
    return {reinterpret_cast<const char*>(bytes.data()), static_cast<size_t>(bytes.size())};
}

py::tuple member_numbers(const Array<uint8_t>& tape, std::string_view key) {
    return to_numpy(read_member_numbers(as_chars(tape), key));
}

py::list restore_records(const py::object& table, const py::object& ids,
                         const Array<uint8_t>& bytes, bool of_images, size_t begin, size_t end) {
    Restorer restorer(table, ids, of_images);
    TapeReader tape(as_chars(bytes));
    py::list records;
    for (Row row = 0; row < end && !tape.at_end(); ++row) {
        row < begin ? tape.skip() : records.append(restorer.restore(tape, row));
        if (row % 4096 == 0 && PyErr_CheckSignals() != 0) throw py::error_already_set();
    }
    return records;
}

}  // namespace

void register_restoring(py::module_& module) {
    module.def("member_numbers", &member_numbers, "tape"_a, "key"_a);
    module.def("restore_records", &restore_records, "table"_a, "ids"_a, "tape"_a, "of_images"_a,
               "begin"_a, "end"_a);
}

}  // namespace boxscore
