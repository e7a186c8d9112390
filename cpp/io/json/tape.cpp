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

    // All are copied before any is parsed, since bytes that were just written are slow to load.
    void parse(std::span<const std::string_view> texts) {
        padded.clear();
        for (const std::string_view text : texts) {
            padded.append(text.data(), text.size());
            padded.push_back('\0');
        }
        add_padding(padded);
        parsed.clear();
        const char* start = padded.data();
        for (size_t row = 0; row < texts.size(); start += texts[row++].size() + 1) {
            if (texts[row].empty()) continue;
            if (!append_numbers({start, texts[row].size()}, parsed.open(row))) parsed.open(row);
        }
    }
};

// Each record's text under a key; empty where it has none.
Column<std::string_view> member_texts(std::span<const char> tape, std::string_view key) {
    const std::string quoted = '"' + std::string(key) + '"';
    Column<std::string_view> texts;
    std::string_view spelt_out;
    size_t wanted = SIZE_MAX;
    for (TapeReader reader(tape); !reader.at_end();) {
        std::string_view text = spelt_out;
        if (!reader.skip_repeat([&](size_t place, std::string_view own) {
                if (place == wanted) text = own;
            })) {
            size_t place = 0;
            wanted = SIZE_MAX, text = {};
            reader.read([](Field, std::string_view) {},
                        [&](std::string_view name, std::string_view value) {
                            if (name == quoted) wanted = place, text = value;
                            ++place;
                        });
            spelt_out = text;
        }
        texts.push_back(text);
    }
    return texts;
}

}  // namespace

RaggedColumn<double> read_member_numbers(std::span<const char> tape, std::string_view key,
                                         const Workers& available) {
    // Only finding the texts has to go in order.
    const Column<std::string_view> texts = member_texts(tape, key);
    size_t bytes = 0;
    for (const std::string_view text : texts) bytes += text.size();
    if (!bytes) return {};

    const Workers workers = available.for_work(bytes, 500'000);
    const size_t batch = 1 + texts.size() / (1 + bytes / 100'000);
    std::vector<PerWorker<MemberParser>> slots(pipeline_slots(workers));
    const auto parse = [&](size_t index, size_t slot) {
        const size_t first = index * batch;
        slots[slot].parse({&texts[first], std::min(batch, texts.size() - first)});
    };
    RaggedColumn<double> found;
    pipeline(workers, (texts.size() + batch - 1) / batch, parse,
             [&](size_t index, size_t slot, BlockCopy& copy) {
                 found.append(index * batch, slots[slot].parsed, copy);
                 return true;
             });
    found.close(texts.size());
    return found;
}

}  // namespace boxscore
