// The first and the last run can cover most of the image, so they are read one digit at a time.
// The numbers between them nearly always have four digits or fewer, and fit the lanes of a vector.
#include "geometry/rle/quick_text.h"

#include "io/bytes.h"

#ifdef BOXSCORE_AVX2
#include <immintrin.h>
#endif

namespace boxscore {

void QuickRleText::write_edges(Column<int64_t>& edges) const {
    edges.resize(inner_runs_.size() + 2);
    int64_t* out = edges.data();
    int64_t edge = *out++ = extent_.begin;
    for (const int32_t run : inner_runs_) *out++ = edge += run;
    *out = extent_.end;  // kept if the last run is foreground
    edges.resize(edges.size() / 2 * 2);
}

#ifndef BOXSCORE_AVX2
bool QuickRleText::read(std::string_view, Size) { return false; }
#else
namespace {

constexpr size_t lanes = 8, max_outer_digits = 8;

bool has_more(char digit) { return digit >= '0' + 32; }

// Of one number's digits. Empty if they are too many, or no digits.
std::optional<int64_t> value_of(std::string_view digits) {
    if (digits.size() > max_outer_digits || has_more(digits.back())) return {};
    uint64_t value = 0, seen = 0;
    for (const char digit : digits) {
        seen |= uint8_t(digit - '0');
        value = value >> 5 | uint64_t(digit - '0') << 59;
    }
    if (seen >= 64) return {};
    return int64_t(value) >> (64 - 5 * digits.size());
}

// For each set of lanes, the numbers of the others, a byte each.
constexpr auto other_lanes = [] {
    std::array<uint64_t, 256> table{};
    for (unsigned set = 0; set < table.size(); ++set) {
        for (int lane = lanes - 1; lane >= 0; --lane) {
            if (!(set >> lane & 1)) table[set] = table[set] << 8 | lane;
        }
    }
    return table;
}();

WITH_AVX2 inline __m256i each(int32_t value) { return _mm256_set1_epi32(value); }
WITH_AVX2 inline __m256i add(__m256i a, __m256i b) { return _mm256_add_epi32(a, b); }
WITH_AVX2 inline __m256i load(const int32_t* numbers) {
    return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(numbers));
}

// Writes the numbers of text that has '0's on both sides, and returns their end. Null if any has
// more than four digits, or something that is no digit.
WITH_AVX2 int32_t* read_inner_numbers(std::string_view text, int32_t* out) {
    // Each lane takes a digit and the three before it, and supposes that a number ends there.
    const __m256i windows = add(_mm256_setr_epi32(0, 0x01010101, 0x02020202, 0x03030303, 0x04040404,
                                                  0x05050505, 0x06060606, 0x07070707),
                                each(0x03020100));
    const __m256i shift_by_strays = _mm256_setr_epi32(12, 0, 0, 0, 0, 27, 22, 17);  // 0, -3, -2, -1
    __m256i seen{}, too_long{};
    for (size_t at = 0; at < text.size(); at += lanes) {
        const __m128i bytes = _mm_loadu_si128(reinterpret_cast<const __m128i*>(&text[at] - 3));
        const __m256i digits = _mm256_sub_epi8(
            _mm256_shuffle_epi8(_mm256_broadcastsi128_si256(bytes), windows), each(0x30303030));
        const __m256i pairs = _mm256_maddubs_epi16(digits & each(0x1F1F1F1F), each(0x20012001));
        const __m256i bits = _mm256_slli_epi32(_mm256_madd_epi16(pairs, each(0x04000001)), 12);

        // Digits up to the end of an earlier number are strays, and are shifted out.
        const __m256i ends = ~digits & each(0x20202020), earlier = ends & each(0x202020);
        const __m256i strays = add(
            add(_mm256_cmpgt_epi32(earlier, each(0xFFFF)), _mm256_cmpgt_epi32(earlier, each(0xFF))),
            _mm256_cmpgt_epi32(earlier, each(0)));
        const __m256i numbers =
            _mm256_srav_epi32(bits, _mm256_permutevar8x32_epi32(shift_by_strays, strays));
        seen |= digits;
        too_long |= _mm256_cmpeq_epi32(ends, each(0));

        const unsigned unfinished =
            _mm256_movemask_ps(_mm256_castsi256_ps(_mm256_slli_epi32(digits, 2)));
        const __m256i kept = _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(other_lanes[unfinished]));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(out),
                            _mm256_permutevar8x32_epi32(numbers, kept));
        out += lanes - std::popcount(unfinished);
    }
    const size_t zeros_read = -text.size() % lanes;
    return _mm256_testz_si256(seen | too_long, each(int32_t(0xC0C0C0C0))) ? out - zeros_read
                                                                          : nullptr;
}

