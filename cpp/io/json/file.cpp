// A list of records is cut into blocks at guessed record boundaries, and the blocks are parsed in
// parallel. A string or a nested object can imitate a boundary, so a block only counts once it is
// proven: it starts where the last proven one ended, and it parses as whole records. Wherever that
// fails, a JsonCursor finds the true boundary.
#include "io/json/file.h"

#include "io/json/cursor.h"

namespace boxscore {
namespace {

constexpr size_t none = std::string_view::npos;

// Between two records: the first one ends at `end` and the second starts at `next`.
struct Cut {
    size_t end = none, next = none;
};

// What a list holds, and how it is written.
struct ListKind {
    const char* noun;
    Schema schema;
    bool lines = false;  // JSON Lines: no brackets, and a line break can stand for a comma
};

// Turns each line break between two records into a comma. No JSON string holds a line break.
void join_lines(std::span<char> records) {
    const std::string_view text(records.data(), records.size());
    for (size_t at = 0; (at = text.find('}', at)) != none;) {
        const size_t gap = ++at;
        bool new_line = false;
        for (; at < text.size() && is_space(text[at]); ++at) new_line |= is_line_break(text[at]);
        if (new_line && text.substr(at).starts_with('{')) records[gap] = ',';
    }
}

struct alignas(64) Block {
    RecordParser parser;
    Column<char> text;
    size_t begin = none;  // of the first record
    Cut cut;              // after the last
    bool parsed = false;
};

class ListReader {
  public:
    // `cursor` is in front of the list's first record.
    ListReader(Reader& reader, JsonCursor& cursor, ListKind kind, size_t block_size)
        : reader_(reader),
          cursor_(cursor),
          kind_(kind),
          block_size_(block_size),
          origin_(cursor.position),
          proven_(origin_) {
        // Records nearly always start with the same key, which nested objects seldom do.
        Column<char> head;
        reader.read(origin_, 80, head);
        const std::string_view text = as_text(head);
        const size_t key_end = text.find('"', text.find('"') + 1);
        opening_ = text.starts_with('{') && key_end != none ? text.substr(0, key_end + 1) : "{";
    }

    // Leaves the cursor after the list.
    Records read(const Workers& workers) {
        std::vector<std::unique_ptr<Block>> slots(pipeline_slots(workers));
        const auto produce = [&](size_t index, size_t slot) {
            if (!slots[slot]) slots[slot] = std::make_unique<Block>();
            speculate(index, *slots[slot]);
        };
        pipeline(workers, SIZE_MAX, produce, [&](size_t index, size_t slot, BlockCopy& copy) {
            return prove(index, *slots[slot], copy);
        });
        records_.columns.close();
        return std::move(records_);
    }

  private:
    size_t start_of(size_t index) const { return origin_ + index * block_size_; }

    // The first likely cut whose closing brace is at or after `from`.
    Cut guess_cut(std::string_view text, size_t from) const {
        for (size_t next = from; (next = text.find(opening_, next + 1)) != none;) {
            size_t at = next;
            bool parted = false;
            const auto preceded_by = [&](char letter) {
                for (; at > from && is_space(text[at - 1]); --at)
                    parted |= is_line_break(text[at - 1]);
                const bool found = at > from && text[at - 1] == letter;
                at -= found;
                return found;
            };
            if ((preceded_by(',') || (kind_.lines && parted)) && preceded_by('}'))
                return {at + 1, next};
        }
        return {};
    }

    void speculate(size_t index, Block& block) const {
        const size_t offset = start_of(index), nominal = 1 + block_size_;
        Column<char>& text = block.text;
        text.resize(1);  // room for an opening bracket
        block.parsed = false;
        block.cut = {};
        Cut cut;
        for (const size_t extra : {block_size_ / 32, block_size_}) {
            reader_.read(offset + text.size() - 1, nominal + extra - text.size(), text);
            if ((cut = guess_cut(as_text(text), nominal)).next != none) break;
        }
        const size_t begin = index == 0 ? 1 : guess_cut(as_text(text), 1).next;
        if (cut.next == none) return;
        block.cut = {offset + cut.end - 1, offset + cut.next - 1};
        if (begin >= cut.end) return;
        block.begin = offset + begin - 1;
        try {
            parse(block, begin, cut.end);
            block.parsed = true;
        } catch (const simdjson::simdjson_error&) {
            // A wrong guess or broken JSON; prove() finds out which.
        }
    }

    void parse(Block& block, size_t begin, size_t end) const {
        if (kind_.lines) join_lines({&block.text[begin], end - begin});
        block.text[begin - 1] = '[';
        block.text[end] = ']';
        block.parser.parse({&block.text[begin - 1], end - begin + 2}, kind_.schema);
    }

