// Decimal text to double, correctly rounded. simdjson does the rounding. The digits are gathered
// here, eight at a time, because its reader refuses Python's NaN and text files' "+1" and ".5".
#pragma once

#include <simdjson.h>

#include <bit>
#include <cstring>
#include <optional>
#include <string_view>

namespace boxscore {

// How many readable bytes must follow any text handed to the parsers.
inline constexpr size_t padding = simdjson::SIMDJSON_PADDING;

struct Number {
    double value = 0;
    const char* end = nullptr;  // null if the text does not start with a number
    bool integer = false;       // written with no fraction or exponent
    bool json = false;          // written as Python's json module reads numbers
};

namespace detail {

// Appends the digits at `text` to `value`, modulo 2^64, and returns their end.
inline const char* take_digits(const char* text, uint64_t& value) {
    static_assert(std::endian::native == std::endian::little);
    static constexpr uint64_t ones = 0x0101010101010101;
    static constexpr uint64_t scales[] = {1,      10,      100,      1000,     10000,
                                          100000, 1000000, 10000000, 100000000};
    for (;;) {
        uint64_t word;
        std::memcpy(&word, text, 8);
        word ^= '0' * ones;
        const uint64_t others = (word | (word + (0x80 - 10) * ones)) & 0x80 * ones;
        const int count = std::countr_zero(others) / 8;
        word = word << (32 - 4 * count) << (32 - 4 * count);
        word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
        word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
        value = value * scales[count] + (word * (1 + (uint64_t{10000} << 32)) >> 32);
        text += count;
        if (count < 8) return text;
    }
}

// Exponents, long mantissas, NaN and the like.
Number scan_unusual_number(const char* text);

inline bool is_digit(char letter) { return static_cast<unsigned char>(letter - '0') < 10; }

}  // namespace detail

// Reads the number at the start of padded text.
simdjson_really_inline Number scan_number(const char* text) {
    const bool negative = *text == '-';
    const char* const first = text + negative;
    uint64_t digits = 0;
    const char* const point = detail::take_digits(first, digits);
    const bool integer = *point != '.';
    const char* const end = integer ? point : detail::take_digits(point + 1, digits);
    const int64_t power = integer ? 0 : point + 1 - end;
    const bool odd =
        (point == first) | (end == point + 1) | ((*first == '0') & (point > first + 1));
    double value;
    if (odd | (end - first > 20 - integer + (*first == '0')) | ((*end | 0x20) == 'e') ||
        !simdjson::builtin::numberparsing::compute_float_64(power, digits, negative, value)) {
        return detail::scan_unusual_number(text);
    }
    return {value, end, integer, true};
}

// The number that is the whole of some padded text, spaces around it aside.
std::optional<double> to_number(std::string_view text);

inline bool is_space(char letter) {
    return letter == ' ' || letter == '\n' || letter == '\r' || letter == '\t';
}

inline std::string_view trim(std::string_view text) {
    while (!text.empty() && is_space(text.back())) text.remove_suffix(1);
    while (!text.empty() && is_space(text.front())) text.remove_prefix(1);
    return text;
}

}  // namespace boxscore
