// Decimal text to double, correctly rounded. simdjson does the rounding. The digits are gathered
// here, eight at a time, because its reader refuses Python's NaN and text files' "+1" and ".5".
#pragma once

#include <simdjson.h>

#include <array>
#include <cmath>
#include <optional>
#include <string_view>

#include "io/bytes.h"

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

inline constexpr auto powers_of_ten = [] {
    std::array<uint64_t, 20> powers{1};
    for (size_t at = 1; at < powers.size(); ++at) powers[at] = 10 * powers[at - 1];
    return powers;
}();

// The value of 1 to 8 digits.
inline uint64_t read_digits(const char* text, int count) {
    uint64_t word = (load_word(text) & 0x0F * each_byte) << (64 - 8 * count);
    word = (word * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    return word * (1 + (uint64_t{10000} << 32)) >> 32;
}

// Exponents, long mantissas, NaN and the like.
Number scan_unusual_number(const char* text);

}  // namespace detail

// Reads the number at the start of padded text. Where it ends is found first and from one look at
// the bytes, so that the processor can start on the next number while it works out this one.
simdjson_really_inline Number scan_number(const char* text) {
    using detail::powers_of_ten, detail::read_digits;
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
    const int whole = std::countr_zero(others);
    if (whole == 0 || whole > 8 || (whole > 1) & (*first == '0')) [[unlikely]] {
        return unusual();
    }
    uint64_t digits = read_digits(first, whole);
    if (first[whole] != '.') {
        if ((first[whole] | 0x20) == 'e') [[unlikely]]
            return unusual();
        const auto value = static_cast<double>(static_cast<int64_t>(digits));
        return {negative ? -value : value, first + whole, true, true};
    }

    const int length = std::countr_zero(others & (others - 1));
    const char* const end = first + length;
    const char* const fraction = first + whole + 1;
    int places = length - whole - 1;
    const int spare = 19 - places - whole + (*first == '0');  // a uint64 holds 19 digits
    if (places == 0 || spare < 0 || (*end | 0x20) == 'e') [[unlikely]] {
        return unusual();
    }
    digits *= powers_of_ten[places];
    if (places <= 8) {
        digits += read_digits(fraction, places);
    } else {
        digits += read_digits(end - 8, 8);
        digits += powers_of_ten[8] *
                  (places <= 16 ? read_digits(fraction, places - 8)
                                : read_digits(end - 16, 8) +
                                      powers_of_ten[8] * read_digits(fraction, places - 16));
        // simdjson rounds one way below 2^53 and another above. Mantissas of 16 or 17 digits fall
        // on either side at random, and trailing zeros make that branch predictable.
        digits *= powers_of_ten[spare];
        places += spare;
    }
    double value;
    if (!simdjson::builtin::numberparsing::compute_float_64(-places, digits, negative, value)) {
        return unusual();
    }
    return {value, end, false, true};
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
