// Looking at many bytes of text at once.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#if defined(__SSE2__) || defined(_M_X64)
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

// A bit for each of the next 32 bytes that is outside the ASCII range from `low` to `high`.
inline uint32_t bytes_outside(const char* text, char low, char high) {
    uint32_t bits = 0;
#if defined(__SSE2__) || defined(_M_X64)
    for (int at = 0; at < 32; at += 16) {
        const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text + at));
        const __m128i shifted = _mm_add_epi8(bytes, _mm_set1_epi8(static_cast<char>(0x80 - low)));
        const __m128i top = _mm_set1_epi8(static_cast<char>(0x80 + high - low));
        bits |= static_cast<uint32_t>(_mm_movemask_epi8(_mm_cmpgt_epi8(shifted, top))) << at;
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
