// Folders of small files, one labelled box a line or an <object>.
#pragma once

#include <optional>
#include <string>

#include "io/source.h"
#include "support/interner.h"
#include "support/parallel.h"
#include "support/table.h"

namespace boxscore {

struct LabelledBoxes {
    Column<int32_t> files, lines, labels;
    Column<double> numbers;
    Column<int32_t> counts;  // of each row's numbers, only where they may vary
    Column<bool> difficult;
    Column<double> image_sizes;  // XML only: each file's height and width, NaN if absent
    Interner label_texts;

    void add(int32_t line, std::string_view label, std::span<const double> values, bool hard);
};

// A fault in one line of the file being parsed.
struct LineError {
    int32_t line;
    std::string cause;
};

// Lines of a label and `count` numbers; if `may_be_difficult`, then perhaps 0, 1 or "difficult".
// With a `count` of 0, any numbers before and after the label.
void parse_text_labels(std::string_view text, size_t count, bool may_be_difficult,
                       LabelledBoxes& out);
// A VOC annotation with no comments, CDATA or DOCTYPE. Names keep their character references.
void parse_voc_xml(std::string_view text, LabelledBoxes& out);

struct LabelFiles {
    LabelledBoxes boxes;
    // Files that are not plain UTF-8, or not plain XML, were skipped for the caller to tidy.
    std::vector<size_t> untidy;
    // Reading stopped at this fault.
    std::optional<std::pair<size_t, LineError>> error;
};

// With `xml`, `count` and `may_be_difficult` are unused.
struct LabelFormat {
    bool xml;
    size_t count;
    bool may_be_difficult;
};

LabelFiles read_label_files(std::span<const Source> sources, LabelFormat format,
                            const Workers& workers);

}  // namespace boxscore
