// Several JSON numbers in a row, with the same text between them.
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

    struct Reading {
        const char* end = nullptr;  // of the last number; null if the text is not such a run
        uint64_t integers = 0;      // a bit for each number that is written as one
    };
    // From padded text. Eight readable bytes must come before a run of four or more, as a list's
    // key does.
    Reading read(const char* text, double* out) const;
};

#ifdef BOXSCORE_AVX2
namespace detail {
// For at least four numbers, at twice the speed.
NumberRun::Reading read_with_avx2(const NumberRun& run, const char* text, double* out);
}  // namespace detail
#endif

BOXSCORE_ALWAYS_INLINE NumberRun::Reading NumberRun::read(const char* text, double* out) const {
#ifdef BOXSCORE_AVX2
    if (count >= 4 && has_avx2) return detail::read_with_avx2(*this, text, out);
#endif
    uint64_t integers = 0;
    for (size_t at = 0;;) {
        const Number number = scan_number(text);
        if (!is_exact(number)) return {};
        out[at] = number.value;
        integers |= uint64_t{number.integer} << at;
        if (++at == count) return {number.end, integers};
        if (!separator_at(number.end)) return {};
        text = number.end + separator_size;
    }
}

}  // namespace boxscore
