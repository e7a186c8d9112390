// Binary masks in run-length form.
#pragma once

#include <array>
#include <optional>
#include <span>
#include <string_view>

#include "geometry/box.h"
#include "support/column.h"
#include "support/findings.h"

namespace boxscore {

inline constexpr int64_t max_image_side = 1'000'000;
inline constexpr double max_polygon_coordinate = 1e7;
inline constexpr size_t max_polygon_crossings = 50'000'000;

struct Size {
    int64_t height = -1, width = -1;  // negative when unknown

    bool known() const { return height >= 0 && width >= 0; }
    bool too_large() const { return height > max_image_side || width > max_image_side; }
    int64_t pixels() const { return height * width; }
    bool operator==(const Size&) const = default;
};

// All of a mask's foreground lies from one pixel number up to another.
struct Extent {
    int64_t begin = 0, end = 0, area = 0;
};

// Pixels are numbered down each column in turn. `edges` holds, in rising order, where each stretch
// of foreground begins and where it ends.
struct Mask {
    Size size;
    Column<int64_t> edges;

    int64_t area() const;
    Extent extent() const;
    std::array<double, 4> bounds() const;  // x, y, width, height
};

// Each of these fills `mask.edges` for the `mask.size` given, or returns why it cannot.
using MaybeFault = std::optional<Fault>;
MaybeFault read_rle_text(std::string_view text, Mask& mask);
MaybeFault read_runs(std::span<const int64_t> runs, Mask& mask);
MaybeFault fill_polygon(std::span<const double> coordinates, Mask& mask);

// COCO's run lengths, which alternate from background, and their text form.
void to_runs(const Mask& mask, Column<int64_t>& runs);
Column<char> to_rle_text(std::span<const int64_t> runs);

int64_t intersection(const Mask& a, const Mask& b);
// IoU of masks of one size, given their areas.
inline double overlap(const Mask& detection, double detection_area, const Mask& truth,
                      double truth_area, bool crowd) {
    return share(static_cast<double>(intersection(detection, truth)), detection_area, truth_area,
                 crowd);
}
void merge_into(Mask& mask, const Mask& other, bool intersect);

// A dense mask whose rows or columns are contiguous. Any byte but 0 is foreground.
struct Bitmap {
    const uint8_t* pixels;
    Size size;
    bool row_major;
};
void read_bitmap(const Bitmap& bitmap, Mask& mask);
// Sets the foreground to 1 in zeroed, column-major pixels.
void paint(const Mask& mask, uint8_t* pixels);

// Sorts pixel numbers that are grouped by column already. `ends` has where each column's end.
void sort_within_columns(Column<int64_t>& edges, std::span<const size_t> ends);

}  // namespace boxscore
