// Only elements and text are scanned here. Python's XML library rewrites any file that uses more.
#include <cmath>

#include "io/json/value.h"
#include "io/labels/files.h"

namespace boxscore {
namespace {

constexpr size_t max_depth = 64;
constexpr std::array<std::string_view, 4> corner_tags = {"xmin", "ymin", "xmax", "ymax"};

// Less any namespace prefix.
std::string_view local(std::string_view name) { return name.substr(name.rfind(':') + 1); }

class AnnotationScanner {
  public:
    AnnotationScanner(std::string_view text, LabelledBoxes& out) : text_(text), out_(out) {}

    void scan() {
        for (size_t content = 0; (at_ = text_.find('<', content)) != text_.npos;) {
            const size_t end = tag_end();
            const std::string_view tag = text_.substr(at_ + 1, end - at_ - 1);
            if (tag.starts_with('/')) {
                close(local(trim(tag.substr(1))), text_.substr(content, at_ - content));
            } else if (!tag.starts_with('?')) {
                const auto ends_name = [](char letter) {
                    return is_space(letter) || letter == '/';
                };
                const auto name = local({tag.begin(), std::ranges::find_if(tag, ends_name)});
                open(name);
                if (tag.ends_with('/')) close(name, {});
            }
            content = end + 1;
        }
        if (!finished_) fail("broken XML: the file ends too soon");
        out_.image_sizes.append(size_.data(), size_.size());
    }

  private:
    size_t tag_end() {
        char quote = 0;
        for (size_t end = at_ + 1; end < text_.size(); ++end) {
            const char letter = text_[end];
            if (letter == '>' && !quote) return end;
            if (letter == quote) {
                quote = 0;
            } else if (!quote && (letter == '"' || letter == '\'')) {
                quote = letter;
            }
        }
        fail("broken XML: the file ends inside a tag");
    }

    void open(std::string_view name) {
        if (finished_) fail("broken XML: there is more after </annotation>");
        if (depth_ == 0 && name != "annotation") fail("a VOC file starts with <annotation>");
        if (depth_ == max_depth) fail("the XML nests deeper than the limit of 64");
        path_[depth_++] = name;
        if (depth_ == 2 && name == "object") object_ = {line(), {}, {}, false};
    }

    // Only direct children count, which leaves out the <part> boxes of a person.
    void close(std::string_view name, std::string_view content) {
        if (depth_ == 0 || path_[--depth_] != name) {
            fail("broken XML: </" + std::string(name.substr(0, 40)) + "> closes nothing");
        }
        finished_ = depth_ == 0;
        if (depth_ == 2 && path_[1] == "size" && (name == "height" || name == "width")) {
            size_[name == "width"] = to_number(content).value_or(std::nan(""));
        }
        if (depth_ == 0 || path_[1] != "object") return;
        if (depth_ == 1) {
            add_object();
        } else if (depth_ == 2 && name == "name") {
            object_.name = trim(content);
        } else if (depth_ == 2 && name == "difficult" && !trim(content).empty()) {
            object_.difficult = trim(content) != "Unspecified" && number(name, content) != 0;
        } else if (depth_ == 3 && path_[2] == "bndbox") {
            const size_t corner = std::ranges::find(corner_tags, name) - corner_tags.begin();
            if (corner < corner_tags.size()) object_.corners[corner] = number(name, content);
        }
    }

    double number(std::string_view name, std::string_view content) {
        if (const std::optional<double> value = meant_number(trim(content))) return *value;
        fail("<" + std::string(name) + "> holds '" + std::string(trim(content).substr(0, 40)) +
             "', which is not a number");
    }

    void add_object() {
        if (object_.name.empty()) throw LineError{object_.line, "the object has no <name>"};
        std::array<double, 4> corners;
        for (size_t corner = 0; corner < corners.size(); ++corner) {
            if (!object_.corners[corner]) {
                throw LineError{object_.line, "the object has no <bndbox> with <" +
                                                  std::string(corner_tags[corner]) + ">"};
            }
            corners[corner] = *object_.corners[corner];
        }
        out_.add(object_.line, object_.name, corners, object_.difficult);
    }

    int32_t line() {
        const size_t upto = std::min(at_, text_.size());
        line_ +=
            static_cast<int32_t>(std::count(text_.begin() + counted_, text_.begin() + upto, '\n'));
        counted_ = upto;
        return line_;
    }

    [[noreturn]] void fail(std::string cause) { throw LineError{line(), std::move(cause)}; }

    struct Object {
        int32_t line;
        std::string_view name;
        std::array<std::optional<double>, 4> corners;
        bool difficult;
    };

    std::string_view text_;
    LabelledBoxes& out_;
    size_t at_ = 0, counted_ = 0, depth_ = 0;
    int32_t line_ = 1;
    bool finished_ = false;
    std::array<std::string_view, max_depth> path_;
    std::array<double, 2> size_ = {std::nan(""), std::nan("")};
    Object object_{};
};

}  // namespace

void parse_voc_xml(std::string_view text, LabelledBoxes& out) {
    AnnotationScanner(text, out).scan();
}

}  // namespace boxscore
