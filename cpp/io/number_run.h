// Several JSON numbers in a row, of one kind and with the same text between them.
#pragma once

#include "io/number.h"

namespace boxscore {

struct NumberRun {
    static constexpr size_t max_count = 64, max_separator_size = 8;

    size_t count = 1;
    size_t separator_size = 0;
    uint64_t separator = 0, separator_mask = 0;

    // False if the next number, after this padded text, has to start a run of its own.
    bool extend(std::string_view between) {
        if (count == max_count || between.size() > max_separator_size) return false;
        if (count == 1) {
            separator_size = between.size();
            separator_mask = load_word(leading_bytes(separator_size));
            separator = load_word(between.data());
        }
        if (between.size() != separator_size || !separator_at(between.data())) return false;
        ++count;
        return true;
    }

    bool separator_at(const char* text) const {
        return !((load_word(text) ^ separator) & separator_mask);
    }

    // The end of the last number, or null if the padded text is not such a run. At least eight
    // readable bytes must come before a run of four or more, as a list's key does.
    template <bool integer>
    const char* read(const char* text, double* out) const;
};

namespace detail {

#if defined(__x86_64__) && defined(__GNUC__)
#define BOXSCORE_AVX2
extern const bool has_avx2;
// For at least four real numbers, at twice the speed.
const char* read_reals_avx2(const NumberRun& run, const char* text, double* out);
#endif

}  // namespace detail

template <bool integer>
simdjson_really_inline const char* NumberRun::read(const char* text, double* out) const {
#ifdef BOXSCORE_AVX2
    if (!integer && count >= 4 && detail::has_avx2)
        return detail::read_reals_avx2(*this, text, out);
#endif
    for (const double* const last = out + count - 1;; ++out) {
        const Number number = scan_number(text);
        if (number.integer != integer || !is_exact(number)) return nullptr;
        *out = number.value;
        if (out == last) return number.end;
        if (!separator_at(number.end)) return nullptr;
        text = number.end + separator_size;
    }
}

}  // namespace boxscore
