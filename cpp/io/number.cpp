#include "io/number.h"

#include <algorithm>
#include <limits>

namespace boxscore {
namespace detail {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

// Appends the digits at `text` to `value`, modulo 2^64, and returns their end.
const char* take_digits(const char* text, uint64_t& value) {
    for (; is_digit(*text); ++text) value = 10 * value + static_cast<uint64_t>(*text - '0');
    return text;
}

Number scan_word(const char* text, const char* first) {
    using Limits = std::numeric_limits<double>;
    const double infinite = *text == '-' ? -Limits::infinity() : Limits::infinity();
    const std::string_view start(first, 8);
    for (const std::string_view word : {"NaN", "Infinity", "nan", "inf"}) {
        if (!start.starts_with(word)) continue;
        const bool nan = (word[0] | 0x20) == 'n';
        const bool json = word == "NaN" ? text == first : word == "Infinity" && *text != '+';
        return {nan ? Limits::quiet_NaN() : infinite, first + word.size(), false, json};
    }
    return {};
}

}  // namespace

Number scan_unusual_number(const char* text) {
    const bool negative = *text == '-';
    const char* const first = text + (negative || *text == '+');
    uint64_t digits = 0;
    const char* const point = take_digits(first, digits);
    const char* end = *point == '.' ? take_digits(point + 1, digits) : point;
    if (end - first == (*point == '.')) return scan_word(text, first);

    const bool json =
        *text != '+' && point > first && end != point + 1 && (*first != '0' || point == first + 1);
    const char* const leading = std::find_if(first, end, [](char c) { return c > '0'; });
    const auto significant = std::count_if(leading, end, is_digit);
    int64_t power = end == point ? 0 : point + 1 - end;
    if ((*end | 0x20) == 'e') {
        const char sign = end[1];
        end += 1 + (sign == '-' || sign == '+');
        if (!is_digit(*end)) return {};
        int64_t exponent = 0;
        for (; is_digit(*end); ++end)
            exponent = std::min<int64_t>(10 * exponent + *end - '0', 1 << 30);
        power += sign == '-' ? -exponent : exponent;
    }
    double value;
    if (significant > 19 || std::abs(power) > 300 ||
        !simdjson::builtin::numberparsing::compute_float_64(power, digits, false, value)) {
        value = simdjson::internal::from_chars(first);
    }
    return {negative ? -value : value, end, end == point, json};
}

}  // namespace detail

std::optional<double> to_number(std::string_view text) {
    text = trim(text);
    if (text.empty()) return {};
    const Number number = scan_number(text.data());
    if (number.end != text.data() + text.size()) return {};
    return number.value;
}

}  // namespace boxscore
