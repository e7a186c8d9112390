// Reads back the tape that io/json/records.h describes.
#pragma once

#include "io/json/records.h"
#include "support/parallel.h"

namespace boxscore {

// A place between two records of a tape. A copy of it can resume from there.
class TapeReader {
  public:
    explicit TapeReader(std::span<const char> tape) : tape_(tape), spelt_out_(tape) {}

    bool at_end() const { return tape_.rest().empty(); }

    void prefetch_next() const {
        prefetch(tape_.rest().data()), prefetch(spelt_out_.rest().data());
    }

    // Steps over one record. Calls in_column(field, detail) for each member whose value is in a
    // column, and as_text(quoted key, JSON text) for the others. A record that is no object has an
    // empty key.
    void read(auto in_column, auto as_text) {
        const bool retyped = accept(step::retyped);
        Unpacker marks(retyped ? take_text(tape_) : std::string_view());
        const bool alike = accept(step::alike), repeated = alike || accept(step::same);
        if (!repeated) spelt_out_ = tape_, text_members_ = 0;
        Unpacker again = spelt_out_;
        Unpacker& steps = repeated ? again : tape_;
        for (char next; (next = steps.take<char>()) != step::end;) {
            if (next == step::raw_record) return as_text(std::string_view(), take_text(steps));
            if (next == step::raw_member) {
                const std::string_view key = take_text(steps), text = take_text(steps);
                text_members_ += !repeated;
                as_text(key, alike ? take_text(tape_) : text);
                continue;
            }
            const auto field = static_cast<Field>(next);
            const bool is_list = field == Field::bbox || field == Field::keypoints;
            const bool is_id =
                field == Field::image_id || field == Field::category_id || field == Field::id;
            const auto detail =
                steps.take_text(is_list ? (steps.take<uint32_t>() + 7) / 8 : !is_id);
            const bool own_marks = retyped && field != Field::segmentation;
            in_column(field, own_marks ? marks.take_text(detail.size()) : detail);
        }
    }

    // Steps over a record only if it has the members of the last one spelt out. If it has text of
    // its own for them, calls own_text(place among the members kept as text, JSON text) for each.
    bool skip_repeat(auto own_text) {
        if (accept(step::retyped)) take_text(tape_);
        if (!accept(step::alike)) return accept(step::same);
        for (size_t place = 0; place < text_members_; ++place) own_text(place, take_text(tape_));
        return true;
    }

    void skip() {
        if (skip_repeat([](size_t, std::string_view) {})) return;
        read([](Field, std::string_view) {}, [](std::string_view, std::string_view) {});
    }

  private:
    bool accept(char wanted) { return tape_.rest().front() == wanted && tape_.take<char>(); }

    static std::string_view take_text(Unpacker& from) {
        return from.take_text(from.take<uint32_t>());
    }

    Unpacker tape_, spelt_out_;
    size_t text_members_ = 0;  // of the record last spelt out
};

// The numbers of each record's member `key`, which is one that has no column. A record has none if
// the member is missing or holds anything else.
RaggedColumn<double> read_member_numbers(std::span<const char> tape, std::string_view key,
                                         const Workers& workers);

}  // namespace boxscore
