#include "io/labels/files.h"

#include <simdjson.h>

#include "io/number.h"
#include "support/block_copy.h"

namespace boxscore {
namespace {

constexpr size_t max_file_size = size_t{1} << 31;

// Text in another encoding can be valid UTF-8 by chance.
bool declares_other_encoding(std::string_view xml) {
    if (!xml.starts_with("<?xml")) return false;
    const std::string_view head = xml.substr(0, xml.find('>'));
    const auto has = [&](std::string_view word) { return head.find(word) != head.npos; };
    return has("encoding") && !has("utf-8") && !has("UTF-8") &&
           std::ranges::any_of(xml, [](char byte) { return byte & 0x80; });
}

bool is_tidy(std::string_view text, bool xml) {
    return !text.starts_with("\xEF\xBB\xBF") && text.find('\0') == text.npos &&
           simdjson::validate_utf8(text) &&
           !(xml && (text.find("<!") != text.npos || declares_other_encoding(text)));
}

struct FileGroup {
    LabelFiles read;
    Recoder recode;
    Column<char> text;

    void start() {
        const auto clear_all = [](auto&... columns) { (columns.clear(), ...); };
        LabelledBoxes& boxes = read.boxes;
        clear_all(boxes.files, boxes.lines, boxes.labels, boxes.numbers, boxes.counts,
                  boxes.difficult, boxes.image_sizes, read.untidy);
    }

    void add_file(const Source& source, size_t file, LabelFormat format) {
        Reader reader(source);
        text.clear();
        for (size_t wanted = 16 << 10; text.size() < max_file_size; wanted *= 4) {
            reader.read(text.size(), wanted - text.size(), text);
            if (text.size() < wanted) break;
        }
        if (text.size() >= max_file_size) throw InputError("is over the limit of 2 GiB");
        if (!is_tidy(as_text(text), format.xml)) {
            read.untidy.push_back(file);
        } else if (format.xml) {
            parse_voc_xml(as_text(text), read.boxes);
        } else {
            parse_text_labels(as_text(text), format.count, format.may_be_difficult, read.boxes);
        }
        read.boxes.files.pad(read.boxes.lines.size(), static_cast<int32_t>(file));
    }

    void commit(LabelFiles& out, BlockCopy& copy) {
        LabelledBoxes& boxes = read.boxes;
        for (int32_t& label : boxes.labels) {
            label =
                recode(label, [&] { return out.boxes.label_texts.code(boxes.label_texts[label]); });
        }
        const auto append_all = [&](auto... columns) {
            (copy.add(out.boxes.*columns, boxes.*columns), ...);
        };
        using L = LabelledBoxes;
        append_all(&L::files, &L::lines, &L::labels, &L::numbers, &L::counts, &L::difficult,
                   &L::image_sizes);
        out.untidy.insert(out.untidy.end(), read.untidy.begin(), read.untidy.end());
        out.error = read.error;
    }
};

}  // namespace

void LabelledBoxes::add(int32_t line, std::string_view label, std::span<const double> values,
                        bool hard) {
    lines.push_back(line);
    labels.push_back(label_texts.code(label));
    numbers.append(values.data(), values.size());
    difficult.push_back(hard);
}

LabelFiles read_label_files(std::span<const Source> sources, LabelFormat format,
                            const Workers& workers) {
    const size_t step = std::clamp<size_t>(sources.size() / 64, 1, 32);
    const size_t count = (sources.size() + step - 1) / step;
    std::vector<PerWorker<FileGroup>> groups(pipeline_slots(workers));
    const auto produce = [&](size_t index, size_t slot) {
        FileGroup& group = groups[slot];
        group.start();
        size_t file = index * step;
        try {
            for (; file < std::min(sources.size(), (index + 1) * step); ++file) {
                group.add_file(sources[file], file, format);
            }
        } catch (const LineError& error) {
            group.read.error = {file, error};
        } catch (const InputError& error) {
            group.read.error = {file, {0, error.what()}};
        }
    };
    LabelFiles out;
    pipeline(workers, count, produce, [&](size_t, size_t slot, BlockCopy& copy) {
        groups[slot].commit(out, copy);
        return !out.error;
    });
    return out;
}

}  // namespace boxscore
