// A run of JSON records to Records.
#pragma once

#include "io/json/pattern.h"
#include "io/json/value.h"

namespace boxscore {

class RecordParser {
  public:
    // Replaces the rows in hand with those of a JSON list, which zeroed padding must follow sooner
    // or later. Throws simdjson_error unless the text is exactly one list, with something in it.
    // The text, and the byte after it, may be overwritten.
    void parse(std::span<char> list, Schema schema);
    size_t rows() const { return block_.columns.size(); }
    // Ships the rows in hand; always to the same `records`.
    void commit(Records& records, BlockCopy& copy);

  private:
    Field identify(std::string_view key);
    void start_document(std::span<char> text);
    void read_alone(std::span<char> record);
    void add_record(json::value& record);
    void read_record(json::value& record);
    // False if the value must be kept as text.
    bool read_member(Field field, json::value& value, std::string_view& text);
    bool read_scalar(Field field, json::value& value, std::string_view& text);
    bool read_list(Field field, json::value& value, Column<double>& numbers, bool& all_numbers);
    void read_mask(json::value& value);
    std::string_view text_since(const char* start);

    Schema schema_ = Schema::annotations;
    json::parser parser_;
    json::document document_;
    PieceParser key_parser_;
    Records block_;
    Column<int32_t> shared_images_, shared_classes_;  // by the block's own code
    bool uncommitted_ = false;
    Column<double> numbers_;
    struct {
        size_t start, size;
    } last_steps_{};
    RecordPattern pattern_;
    Column<Member> members_;
};

}  // namespace boxscore
