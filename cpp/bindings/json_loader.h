// JSON text to Python's values. What is not plain, such as an escape, a huge integer, deep nesting
// or an error, is left to json.loads, which takes several times as long.
#pragma once

#include "bindings/common.h"
#include "io/number.h"
#include "io/source.h"

namespace boxscore {

class JsonLoader {
  public:
    py::object load(std::string_view text) {
        padded_.clear();
        padded_.append(text.data(), text.size());
        add_padding(padded_);
        at_ = padded_.data(), end_ = at_ + text.size();
        if (py::object plain = value(0); plain && at_ == end_) return plain;
        items_.clear();
        return py::module_::import("json").attr("loads")(py::str(text));
    }

  private:
    bool accept(char wanted) {
        while (is_space(*at_)) ++at_;
        return *at_ == wanted && ++at_;
    }

    bool accept_word(std::string_view word) {
        return std::string_view(at_, end_).starts_with(word) && (at_ += word.size());
    }

    // Each of these gives null for what is not plain.
    BOXSCORE_ALWAYS_INLINE py::object value(int depth) {
        while (is_space(*at_)) ++at_;
        if (*at_ > '9' || *at_ == '"') return other_value(depth);
        const Number number = scan_number(at_);
        if (!is_exact(number)) return {};
        at_ = number.end;
        return steal(number.integer ? PyLong_FromLongLong(static_cast<long long>(number.value))
                                    : PyFloat_FromDouble(number.value));
    }

    py::object other_value(int depth) {
        if (depth > 32) return {};
        if (accept('[')) return list(depth + 1);
        if (accept('{')) return dict(depth + 1);
        if (accept_word("true")) return py::bool_(true);
        if (accept_word("false")) return py::bool_(false);
        return accept_word("null") ? py::none() : string();
    }

    py::object string() {
        if (!accept('"')) return {};
        const char* const first = at_;
        while (static_cast<unsigned char>(*at_) >= ' ' && *at_ != '"' && *at_ != '\\') ++at_;
        return *at_++ == '"' ? py::str(first, at_ - 1 - first) : py::object();
    }

    py::object list(int depth) {
        const size_t start = items_.size();
        while (!accept(']')) {
            if (items_.size() > start && !accept(',')) return {};
            if (!items_.emplace_back(value(depth))) return {};
        }
        py::list list(items_.size() - start);
        for (size_t at = start; at < items_.size(); ++at) {
            PyList_SET_ITEM(list.ptr(), at - start, items_[at].release().ptr());
        }
        items_.resize(start);
        return list;
    }

    py::object dict(int depth) {
        py::dict dict;
        while (!accept('}')) {
            const py::object key = dict.empty() || accept(',') ? string() : py::object();
            const py::object member = key && accept(':') ? value(depth) : py::object();
            if (!member) return {};
            dict[key] = member;
        }
        return dict;
    }

    Column<char> padded_;
    const char *at_ = nullptr, *end_ = nullptr;
    std::vector<py::object> items_;  // of the lists that are still open
};

}  // namespace boxscore