struct Totals {
    int64_t foreground = 0, background = 0;
};

// Turns each number, a difference from the run two before, into its run, which it writes a vector
// earlier. Empty if any run is negative, or if a sum outgrows its lane. A vector of zeros comes
// before the numbers, and there is room for a vector after them.
WITH_AVX2 std::optional<Totals> add_up(std::span<int32_t> numbers) {
    __m256i running{}, sums{}, signs{};
    __m256i left =
        _mm256_sub_epi32(each(int32_t(numbers.size())), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
    for (size_t at = 0; at < numbers.size(); at += lanes, left = add(left, each(-int(lanes)))) {
        int32_t* const here = &numbers[at];
        running =
            add(running, add(add(load(here), load(here - 2)), add(load(here - 4), load(here - 6))));
        const __m256i runs = running & _mm256_cmpgt_epi32(left, each(0));
        _mm256_storeu_si256(reinterpret_cast<__m256i*>(here - lanes), runs);
        sums = add(sums, runs);
        signs |= runs | sums;
    }
    if (_mm256_movemask_ps(_mm256_castsi256_ps(signs))) return {};
    // Lanes take turns at foreground and background.
    const __m256i foreground = sums & _mm256_set1_epi64x(UINT32_MAX);
    const __m256i background = _mm256_srli_epi64(sums, 32);
    return Totals{foreground[0] + foreground[1] + foreground[2] + foreground[3],
                  background[0] + background[1] + background[2] + background[3]};
}

}  // namespace

bool QuickRleText::read(std::string_view text, Size size) {
    if (!has_avx2 || text.size() < lanes || text.size() > INT32_MAX) return false;
    size_t begin = 1, end = text.size() - 1;
    while (begin < end && has_more(text[begin - 1])) ++begin;
    while (begin < end && has_more(text[end - 1])) --end;
    const auto first = value_of(text.substr(0, begin)), change = value_of(text.substr(end));
    if (!first || !change || begin == end) return false;

    const size_t length = end - begin;
    padded_.resize(length + 3 * lanes);
    char* const inner = std::fill_n(padded_.data(), lanes, '0');
    std::fill_n(std::copy_n(&text[begin], length, inner), 2 * lanes, '0');
    inner_runs_.resize(length + 3 * lanes);
    int32_t* const numbers = std::fill_n(inner_runs_.data(), lanes, 0);
    const int32_t* const stop = read_inner_numbers({inner, length}, numbers);
    if (!stop) return false;
    const size_t count = stop - numbers;
    inner_runs_.resize(count);
    const std::optional<Totals> totals = add_up({numbers, count});
    if (!totals) return false;

    const int64_t last = *change + (count >= 2 ? inner_runs_[count - 2] : 0);
    const int64_t last_begin = *first + totals->foreground + totals->background;
    const int64_t tail = count % 2 == 0 ? last : 0;  // of foreground
    extent_ = {*first, last_begin + tail, totals->foreground + tail};
    return *first >= 0 && last >= 0 && last_begin + last == size.pixels();
}
#endif

}  // namespace boxscore
