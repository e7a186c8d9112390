#include "io/labels/files.h"
#include "io/number.h"

namespace boxscore {
namespace {

struct Word {
    const char *begin, *end;
    double value;
    bool is_number;

    std::string_view text() const { return {begin, end}; }
};

bool is_blank(char letter) { return letter == ' ' || letter == '\t'; }

bool is_number(const Word& word) { return word.is_number; }

// Splits off the line at `at` and returns the start of the next.
const char* split_line(const char* at, const char* end, Column<Word>& words) {
    words.clear();
    for (;;) {
        while (at < end && is_blank(*at)) ++at;
        if (at == end) return end;
        if (is_space(*at)) return at + 1 + (at[0] == '\r' && at + 1 < end && at[1] == '\n');
        const Number number = scan_number(at);
        const char* stop = number.end ? number.end : at;
        while (stop < end && !is_space(*stop)) ++stop;
        words.push_back({at, stop, number.value, stop == number.end});
        at = stop;
    }
}

// The numbers are read from the right, since a class name may hold spaces and digits.
void add_line(std::span<const Word> words, int32_t line, size_t count, bool may_be_difficult,
              LabelledBoxes& out) {
    const std::string_view whole(words.front().begin, words.back().end);
    const auto fail = [&] {
        const std::string expected = "expected a label and " + std::to_string(count) + " numbers";
        throw LineError{line, expected + ", not '" + std::string(whole.substr(0, 100)) + "'"};
    };
    bool difficult = false;
    if (may_be_difficult && words.size() > count + 1) {
        const std::string_view last = words.back().text();
        const bool spare = std::ranges::all_of(words.last(count + 1), is_number);
        if (last == "difficult" || (spare && (last == "0" || last == "1"))) {
            difficult = last != "0";
            words = words.first(words.size() - 1);
        }
    }
    if (words.size() <= count || !std::ranges::all_of(words.last(count), is_number)) fail();
    const auto label = words.first(words.size() - count);
    out.add(line, {label.front().begin, label.back().end}, {}, difficult);
    for (const Word& word : words.last(count)) out.numbers.push_back(word.value);
}

// The label runs from the first word that is no number to the last, or else is the first word.
void add_line_of_any_length(std::span<const Word> words, int32_t line, LabelledBoxes& out) {
    size_t first = std::ranges::find_if_not(words, is_number) - words.begin(), last = 0;
    if (first == words.size()) {
        first = 0;
    } else {
        for (last = words.size() - 1; words[last].is_number;) --last;
    }
    out.add(line, {words[first].begin, words[last].end}, {}, false);
    for (const auto part : {words.first(first), words.subspan(last + 1)}) {
        for (const Word& word : part) out.numbers.push_back(word.value);
    }
    out.counts.push_back(static_cast<int32_t>(words.size() - (last + 1 - first)));
}

}  // namespace

void parse_text_labels(std::string_view text, size_t count, bool may_be_difficult,
                       LabelledBoxes& out) {
    Column<Word> words;
    words.reserve(16);
    int32_t line = 0;
    for (const char *at = text.data(), *end = at + text.size(); at < end;) {
        at = split_line(at, end, words);
        ++line;
        if (words.empty()) continue;
        if (count) {
            add_line(words, line, count, may_be_difficult, out);
        } else {
            add_line_of_any_length(words, line, out);
        }
    }
}

}  // namespace boxscore
