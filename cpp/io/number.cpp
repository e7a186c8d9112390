#include "io/number.h"

#include <algorithm>
#include <charconv>
#include <cstdlib>
#include <limits>
#include <string>

namespace boxscore {
namespace detail {
namespace {

bool is_digit(char letter) { return letter >= '0' && letter <= '9'; }

const char* skip_digits(const char* text) {
    while (is_digit(*text)) ++text;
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

// `text` is worth its `digits`, less their point, times ten to the `power`.
double round_decimal([[maybe_unused]] std::string_view text, std::string_view digits,
                     int64_t power) {
#ifdef __cpp_lib_to_chars
    double value;
    if (std::from_chars(text.data(), text.data() + text.size(), value).ec == std::errc{})
        return value;
#endif
    // Slower, but always there, and it overflows as Python does. With no point, no locale matters.
    std::string plain(digits);
    std::erase(plain, '.');
    return std::strtod((plain + 'e' + std::to_string(power)).c_str(), nullptr);
}

}  // namespace

Number scan_unusual_number(const char* text) {
    const bool negative = *text == '-';
    const char* const first = text + (negative || *text == '+');
    const char* const point = skip_digits(first);
    const char* end = *point == '.' ? skip_digits(point + 1) : point;
    if (end - first == (*point == '.')) return scan_word(text, first);

    const bool json =
        *text != '+' && point > first && end != point + 1 && (*first != '0' || point == first + 1);
    const std::string_view digits(first, end);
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
    const double value = round_decimal({first, end}, digits, power);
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
