#include "io/json/tape.h"

#include "io/json/value.h"
#include "io/source.h"

namespace boxscore {
namespace {

// Of a number, or of lists of them. False if the padded text holds anything else.
bool append_numbers(std::string_view text, Column<double>& numbers) {
    const char* const end = text.data() + text.size();
    for (const char* at = text.data();;) {
        while (*at == ',' || is_space(*at) || *at == '[' || *at == ']' || *at == '"') ++at;
        if (at >= end) return true;
        const Number number = scan_number(at);
        if (!number.end) return false;
        numbers.push_back(number.value);
        at = number.end;
    }
}

struct MemberParser {
    Column<char> padded;
    RaggedColumn<double> parsed;

    void add(size_t row, std::string_view text) {
        padded.clear();
        padded.append(text.data(), text.size());
        add_padding(padded);
        if (!append_numbers(as_text(padded), parsed.open(row))) parsed.open(row);
    }
};

}  // namespace

RaggedColumn<double> read_member_numbers(std::span<const char> tape, std::string_view key,
                                         const Workers& available) {
    // Only finding the texts has to go in order.
    const std::string quoted = '"' + std::string(key) + '"';
    Column<std::string_view> texts;
    size_t rows = 0, bytes = 0;
    for (TapeReader reader(tape); !reader.at_end(); ++rows) {
        reader.read([](Field, std::string_view) {},
                    [&](std::string_view name, std::string_view text) {
                        if (name != quoted) return;
                        texts.pad(rows + 1);
                        texts[rows] = text;
                        bytes += text.size();
                    });
    }

    const Workers workers = available.for_work(bytes, 500'000);
    const size_t batch = 1 + texts.size() / (1 + bytes / 100'000);
    std::vector<PerWorker<MemberParser>> slots(pipeline_slots(workers));
    const auto parse = [&](size_t index, size_t slot) {
        slots[slot].parsed.clear();
        for (size_t row = index * batch; row < std::min(texts.size(), (index + 1) * batch); ++row) {
            slots[slot].add(row - index * batch, texts[row]);
        }
    };
    RaggedColumn<double> found;
    pipeline(workers, (texts.size() + batch - 1) / batch, parse,
             [&](size_t index, size_t slot, BlockCopy& copy) {
                 found.append(index * batch, slots[slot].parsed, copy);
                 return true;
             });
    found.close(rows);
    return found;
}

}  // namespace boxscore
