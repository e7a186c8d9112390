// Decimal text to double, correctly rounded in any locale. Python's NaN and text files' "+1" and
// ".5" are numbers too.
#pragma once

#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include "io/bytes.h"

namespace boxscore {

// How many readable bytes must follow any text handed to the parsers.
inline constexpr size_t padding = 64;

struct Number {
    double value = 0;
    const char* end = nullptr;  // null if the text does not start with a number
    bool integer = false;       // written with no fraction or exponent
    bool json = false;          // written as Python's json module reads numbers
};

namespace detail {

inline constexpr double powers_of_ten[] = {1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6};

// What the digits of a long number are worth, by how many of them stand before the point.
struct PlaceValues {
    // Of the first eight. `coarse` has 26 bits, so that its product with them is exact.
    double coarse, fine;
    double rest;  // of the next eleven
};

inline constexpr auto place_values = [] {
    std::array<PlaceValues, 9> values;
    double divisor = 1e8;
    for (PlaceValues& value : values) {
        const double coarse =
            std::bit_cast<double>(std::bit_cast<uint64_t>(1 / divisor) >> 27 << 27);
        value = {coarse, (1 - coarse * divisor) / divisor, 1 / (divisor * 1e11)};
        divisor /= 10;
    }
    return values;
}();

// A number of up to 19 digits and a point, as an exact part and a far smaller one that is off by a
// few units in its last place. False in the rare case that this error could sway the rounding.
inline bool round_long_number(const char* text, size_t whole, size_t count, double& value) {
    // The digits in groups of eight, less the point, and with zeros after the last.
    const char* const present = leading_bytes(count);
    const uint64_t before_point = load_word(leading_bytes(whole));
    const uint64_t front = (load_word(text) & before_point) | (load_word(text + 1) & ~before_point);
    const auto first = static_cast<int32_t>(eight_digits(front & load_word(present)));
    const auto rest =
        static_cast<int64_t>(eight_digits(load_word(text + 9) & load_word(present + 8)) * 1000 +
                             eight_digits((load_word(text + 17) & load_word(present + 16)) << 40));

    const PlaceValues& place = place_values[whole];
    const double exact = first * place.coarse;
    const double small = first * place.fine + static_cast<double>(rest) * place.rest;
    value = exact + small * (1 - 0x1p-49);
    return value >= exact + small * (1 + 0x1p-49);
}

// Exponents, long mantissas, NaN and the like.
Number scan_unusual_number(const char* text);

}  // namespace detail

// Reads the number at the start of padded text. Where it ends is found first and from one look at
// the bytes, so that the processor can start on the next number while it works out this one.
BOXSCORE_ALWAYS_INLINE Number scan_number(const char* text) {
    const auto unusual = [text] {
        // Copied by member, or the compiler would keep the usual result in memory as well.
        const Number number = detail::scan_unusual_number(text);
        return Number{number.value, number.end, number.integer, number.json};
    };
    const char* first = text;
    const bool negative = *text == '-';
    if (negative) [[unlikely]]
        ++first;
    const uint32_t others = bytes_outside(first, '0', '9') | 3u << 30;
    const size_t whole = static_cast<unsigned>(std::countr_zero(others));
    const uint64_t word = load_word(first);
    const bool zero = *first == '0';
    if (whole - 1 > (zero ? 0 : 7)) [[unlikely]]
        return unusual();
    if (first[whole] != '.') {
        if ((first[whole] | 0x20) == 'e') [[unlikely]]
            return unusual();
        const double value = static_cast<int32_t>(eight_digits(word << (64 - 8 * whole)));
        return {negative ? -value : value, first + whole, true, true};
    }

    const size_t length = static_cast<unsigned>(std::countr_zero(others & (others - 1)));
    const size_t places = length - whole - 1, count = length - 1 - zero;
    if (places == 0 || (first[length] | 0x20) == 'e') [[unlikely]]
        return unusual();
    double value;
    if (length <= 8) {
        // The whole part moves onto the point. One exact number over another rounds correctly.
        const uint64_t moved = load_word(leading_bytes(whole + 1));
        const uint64_t digits = ((word << 8 & moved) | (word & ~moved)) << (64 - 8 * length);
        value = static_cast<int32_t>(eight_digits(digits)) / detail::powers_of_ten[places];
    } else if (count > 19 || !detail::round_long_number(first + zero, whole - zero, count, value))
        [[unlikely]] {
        return unusual();
    }
    return {negative ? -value : value, first + length, false, true};
}

// Whether a column can stand in for a JSON number. Larger integers would not survive being doubles.
inline bool is_exact(const Number& number) {
    return number.end && number.json && (!number.integer || std::abs(number.value) < 0x1p53);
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
