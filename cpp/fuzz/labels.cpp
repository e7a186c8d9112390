// The same bytes as a text file of each kind, as VOC XML and as a picture; and as a number, against
// strtod.
#include <cmath>

#include "fuzz/harness.h"
#include "io/labels/files.h"
#include "io/labels/picture_sizes.h"
#include "io/number.h"

using namespace boxscore;

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
    const std::string_view text(reinterpret_cast<const char*>(data), size);
    const Source sources[] = {text};
    for (const LabelFormat format : {LabelFormat{false, 4, true},
                                     {false, 5, false},
                                     {false, 9, false},
                                     {false, 0, false},
                                     {true, 4, false}}) {
        const LabelFiles read = read_label_files(sources, format, {});
        const LabelledBoxes& boxes = read.boxes;
        size_t numbers = format.count * boxes.lines.size();
        for (const int32_t count : boxes.counts) numbers += count;
        require(boxes.numbers.size() == numbers, "each row is whole");
    }
    const Column<double> sides = read_picture_sizes(sources, {});
    require(std::isnan(sides[0]) ? std::isnan(sides[1]) : sides[0] * sides[1] > 0,
            "a size is whole");

    const std::string padded = std::string(text) + std::string(padding, '\0');
    if (const Number number = scan_number(padded.data()); number.end && !std::isnan(number.value)) {
        const std::string digits(padded.data(), number.end);
        require(number.value == std::strtod(digits.c_str(), nullptr), "rounding is correct");
    }
    return 0;
}
