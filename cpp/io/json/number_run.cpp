// Each number is loaded with its point in the same byte of a vector, so every digit has a fixed
// worth and four numbers are rounded at once. Whatever does not fit that is left to scan_number().
#include "io/json/number_run.h"

#ifdef BOXSCORE_AVX2
#include <immintrin.h>

namespace boxscore::detail {
namespace {

constexpr size_t max_whole = 8, max_places = 23;

// How many digits may stand before the point, by the first of them.
constexpr auto whole_limits = [] {
    std::array<uint8_t, 256> limits{};
    for (int digit = '0'; digit <= '9'; ++digit) limits[digit] = digit == '0' ? 1 : max_whole;
    return limits;
}();

WITH_AVX2 inline __m256i load(const char* text) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(text));
}

// A bit for each of the next 32 bytes that is no digit.
WITH_AVX2 inline uint64_t non_digits(const char* text) {
    const __m256i values = _mm256_sub_epi8(load(text), _mm256_set1_epi8('0'));
    return uint32_t(_mm256_movemask_epi8(_mm256_adds_epu8(values, _mm256_set1_epi8(0x7F - 9))));
}

// Eight groups of four digits: two before the point, and six that start with the point as a zero.
WITH_AVX2 inline __m256i digit_groups(const char* text, size_t whole, size_t length) {
    const __m256i digits = _mm256_subs_epu8(load(text + whole - max_whole), _mm256_set1_epi8('0')) &
                           ~load(leading_bytes(max_whole - whole)) &
                           load(leading_bytes(max_whole - whole + length));
    const __m256i pairs = _mm256_maddubs_epi16(digits, _mm256_set1_epi16(10 + (1 << 8)));
    return _mm256_madd_epi16(pairs, _mm256_set1_epi32(100 + (1 << 16)));
}

WITH_AVX2 inline __m256 groups_of_eight(__m256i first, __m256i second) {
    const __m256i worths = _mm256_set1_epi32(10000 + (1 << 16));
    return _mm256_castsi256_ps(_mm256_madd_epi16(_mm256_packs_epi32(first, second), worths));
}

template <int half>
WITH_AVX2 inline __m256d to_doubles(__m256 integers) {
    return _mm256_cvtepi32_pd(_mm256_extracti128_si256(_mm256_castps_si256(integers), half));
}

// Writes four numbers. Returns a bit for each that lies too near a tie to be sure of its rounding.
// `few_places` says that none has more than seven.
WITH_AVX2 inline uint64_t round_four(const __m256i* groups, bool few_places, double* out) {
    const __m256 front = groups_of_eight(groups[0], groups[1]);
    const __m256 back = groups_of_eight(groups[2], groups[3]);
    const __m256 even = _mm256_shuffle_ps(front, back, 0b10'00'10'00);
    const __m256 odd = _mm256_shuffle_ps(front, back, 0b11'01'11'01);
    // The number is (units + fraction) / 10^7. `units` and `left_over` are exact.
    const __m256d units = to_doubles<0>(even) * 1e7 + to_doubles<0>(odd);
    if (few_places) {
        _mm256_storeu_pd(out, units / 1e7);  // one exact number over another rounds correctly
        return 0;
    }
    const __m256d fraction = to_doubles<1>(even) * 1e-8 + to_doubles<1>(odd) * 1e-16;
    const __m256d coarse = units * 1e-7;
    const __m256d left_over = _mm256_fnmadd_pd(coarse, _mm256_set1_pd(1e7), units);
    const __m256d fine = (left_over + fraction) * 1e-7;
    // `fine` is under 1.3e-7 and has been rounded seven times. Zero has no error.
    const __m256d error = _mm256_min_pd(coarse + fine, _mm256_set1_pd(2e-22));
    const __m256d low = coarse + (fine - error), high = coarse + (fine + error);
    _mm256_storeu_pd(out, low);
    return unsigned(_mm256_movemask_pd(_mm256_cmp_pd(low, high, _CMP_NEQ_OQ)));
}

[[gnu::noinline]] Number scan_one(const char* text) { return scan_number(text); }

// One run on its way from text to doubles.
struct PendingNumbers {
    __m256i groups[NumberRun::max_count];
    const char* starts[NumberRun::max_count];
    size_t size = 0;
    size_t places = 0;                     // of all the numbers, or-ed together
    uint64_t integers = 0, unsettled = 0;  // a bit for each number

    // Adds numbers for as long as they are plain ones with a separator between them. Returns the
    // end of the last, or null if there is none. It makes no call, so its constants stay in
    // registers.
    WITH_AVX2 const char* add_plain(const NumberRun& run, const char* text) {
        const char* end = nullptr;
        for (uint64_t marks = non_digits(text);;) {
            const size_t whole = _tzcnt_u64(marks);
            if (whole - 1 >= whole_limits[uint8_t(*text)]) return end;
            size_t length = whole;
            if (text[whole] == '.') {
                length = _tzcnt_u64(_blsr_u64(marks));
                if (length - whole - 2 >= max_places || (text[length] | 0x20) == 'e') return end;
                places |= length - whole - 1;
            } else {
                if ((text[whole] | 0x20) == 'e') return end;
                integers |= uint64_t{1} << size;
            }
            starts[size] = text;
            groups[size] = digit_groups(text, whole, length);
            end = text + length;
            if (++size == run.count || !run.separator_at(end)) return end;
            // Loaded from this number's start, so that the next need not wait for its end.
            marks =
                (non_digits(text) | non_digits(text + 32) << 32) >> (length + run.separator_size);
            text = end + run.separator_size;
        }
    }

    WITH_AVX2 const char* add_unusual(const char* text) {
        const Number number = scan_one(text);
        starts[size] = text;
        groups[size] = __m256i{};
        integers |= uint64_t{number.integer} << size;
        unsettled |= uint64_t{1} << size++;
        return is_exact(number) ? number.end : nullptr;
    }

    WITH_AVX2 void write(double* out) {
        for (size_t next = 0; next < size; next += 4) {
            const size_t at = std::min(next, size - 4);
            unsettled |= round_four(groups + at, places < 8, out + at) << at;
        }
        for (; unsettled; unsettled = _blsr_u64(unsettled)) {
            const size_t at = _tzcnt_u64(unsettled);
            out[at] = scan_one(starts[at]).value;
        }
    }
};

}  // namespace

WITH_AVX2 NumberRun::Reading read_with_avx2(const NumberRun& run, const char* text, double* out) {
    PendingNumbers pending;
    for (;; text += run.separator_size) {
        const char* const end = pending.add_plain(run, text);
        if (!(text = end ? end : pending.add_unusual(text))) return {};
        if (pending.size == run.count) break;
        if (!run.separator_at(text)) return {};
    }
    pending.write(out);
    return {text, pending.integers};
}

}  // namespace boxscore::detail
#endif
