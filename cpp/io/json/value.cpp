#include "io/json/value.h"

#include "io/source.h"

namespace boxscore {

json::document start_parsing(json::parser& parser, std::span<const char> text) {
    auto document = parser.iterate(text.data(), text.size(), text.size() + padding);
    if (document.error() == simdjson::MEMALLOC) throw std::bad_alloc();
    return std::move(document).value();
}

std::string_view skip(json::value& value) {
    const char first = first_letter(value);
    if (first == '[' || first == '{') return trim(value.raw_json().value());
    const std::string_view token = trim(value.raw_json_token());
    if (first == '"') {
        // Left unread, a string followed by a colon would be skipped as if it were a key.
        value.get_raw_json_string().value();
    } else if (token != "null" && token != "true" && token != "false" && !json_number(token).end) {
        reject_json();
    }
    return token;
}

std::optional<double> meant_number(std::string_view text) {
    if (text.size() == 1 && text[0] >= '0' && text[0] <= '9') return text[0] - '0';  // most flags
    if (text.size() > 1 && text.front() == '"' && text.back() == '"')
        text = text.substr(1, text.size() - 2);
    if (text == "true" || text == "True") return 1;
    if (text == "false" || text == "False") return 0;
    return to_number(text);
}

json::value PieceParser::parse(std::string_view piece) {
    // In a list, a scalar is a value like any other.
    text_.clear();
    text_.push_back('[');
    text_.append(piece.data(), piece.size());
    text_.push_back(']');
    add_padding(text_);
    document_ = start_parsing(parser_, text_);
    return *document_.get_array().begin();
}

}  // namespace boxscore
