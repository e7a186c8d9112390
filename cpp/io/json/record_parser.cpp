#include "io/json/record_parser.h"

#include "io/json/cursor.h"
#include "io/json/masks.h"

namespace boxscore {

void RecordParser::parse(std::span<char> list, Schema schema) {
    // The ids of a block that was not committed may be no real ones, and a table that outgrows the
    // cache costs more than it saves commit().
    constexpr size_t most_ids = 6000;
    if (std::exchange(uncommitted_, true) || block_.image_ids.size() > most_ids) {
        block_.image_ids.clear(), block_.category_ids.clear();
        shared_images_.clear(), shared_classes_.clear();
    }
    schema_ = schema;
    block_.columns.clear();
    block_.tape.clear();
    last_steps_ = {};
    pattern_.forget();
    char* at = list.data();  // the bracket or comma in front of the next record
    char* const close = &list.back();
    // A record that breaks the pattern costs about twice as much alone as in a list.
    for (size_t misses = 0; misses < 8 + rows() / 4;) {
        const char* record = at + 1;
        while (is_space(*record)) ++record;
        const char* end = pattern_.read(record, close, block_);
        if (!end) {
            ++misses;
            if (*record != '{' || !(end = ValueScanner().find_end(record, close))) break;
            read_alone({at + (record - at), size_t(end - record)});
        }
        while (is_space(*end)) ++end;
        if (end == close) return;
        if (*end != ',') reject_json();
        at += end - at;
    }
    *at = '[';
    const size_t before = rows();
    start_document({at, close + 1});
    for (json::value record : document_.get_array()) add_record(record);
    if (!document_.at_end() || rows() == before) reject_json();
}

// If broken JSON uses up the last bracket too soon, simdjson looks at the byte after it, and would
// follow a comma there out of its index.
void RecordParser::start_document(std::span<char> text) {
    text.data()[text.size()] = '\0';
    document_ = start_parsing(parser_, text);
}

void RecordParser::read_alone(std::span<char> text) {
    const char next = text.data()[text.size()];
    start_document(text);
    json::value record = document_.get_value();
    add_record(record);
    if (!document_.at_end()) reject_json();
    pattern_.learn({text.data(), text.size()}, members_, block_.columns);
    text.data()[text.size()] = next;
}

void RecordParser::add_record(json::value& record) {
    Column<char>& tape = block_.tape;
    const size_t start = tape.size();
    block_.columns.add_row();
    members_.clear();
    read_record(record);
    const size_t size = tape.size() - start;
    if (size == last_steps_.size && !std::memcmp(&tape[last_steps_.start], &tape[start], size)) {
        tape.resize(start);
        tape.push_back(step::same);
    } else {
        last_steps_ = {start, size};
    }
}

void RecordParser::read_record(json::value& record) {
    Column<char>& tape = block_.tape;
    if (first_letter(record) != '{') {
        tape.push_back(step::raw_record);
        return block_.add_to_tape(skip(record));
    }
    for (json::field member : record.get_object()) {
        const std::string_view key = trim(member.key_raw_json_token());
        const Field field = identify(key);
        const size_t start = tape.size();
        tape.push_back(static_cast<char>(field));
        const char* const value = member.value().raw_json_token().data();
        std::string_view text;
        const bool as_text = !read_member(field, member.value(), text);
        members_.push_back({field, value, as_text});
        if (as_text) {
            tape.resize(start);
            tape.push_back(step::raw_member);
            block_.add_to_tape(key);
            block_.add_to_tape(text);
        }
    }
    tape.push_back(step::end);
}

Field RecordParser::identify(std::string_view key) {
    std::string_view name = key.substr(1, key.size() - 2);
    if (name.find('\\') != name.npos && key_parser_.parse(key).get_string().get(name)) name = {};
    return field_named(name, schema_);
}

bool RecordParser::read_member(Field field, json::value& value, std::string_view& text) {
    Columns& columns = block_.columns;
    switch (field) {
        case Field::image_id:
            columns.images.back() = block_.image_ids.code(skip(value));
            return true;
        case Field::category_id:
            columns.classes.back() = block_.category_ids.code(skip(value));
            return true;
        case Field::segmentation: read_mask(value); return true;
        case Field::bbox:
        case Field::keypoints: {
            const char* const start = value.raw_json_token().data();
            numbers_.clear();
            Column<double>& numbers =
                field == Field::bbox ? numbers_ : columns.coordinates.open(columns.row());
            bool plain = false, all_numbers = false;
            if (*start == '[') {
                plain = read_list(field, value, numbers, all_numbers);
                if (!plain) text = text_since(start);
            } else {
                text = skip(value);
                all_numbers = text == "null";
            }
            if (field == Field::bbox) {
                columns.set_box(numbers, all_numbers);
            } else if (!all_numbers) {
                columns.coordinates.open(columns.row());
            }
            return plain;
        }
        case Field::other: text = skip(value); return false;
        default: return read_scalar(field, value, text);
    }
}

bool RecordParser::read_scalar(Field field, json::value& value, std::string_view& text) {
    Columns& columns = block_.columns;
    const std::string_view token = value.raw_json_token();
    const Number number = json_number(token);
    text = number.end ? std::string_view(token.data(), number.end) : skip(value);
    if (field == Field::id) {
        const bool plain = number.integer && is_exact(number);
        columns.set_id(plain ? static_cast<int64_t>(number.value) : 0);
        return plain;
    }
    if (number.end) {
        columns.set_number(field, number.value);
    } else if (text != "null") {
        columns.set_number(field, meant_number(text));
    }
    block_.tape.push_back(number.integer);
    return (field == Field::score || field == Field::area) && is_exact(number);
}

bool RecordParser::read_list(Field field, json::value& value, Column<double>& numbers,
                             bool& all_numbers) {
    Column<char>& tape = block_.tape;
    const size_t count_at = tape.size();
    tape.extend(sizeof(uint32_t));
    uint32_t count = 0;
    unsigned integers = 0;
    bool exact = true;
    all_numbers = read_numbers(value, numbers, [&](const Number& number) {
        exact &= is_exact(number);
        integers |= unsigned{number.integer} << count % 8;
        if (++count % 8 == 0) tape.push_back(static_cast<char>(std::exchange(integers, 0)));
    });
    if (count % 8) tape.push_back(static_cast<char>(integers));
    std::memcpy(&tape[count_at], &count, sizeof count);
    return exact && (field != Field::bbox || count == 4);
}

void RecordParser::read_mask(json::value& value) {
    RaggedColumn<char>& masks = block_.columns.masks;
    const size_t row = block_.columns.row();
    const char* const start = value.raw_json_token().data();
    RleLayout layout = RleLayout::other;
    if (*start == '{') layout = pack_json_rle(value, false, numbers_, masks.open(row));
    if (layout == RleLayout::other) {
        const std::string_view text = *start == '{' ? text_since(start) : skip(value);
        pack(masks.open(row), MaskKind::json);
        masks.values.append(text.data(), text.size());
    }
    pack(block_.tape, layout);
}

// The text of the list or object that has just been read to its end.
std::string_view RecordParser::text_since(const char* start) {
    return trim({start, document_.current_location().value()});
}

void RecordParser::commit(Records& records, BlockCopy& copy) {
    const auto recode = [](Column<int32_t>& codes, Column<int32_t>& shared_codes,
                           const Interner& mine, Interner& shared) {
        shared.translate(mine, shared_codes);
        for (int32_t& code : codes) {
            if (code >= 0) code = shared_codes[code];
        }
    };
    recode(block_.columns.images, shared_images_, block_.image_ids, records.image_ids);
    recode(block_.columns.classes, shared_classes_, block_.category_ids, records.category_ids);
    uncommitted_ = false;
    records.columns.append(block_.columns, copy);
    copy.add(records.tape, block_.tape);
}

}  // namespace boxscore
