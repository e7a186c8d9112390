#include "geometry/rle/mask.h"

#include <cstring>

#include "io/bytes.h"

namespace boxscore {
namespace {

// Run-length text spends a character on each 5 bits of a number, lowest first, offset from '0'.
// From the fourth run on, the number is the difference from the run two before.
constexpr int digit_bits = 5;
constexpr unsigned digit_mask = 0x1f, sign_bit = 0x10, more_bit = 0x20;
constexpr int max_number_bits = 45;  // enough for max_image_side squared

// `edges` holds where each run ends.
MaybeFault close_runs(Mask& mask) {
    const int64_t total = mask.edges.empty() ? 0 : mask.edges.back();
    mask.edges.resize(mask.edges.size() / 2 * 2);
    return total == mask.size.pixels() ? MaybeFault{} : "rle_sum";
}

}  // namespace

int64_t Mask::area() const {
    int64_t total = 0;
    for (size_t at = 0; at < edges.size(); at += 2) total += edges[at + 1] - edges[at];
    return total;
}

Extent Mask::extent() const {
    return edges.empty() ? Extent{} : Extent{edges[0], edges[edges.size() - 1], area()};
}

std::array<double, 4> Mask::bounds() const {
    int64_t left = -1, column = 0, column_start = 0, top = size.height, bottom = 0;
    const auto move_to = [&](int64_t pixel) {
        const int64_t ahead = pixel - column_start;
        column += ahead < 2 * size.height ? ahead >= size.height : ahead / size.height;
        column_start = column * size.height;
    };
    for (size_t at = 0; at < edges.size(); at += 2) {
        if (edges[at] == edges[at + 1]) continue;
        move_to(edges[at]);
        if (left < 0) left = column;
        top = std::min(top, edges[at] - column_start);
        bottom = std::max(bottom, edges[at + 1] - column_start);
        if (edges[at + 1] - column_start > size.height) {  // runs on into the next column
            top = 0;
            bottom = size.height;
            move_to(edges[at + 1] - 1);
        }
    }
    if (left < 0) return {};
    return {double(left), double(top), double(column - left + 1), double(bottom - top)};
}

MaybeFault read_rle_text(std::string_view text, Mask& mask) {
    mask.edges.clear();
    int64_t* const first = mask.edges.extend(text.size());
    int64_t* out = first;
    // Unsigned, so that hostile text wraps around instead of overflowing; `runs` then tells.
    uint64_t end = 0, previous = 0, before_previous = 0, runs = 0, digits = 0;
    for (const char *at = text.data(), *stop = at + text.size(); at < stop;) {
        // From one column to the next a run seldom changes by more than one character holds.
        for (; out - first > 2 && stop - at >= 8; at += 8, out += 8) {
            uint64_t word;
            std::memcpy(&word, at, sizeof word);
            if ((word -= '0' * each_byte) & ~(digit_mask * each_byte)) break;
            for (int place = 0; place < 8; ++place) {
                const int64_t change = static_cast<int64_t>(word << (59 - 8 * place)) >> 59;
                std::swap(previous, before_previous);
                runs |= previous += static_cast<uint64_t>(change);
                out[place] = static_cast<int64_t>(end += previous);
            }
            runs |= end;
        }
        if (at == stop) break;
        uint64_t digit = static_cast<uint8_t>(*at++ - '0');
        uint64_t number = digit & digit_mask;
        int bits = digit_bits;
        for (; digit >= more_bit; bits += digit_bits) {
            if (at == stop || bits == max_number_bits) return "bad_rle";
            digits |= digit;
            digit = static_cast<uint8_t>(*at++ - '0');
            number |= (digit & digit_mask) << bits;
        }
        number -= (digit & sign_bit) << (bits - 4);
        const uint64_t run = number + before_previous;
        before_previous = previous;
        previous = out == first ? 0 : run;
        end += run;
        runs |= run | end;
        *out++ = static_cast<int64_t>(end);
    }
    mask.edges.resize(out - first);
    if (digits >= 2 * more_bit || runs >> 62) return "bad_rle";
    return close_runs(mask);
}

MaybeFault read_runs(std::span<const int64_t> runs, Mask& mask) {
    mask.edges.clear();
    int64_t end = 0;
    for (const int64_t run : runs) {
        if (run < 0) return "bad_rle";
        if (run > mask.size.pixels() - end) return "rle_sum";
        mask.edges.push_back(end += run);
    }
    return close_runs(mask);
}

void to_runs(const Mask& mask, Column<int64_t>& runs) {
    runs.clear();
    int64_t* out = runs.extend(mask.edges.size() + 1);
    int64_t last = 0;
    for (const int64_t edge : mask.edges) *out++ = edge - std::exchange(last, edge);
    *out = mask.size.pixels() - last;
    if (*out == 0 && !mask.edges.empty()) runs.resize(mask.edges.size());
}

Column<char> to_rle_text(std::span<const int64_t> runs) {
    Column<char> text(runs.size() * max_number_bits / digit_bits);
    char* out = text.data();
    for (size_t at = 0; at < runs.size(); ++at) {
        int64_t rest = runs[at] - (at > 2 ? runs[at - 2] : 0);
        for (; rest < -int64_t{sign_bit} || rest >= int64_t{sign_bit}; rest >>= digit_bits) {
            *out++ = static_cast<char>('0' + (rest & digit_mask) + more_bit);
        }
        *out++ = static_cast<char>('0' + (rest & digit_mask));
    }
    text.resize(out - text.data());
    return text;
}

int64_t intersection(const Mask& a, const Mask& b) {
    if (a.edges.empty() || b.edges.empty()) return 0;
    const auto first_reaching = [](const Mask& mask, int64_t pixel) {
        const int64_t* edges = mask.edges.begin();
        return edges + (std::upper_bound(edges, mask.edges.end(), pixel) - edges) / 2 * 2;
    };
    const int64_t* x = first_reaching(a, b.edges[0]);
    const int64_t* y = first_reaching(b, a.edges[0]);
    int64_t total = 0;
    const int64_t *const x_end = a.edges.end(), *const y_end = b.edges.end();
    while (x < x_end && y < y_end) {
        total += std::max<int64_t>(0, std::min(x[1], y[1]) - std::max(x[0], y[0]));
        // Usually both have one stretch in this column and the next, which is easy to predict.
        if (x + 2 < x_end && y + 2 < y_end && x[2] >= y[1] && y[2] >= x[1]) {
            x += 2, y += 2;
            continue;
        }
        const size_t x_ends_first = x[1] <= y[1], y_ends_first = y[1] <= x[1];
        x += 2 * x_ends_first;
        y += 2 * y_ends_first;
    }
    return total;
}

void merge_into(Mask& mask, const Mask& other, bool intersect) {
    Column<int64_t> merged(mask.edges.size() + other.edges.size());
    int64_t* out = merged.data();
    const auto add = [&out, first = out](int64_t begin, int64_t end) {
        if (begin >= end) return;
        if (out == first || begin > out[-1]) {
            *out++ = begin, *out++ = end;
        } else {
            out[-1] = std::max(out[-1], end);
        }
    };
    const int64_t *x = mask.edges.begin(), *y = other.edges.begin();
    const int64_t *const x_end = mask.edges.end(), *const y_end = other.edges.end();
    while (intersect ? x < x_end && y < y_end : x < x_end || y < y_end) {
        if (intersect) {
            add(std::max(x[0], y[0]), std::min(x[1], y[1]));
            (x[1] < y[1] ? x : y) += 2;
        } else if (y == y_end || (x < x_end && x[0] < y[0])) {
            add(x[0], x[1]), x += 2;
        } else {
            add(y[0], y[1]), y += 2;
        }
    }
    merged.resize(out - merged.data());
    mask.edges = std::move(merged);
}

void sort_within_columns(Column<int64_t>& edges, std::span<const size_t> ends) {
    int64_t* begin = edges.begin();
    for (const size_t end : ends) {
        int64_t* const stop = edges.begin() + end;
        const auto order = [begin](int low, int high) {
            const int64_t smaller = std::min(begin[low], begin[high]);
            begin[high] += begin[low] - smaller;
            begin[low] = smaller;
        };
        // Most columns cut an outline two or four times.
        if (stop - begin == 2) {
            order(0, 1);
        } else if (stop - begin == 4) {
            order(0, 1), order(2, 3), order(0, 2), order(1, 3), order(1, 2);
        } else {
            std::sort(begin, stop);
        }
        begin = stop;
    }
}

}  // namespace boxscore
