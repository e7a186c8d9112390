// Numbers against the C library, and masks against pycocotools.
#include <random>

#include "checks/checks.h"
#include "io/labels/files.h"

namespace boxscore::checks {
namespace {

// Of every length that has a path of its own, up to more digits than a double holds.
std::vector<std::string> random_numbers(size_t count) {
    std::mt19937 random(1);
    std::vector<std::string> numbers(count);
    for (size_t at = 0; at < count; ++at) {
        std::string& text = numbers[at];
        text = (random() % 8 ? "" : "-") + std::to_string(random() % 2000);
        const size_t decimals = random() % (at < count / 2 ? 4 : 22);
        if (decimals) text += '.';
        for (size_t digit = 0; digit < decimals; ++digit) text += char('0' + random() % 10);
        if (random() % 64 == 0) text += "e-" + std::to_string(random() % 300);
    }
    return numbers;
}

void check_numbers() {
    const std::vector<std::string> numbers = random_numbers(80'000);
    std::vector<double> expected;
    for (const std::string& text : numbers) expected.push_back(std::strtod(text.c_str(), nullptr));

    std::string list = "[";
    std::vector<std::string> files(500);
    for (size_t at = 0; at < numbers.size(); at += 4) {
        const auto four = [&](char gap) {
            return numbers[at] + gap + numbers[at + 1] + gap + numbers[at + 2] + gap +
                   numbers[at + 3];
        };
        list += R"({"image_id":1,"bbox":[)" + four(',') + "]},";
        files[at * files.size() / numbers.size()] += "caf\xC3\xA9 " + four(' ') + "\r\n";
    }
    for (const size_t block_size : {0, 1000}) {
        check(std::ranges::equal(read_records(list, block_size).boxes, expected), "JSON",
              "numbers are rounded correctly");
    }

    std::vector<Source> sources;
    for (const std::string& file : files) sources.emplace_back(std::string_view(file));
    const LabelFiles read = read_label_files(sources, {false, 4, false}, four_threads);
    check(std::ranges::equal(read.boxes.numbers, expected), "labels",
          "numbers are rounded correctly");
}

// An edge of this triangle moves by a pixel if a multiplication and an addition are fused.
void check_polygon() {
    const double triangle[] = {12.4, 1.9, 1.1, 11.9, 14.6, 0.7};
    const std::string_view expected = "f31>0m10SO";
    Mask filled{{16, 16}, {}}, read{{16, 16}, {}};
    check(!fill_polygon(triangle, filled), "masks", "the polygon has no fault");
    Column<int64_t> runs;
    to_runs(filled, runs);
    check(as_text(to_rle_text(runs)) == expected, "masks", "the polygon's run-length text");
    check(!read_rle_text(expected, read) && std::ranges::equal(read.edges, filled.edges), "masks",
          "the text gives the same mask");
}

}  // namespace

void check_reading() {
    check_numbers();
    check_polygon();
}

}  // namespace boxscore::checks
