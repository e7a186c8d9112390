#include "io/json/pattern.h"

#include "io/json/cursor.h"
#include "io/json/value.h"

namespace boxscore {
namespace {

constexpr unsigned bit(Field field) { return 1u << static_cast<unsigned>(field); }

// The fields that are always kept as text, whatever else they set.
constexpr unsigned text_fields = bit(Field::iscrowd) | bit(Field::ignore) | bit(Field::difficult) |
                                 bit(Field::num_keypoints) | bit(Field::height) |
                                 bit(Field::width) | bit(Field::other);

// Null unless the string is printable ASCII, which needs no more checking.
const char* end_of_string(const char* text) {
    for (++text;;) {
        const uint32_t marks = bytes_outside(text, ' ', '~') | ~bytes_outside(text, '"', '"') |
                               ~bytes_outside(text, '\\', '\\');
        text += std::countr_zero(marks);
        if (!marks) continue;
        if (*text != '\\') return *text == '"' ? text + 1 : nullptr;
        if (text[1] < ' ' || text[1] > '~') return nullptr;
        text += 2;
    }
}

const char* end_of_unusual_value(const char* text, const char* stop) {
    if (*text == '"') return end_of_string(text);
    if (*text == '[' || *text == '{') return ValueScanner().find_end(text, stop);
    for (const std::string_view word : {"true", "false", "null"}) {
        if (std::string_view(text, word.size()) == word) return text + word.size();
    }
    const Number number = scan_number(text);
    return number.json ? number.end : nullptr;
}

// Null for a value that is broken, or that simdjson had better look at. Most are short integers.
inline const char* end_of_value(const char* text, const char* stop) {
    const uint64_t word = load_word(text), values = word ^ '0' * each_byte;
    const uint64_t others = ((values + 0x76 * each_byte) | values) & 0x80 * each_byte;
    const int digits = std::countr_zero(others) / 8;
    const bool plain = digits > 0 && digits < 8 && (*text != '0' || digits == 1) &&
                       text[digits] != '.' && (text[digits] | 0x20) != 'e';
    return plain ? text + digits : end_of_unusual_value(text, stop);
}

// Copies run-length text, in which the only escape is that of the backslash itself. Returns its
// end, which is before `stop`.
const char* copy_counts(const char* text, const char* stop, Column<char>& counts) {
    constexpr size_t step = 32;
    counts.resize(stop - text + 2 * step);
    for (char* out = counts.data();;) {
        const uint32_t marks = bytes_outside(text, '0', 'o') | ~bytes_outside(text, '\\', '\\');
        std::memcpy(out, text, step);
        if (!marks) {
            if ((text += step) > stop) return nullptr;
            out += step;
            continue;
        }
        text += std::countr_zero(marks), out += std::countr_zero(marks);
        if (*text != '\\') {
            counts.resize(out - counts.data());
            return text;
        }
        if (text[1] != '\\' || (text += 2) > stop) return nullptr;
        ++out;
    }
}

}  // namespace

void RecordPattern::learn(std::string_view record, std::span<const Member> members,
                          const Columns& columns) {
    blanks_.clear();
    form_.assign(record).append(padding, '\0');
    learning_ = learnt_up_to_ = record.data();
    const char* const stop = record.data() + record.size();
    const size_t row = columns.row();
    fields_ = 0;
    kept_.clear();
    if (columns.flags[row] & flag::bad_area) return;
    flags_ = columns.flags[row] & (flag::has_box | flag::has_score | flag::has_area);
    numbers_.resize(pose);
    for (const auto [field, value, as_text] : members) {
        if (bit(field) & text_fields) continue;
        // With a key given twice, the columns describe only its last value.
        if (as_text || fields_ & bit(field)) return;
        fields_ |= bit(field);
    }
    for (const auto [field, value, as_text] : members) {
        if (as_text) {
            add_blank(Kind::value, uint32_t(kept + kept_.size()), value, end_of_value(value, stop));
            if (learnt_up_to_)
                kept_.push_back({field, size_t(value - learning_), size_t(learnt_up_to_ - value)});
        } else if (field == Field::image_id || field == Field::category_id) {
            add_blank(Kind::value, field == Field::image_id ? image : cls, value,
                      end_of_value(value, stop));
        } else if (field == Field::bbox) {
            add_numbers(Kind::number, value, box, 4);
        } else if (field == Field::keypoints) {
            const size_t count =
                columns.coordinates.values.size() - columns.coordinates.starts[row];
            numbers_.resize(pose + count);
            add_numbers(Kind::number, value, pose, count);
        } else if (field == Field::segmentation) {
            add_mask(value, stop, MaskKind(columns.masks.values[columns.masks.starts[row]]));
        } else if (field == Field::id) {
            add_numbers(Kind::integer, value, id, 1);
        } else {
            add_numbers(Kind::number, value, field == Field::score ? score : area, 1);
        }
        if (!learnt_up_to_) return forget();
    }
    add_blank(Kind::end, 0, stop, stop);
    texts_.resize(kept + kept_.size());
}

void RecordPattern::add_blank(Kind kind, uint32_t slot, const char* begin, const char* end) {
    if (!learnt_up_to_) return;
    const auto start = static_cast<uint32_t>(learnt_up_to_ - learning_);
    const auto size = static_cast<uint32_t>(begin - learnt_up_to_);
    learnt_up_to_ = end;
    blanks_.push_back({kind, slot, start, size, load_word(leading_bytes(std::min(size, 8u)))});
}

// For the next `count` numbers of valid JSON.
const char* RecordPattern::add_numbers(Kind kind, const char* text, uint32_t slot, size_t count) {
    for (size_t at = 0; at < count; ++at) {
        while (is_space(*text) || *text == '[' || *text == ',') ++text;
        const Number number = scan_number(text);
        if (at > 0 && blanks_.back().run.extend({learnt_up_to_, text})) {
            learnt_up_to_ = number.end;
        } else {
            add_blank(kind, uint32_t(slot + at), text, number.end);
        }
        Blank& blank = blanks_.back();
        blank.integers_in_form |= uint64_t{number.integer} << (blank.run.count - 1);
        text = number.end;
    }
    return text;
}

void RecordPattern::add_mask(const char* text, const char* stop, MaskKind kind) {
    rle_ = kind == MaskKind::rle_text;
    if (!rle_) return add_blank(Kind::value, packed, text, end_of_value(text, stop));
    // Such an object has just these two members, in either order.
    for (int member = 0; member < 2 && text; ++member) {
        const char* const key = std::find(text, stop, '"');
        text = std::find(key, stop, ':') + 1;
        if (key[1] == 's') {
            text = add_numbers(Kind::integer, text, height, 2);
        } else {
            const char* const counts = std::find(text, stop, '"') + 1;
            text = copy_counts(counts, stop, counts_);
            if (text && *text != '"') text = nullptr;
            add_blank(Kind::rle_text, packed, counts, text);
            if (text) ++text;
        }
    }
}

const char* RecordPattern::read(const char* text, const char* stop, Records& records) {
    const char* const end = blanks_.empty() ? nullptr : fill_blanks(text, stop);
    if (!end) return nullptr;
    if (fields_ & bit(Field::area) && std::isnan(numbers_[area])) return nullptr;
    if (fields_ & bit(Field::segmentation)) {
        const Size size = to_size(numbers_[height], numbers_[width]);
        if (rle_ ? !size.known() || size.too_large() : texts_[packed][0] == '{') return nullptr;
    }
    add_row(records);
    if (retyped_) add_integer_marks(records);
    add_kept_values(records);
    return end;
}

const char* RecordPattern::fill_blanks(const char* text, const char* stop) {
    const char* const form = form_.data();
    double* const numbers = numbers_.data();
    retyped_ = false;
    for (Blank* blank = blanks_.data();; ++blank) {
        const char* const lead = form + blank->lead_start;
        const size_t size = blank->lead_size;
        if (stop - text < static_cast<ptrdiff_t>(size)) return nullptr;
        uint64_t differs = (load_word(text) ^ load_word(lead)) & blank->lead_mask;
        for (ptrdiff_t at = static_cast<ptrdiff_t>(size) - 8; at > 0; at -= 8) {
            differs |= load_word(text + at) ^ load_word(lead + at);
        }
        if (differs) return nullptr;
        text += size;

        if (blank->kind <= Kind::number) {
            const auto [end, integers] = blank->run.read(text, numbers + blank->slot);
            const bool retyped = integers != blank->integers_in_form;
            if (!end || (retyped && blank->kind == Kind::integer)) return nullptr;
            blank->integers = integers;
            retyped_ |= retyped;
            text = end;
            continue;
        }
        if (blank->kind == Kind::end) return text;
        const char* const end = blank->kind == Kind::value ? end_of_value(text, stop)
                                                           : copy_counts(text, stop, counts_);
        if (!end) return nullptr;
        texts_[blank->slot] = {text, end};
        text = end;
    }
}

// The row before has the same fields, so each of their columns is full up to here.
void RecordPattern::add_row(Records& records) {
    auto& [columns, image_ids, category_ids, tape] = records;
    const auto has = [fields = fields_](Field field) { return fields & bit(field); };
    const size_t row = columns.size();
    columns.flags.push_back(flags_);
    columns.images.push_back(has(Field::image_id) ? image_ids.code_of_padded(texts_[image]) : -1);
    columns.classes.push_back(has(Field::category_id) ? category_ids.code_of_padded(texts_[cls])
                                                      : -1);
    if (has(Field::bbox)) std::memcpy(columns.boxes.extend(4), &numbers_[box], 4 * sizeof(double));
    if (has(Field::score)) columns.scores.push_back(numbers_[score]);
    if (has(Field::area)) columns.areas.push_back(numbers_[area]);
    if (has(Field::id)) columns.ids.push_back(static_cast<int64_t>(numbers_[id]));
    if (has(Field::keypoints)) {
        columns.coordinates.open(row).append(numbers_.data() + pose, numbers_.size() - pose);
    }
    if (!has(Field::segmentation)) return;
    Column<char>& bytes = columns.masks.open(row);
    if (rle_) {
        pack(bytes, MaskKind::rle_text, to_size(numbers_[height], numbers_[width]));
        bytes.append(counts_.data(), counts_.size());
    } else {
        pack(bytes, MaskKind::json);
        bytes.append(texts_[packed].data(), texts_[packed].size());
    }
}

void RecordPattern::add_integer_marks(Records& records) {
    marks_.clear();
    for (const Blank& blank : blanks_) {
        if (blank.kind != Kind::number) continue;
        const size_t first = blank.slot < box ? 0 : blank.slot - (blank.slot < pose ? box : pose);
        for (size_t at = 0; at < blank.run.count;) {
            const size_t place = (first + at) % 8;
            if (place == 0) marks_.push_back(0);
            marks_.back() |= static_cast<char>(blank.integers >> at << place);
            at += 8 - place;
        }
    }
    records.tape.push_back(step::retyped);
    records.add_to_tape(marks_);
}

void RecordPattern::add_kept_values(Records& records) {
    bool same = true;
    for (size_t at = 0; at < kept_.size(); ++at) {
        const Kept& member = kept_[at];
        const std::string_view text = texts_[kept + at];
        same = same && text == std::string_view(&form_[member.start], member.size);
        if (member.field != Field::other && text != "null") {
            records.columns.set_number(member.field, meant_number(text));
        }
    }
    records.tape.push_back(same ? step::same : step::alike);
    for (size_t at = 0; !same && at < kept_.size(); ++at) records.add_to_tape(texts_[kept + at]);
}

}  // namespace boxscore
