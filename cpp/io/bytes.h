// Looking at many bytes of text at once.
#pragma once

#include <bit>
#include <cstdint>
#include <cstring>

#if (defined(__x86_64__) || defined(_M_X64)) && !defined(BOXSCORE_PORTABLE)
#define BOXSCORE_SSE2
#include <emmintrin.h>
#endif

#if defined(__x86_64__) && defined(__GNUC__) && !defined(BOXSCORE_PORTABLE)
#define BOXSCORE_AVX2
#define WITH_AVX2 __attribute__((target("avx2,bmi,bmi2,fma,popcnt")))
#endif

#ifdef _MSC_VER
#define BOXSCORE_ALWAYS_INLINE __forceinline
#else
#define BOXSCORE_ALWAYS_INLINE [[gnu::always_inline]] inline
#endif

namespace boxscore {

static_assert(std::endian::native == std::endian::little);

#ifdef BOXSCORE_AVX2
// Whether this processor can run the functions marked WITH_AVX2.
inline const bool has_avx2 = (__builtin_cpu_init(), __builtin_cpu_supports("avx2")) &&
                             __builtin_cpu_supports("bmi2") && __builtin_cpu_supports("fma");
#endif

inline constexpr uint64_t each_byte = 0x0101010101010101;

inline uint64_t load_word(const char* text) {
    uint64_t word;
    std::memcpy(&word, text, sizeof word);
    return word;
}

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

// A bit for each of the next 32 bytes that is outside the ASCII range from `low` to `high`.
inline uint32_t bytes_outside(const char* text, char low, char high) {
    uint32_t bits = 0;
#ifdef BOXSCORE_SSE2
    for (int at = 0; at < 32; at += 16) {
        const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(text + at));
        const __m128i above = _mm_sub_epi8(bytes, _mm_set1_epi8(low));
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
