// Looking at many bytes of text at once.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#if defined(__x86_64__) || defined(_M_X64)
#define BOXSCORE_SSE2
#include <emmintrin.h>
#endif

namespace boxscore {

static_assert(std::endian::native == std::endian::little);

inline constexpr uint64_t each_byte = 0x0101010101010101;

inline uint64_t load_word(const char* text) {
    uint64_t word;
    std::memcpy(&word, text, sizeof word);
    return word;
}

#ifdef BOXSCORE_SSE2
inline __m128i load_vector(const char* text) {
    return _mm_loadu_si128(reinterpret_cast<const __m128i*>(text));
}
#endif

// A mask to load: its first `count` bytes are set and the next ones clear. `count` is 0 to 32.
inline const char* leading_bytes(size_t count) {
    alignas(64) static constexpr uint64_t masks[8] = {~0ull, ~0ull, ~0ull, ~0ull};
    return reinterpret_cast<const char*>(masks) + 32 - count;
}

// The value of the eight digits in a word. Only each byte's low half is read.
inline uint64_t eight_digits(uint64_t word) {
    word = ((word & 0x0F * each_byte) * (1 + (10 << 8)) >> 8) & 0x00FF00FF00FF00FF;
    word = (word * (1 + (100 << 16)) >> 16) & 0x0000FFFF0000FFFF;
    return word * (1 + (uint64_t{10000} << 32)) >> 32;
}

// The first sixteen digits of a number as two groups of eight, with zeros after its `count` digits.
// The byte that follows the first `whole` digits, which are at most eight, is left out.
inline std::array<int32_t, 2> sixteen_digits(const char* text, size_t whole, size_t count) {
    const char *const before_point = leading_bytes(whole), *const present = leading_bytes(count);
#ifdef BOXSCORE_SSE2
    const __m128i before = load_vector(before_point);
    __m128i digits = _mm_or_si128(_mm_and_si128(before, load_vector(text)),
                                  _mm_andnot_si128(before, load_vector(text + 1)));
    digits = _mm_and_si128(_mm_and_si128(digits, load_vector(present)), _mm_set1_epi8(0x0F));
    digits = _mm_srli_epi16(_mm_mullo_epi16(digits, _mm_set1_epi16(1 + (10 << 8))), 8);
    digits = _mm_madd_epi16(digits, _mm_set1_epi32(100 + (1 << 16)));
    digits = _mm_madd_epi16(_mm_packs_epi32(digits, digits), _mm_set1_epi32(10000 + (1 << 16)));
    return std::bit_cast<std::array<int32_t, 2>>(_mm_cvtsi128_si64(digits));
#else
    const uint64_t before = load_word(before_point);
    const uint64_t first = (load_word(text) & before) | (load_word(text + 1) & ~before);
    return {int32_t(eight_digits(first & load_word(present))),
            int32_t(eight_digits(load_word(text + 9) & load_word(present + 8)))};
#endif
}

// A bit for each of the next 32 bytes that is outside the ASCII range from `low` to `high`.
inline uint32_t bytes_outside(const char* text, char low, char high) {
    uint32_t bits = 0;
#ifdef BOXSCORE_SSE2
    for (int at = 0; at < 32; at += 16) {
        const __m128i above = _mm_sub_epi8(load_vector(text + at), _mm_set1_epi8(low));
        const __m128i marks =
            _mm_adds_epu8(above, _mm_set1_epi8(static_cast<char>(0x7F - (high - low))));
        bits |= static_cast<uint32_t>(_mm_movemask_epi8(marks)) << at;
    }
#else
    for (int at = 0; at < 32; at += 8) {
        const uint64_t word = load_word(text + at), ascii = word & 0x7F * each_byte;
        const uint64_t marks =
            word | ~(ascii + (0x80 - low) * each_byte) | (ascii + (0x7F - high) * each_byte);
        bits |= static_cast<uint32_t>((marks & 0x80 * each_byte) * 0x0002040810204081 >> 56) << at;
    }
#endif
    return bits;
}

}  // namespace boxscore