    // False once the list has ended.
    bool prove(size_t index, Block& block, BlockCopy& copy) {
        reader_.forget_before(std::min(proven_, start_of(index)));
        if (!block.parsed || block.begin != proven_) {
            const size_t goal = block.cut.next != none ? block.cut.next : start_of(index + 1);
            if (proven_ >= goal) return true;
            read_exactly(goal, block);
        }
        if (records_.columns.size() + block.parser.rows() > INT32_MAX) {
            throw InputError("there are more records than the limit of 2,147,483,647");
        }
        proven_ = block.cut.next;
        if (kind_.schema == Schema::annotations && proven_ < size_) {
            copy.expect_more((size_ - proven_) / std::max(proven_ - block.begin, block_size_));
        }
        block.parser.commit(records_, copy);
        return proven_ != none;
    }

    // Fills the block with the records from the proven boundary up to `goal` or the list's end.
    void read_exactly(size_t goal, Block& block) {
        std::vector<size_t> ends;
        cursor_.position = block.begin = proven_;
        try {
            do {
                cursor_.skip_value(max_record_size);
                block.cut.end = cursor_.position;
                block.cut.next = step_to_next_record() ? cursor_.position : none;
                ends.push_back(block.cut.end);
            } while (block.cut.next < goal);
        } catch (const InputError& error) {
            // An earlier record with an unclosed string or bracket would be the true cause.
            if (!ends.empty()) parse_exactly(ends, block);
            fail(ends.size(), error.what());
        }
        parse_exactly(ends, block);
    }

    // False at the end of the list.
    bool step_to_next_record() {
        const bool new_line = kind_.lines && cursor_.accept_line_break();
        if (kind_.lines ? cursor_.peek() < 0 : cursor_.accept(']')) return false;
        if (!cursor_.accept(',') && !new_line) cursor_.fail(kind_.lines ? "a new line" : "','");
        cursor_.peek();
        return true;
    }

    void parse_exactly(const std::vector<size_t>& ends, Block& block) const {
        const auto error_in_first = [&](size_t count) -> const char* {
            const size_t length = ends[count - 1] - block.begin;
            block.text.resize(1);
            reader_.read(block.begin, length, block.text);
            block.text.pad(length + 2);
            add_padding(block.text);
            try {
                parse(block, 1, 1 + length);
                return nullptr;
            } catch (const simdjson::simdjson_error& error) {
                return error.error() == simdjson::UTF8_ERROR ? "the text is not UTF-8"
                       : error.error() == simdjson::UNESCAPED_CHARS
                           ? "a string has a line break or no closing quote"
                           : "a value, comma, colon or quote is missing or misspelt";
            }
        };
        if (!error_in_first(ends.size())) return;
        size_t good = 0, bad = ends.size();
        while (bad - good > 1) (error_in_first((good + bad) / 2) ? bad : good) = (good + bad) / 2;
        fail(good, std::string("broken JSON: ") + error_in_first(bad) + " before byte " +
                       std::to_string(ends[good]));
    }

    [[noreturn]] void fail(size_t row_in_block, const std::string& cause) const {
        const size_t row = records_.columns.size() + row_in_block;
        throw InputError(kind_.noun + std::string(" ") + std::to_string(row) + ": " + cause);
    }

    Reader& reader_;
    JsonCursor& cursor_;
    const ListKind kind_;
    const size_t block_size_, origin_, size_ = reader_.size();
    size_t proven_;  // where the next record starts; none after the last
    std::string opening_;
    Records records_;
};

}  // namespace

JsonFile read_json_file(const Source& source, bool lines, const Workers& available,
                        size_t block_size) {
    Reader reader(source);
    JsonCursor cursor(reader);
    // A small file is over before more threads or larger blocks have repaid setting them up.
    const size_t size = reader.size();
    Workers workers = block_size ? available : available.for_work(size, 1'500'000);
    if (std::holds_alternative<Stream>(source)) workers = {1};
    if (!block_size)
        block_size = std::clamp<size_t>(size / (16 * workers.threads), 33'000, 260'000);
    const auto read_list = [&](ListKind kind) {
        if (kind.lines ? cursor.peek() < 0 : cursor.accept(']')) return Records{};
        // Images are a small part of a file, and blocks past their end are parsed for nothing.
        const size_t most = kind.schema == Schema::images ? 66'000 : block_size;
        return ListReader(reader, cursor, kind, std::min(block_size, most)).read(workers);
    };
    JsonFile file;
    if (lines || cursor.accept('[')) {
        file = read_list({"record", Schema::annotations, lines});
    } else {
        if (!cursor.accept('{')) cursor.fail("'[' or '{'");
        auto& sections = file.emplace<std::vector<Section>>();
        while (!cursor.accept('}')) {
            if (!sections.empty()) cursor.expect(',');
            if (cursor.peek() != '"') cursor.fail("a key");
            Section& section = sections.emplace_back();
            section.key = cursor.take_value(max_record_size);
            cursor.expect(':');
            if (section.key == R"("annotations")" && cursor.accept('[')) {
                section.value = read_list({"annotation", Schema::annotations});
            } else if (section.key == R"("images")" && cursor.accept('[')) {
                section.value = read_list({"image", Schema::images});
            } else {
                section.value = cursor.take_value(max_record_size);
            }
        }
    }
    if (cursor.peek() >= 0) cursor.fail("the end of the file");
    return file;
}

}  // namespace boxscore
