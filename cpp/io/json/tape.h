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
        const auto accept = [&](char wanted) {
            return tape_.rest().front() == wanted && tape_.take<char>();
        };
        const bool retyped = accept(step::retyped);
        Unpacker marks(retyped ? take_text(tape_) : std::string_view());
        const bool alike = accept(step::alike), repeated = alike || accept(step::same);
        if (!repeated) spelt_out_ = tape_;
        Unpacker again = spelt_out_;
        Unpacker& steps = repeated ? again : tape_;
        for (char next; (next = steps.take<char>()) != step::end;) {
            if (next == step::raw_record) return as_text(std::string_view(), take_text(steps));
            if (next == step::raw_member) {
                const std::string_view key = take_text(steps), text = take_text(steps);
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

    void skip() {
        if (tape_.rest().front() == step::same) return void(tape_.take<char>());
        read([](Field, std::string_view) {}, [](std::string_view, std::string_view) {});
    }

  private:
    static std::string_view take_text(Unpacker& from) {
        return from.take_text(from.take<uint32_t>());
    }

    Unpacker tape_, spelt_out_;
};

// The numbers of each record's member `key`, which is one that has no column. A record has none if
// the member is missing or holds anything else.
RaggedColumn<double> read_member_numbers(std::span<const char> tape, std::string_view key,
                                         const Workers& workers);

}  // namespace boxscore
