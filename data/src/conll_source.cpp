#include <algorithm>
#include <array>
#include "example_source.h"
#include "tapegrad/data/tags.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

std::vector<std::string_view> fields_of(std::string_view line) {
  // Where there are tabs, a word may have a space in it.
  const char separator = line.find('\t') == std::string_view::npos ? ' ' : '\t';
  std::vector<std::string_view> fields;
  while (!line.empty()) {
    const size_t end = std::min(line.find(separator), line.size());
    if (end > 0) fields.push_back(line.substr(0, end));
    line.remove_prefix(std::min(end + 1, line.size()));
  }
  return fields;
}

/// A word may be "#" or a hashtag, so only the usual forms count.
bool is_comment(std::string_view line) {
  return line.starts_with("# ") &&
         (line.find(" = ") != std::string_view::npos || line.starts_with("# id ") ||
          line.starts_with("# newdoc") || line.starts_with("# newpar"));
}

bool is_break(std::string_view line) {
  return io::trim(line).empty() || line.starts_with("-DOCSTART-");
}

bool is_header(std::string_view line) {
  constexpr std::array kNames{"tag", "tags", "label", "labels", "ner", "ner_tag", "ner_tags"};
  const std::vector<std::string_view> fields = fields_of(line);
  return fields.size() > 1 &&
         std::ranges::count(kNames, io::fold_case(io::trim(fields.back()))) > 0;
}

bool counts_from_one(const std::vector<std::string>& words) {
  int64_t number = 0;
  return std::ranges::all_of(
      words, [&](const std::string& word) { return word == std::to_string(++number); });
}

/// A word on each line, first, with its tag last. A blank line ends a sentence.
class ConllSource final : public ExampleSource {
 public:
  explicit ConllSource(const Request& request)
      : lines_(request.path, request.options.encoding), wants_tags_(request.wants_labels) {
    require(!request.options.names_columns(),
            "{}: a CoNLL file has no named columns; its words come first, and its tags last",
            request.path);
  }

  std::optional<Example> next() override {
    std::vector<std::string> words;
    std::vector<std::string> tags;
    int64_t first_line = 0;
    size_t bytes = 0;
    while (const std::optional<std::string_view> whole = lines_.next()) {
      const std::string_view line = io::without_line_ending(*whole);
      if (is_comment(line) || (lines_.number() == 1 && is_header(line))) continue;
      if (is_break(line)) {
        if (words.empty()) continue;
        break;
      }
      if (words.empty()) first_line = lines_.number();
      bytes += whole->size();
      require(bytes <= io::kMaxLineBytes && words.size() < io::kMaxListItems,
              "{}:{}: the sentence is over the limit of {} MiB or {} words; are the blank lines "
              "missing?",
              lines_.path(), first_line, io::kMaxLineBytes >> 20, io::kMaxListItems);
      const std::vector<std::string_view> fields = fields_of(line);
      require_usual_width(fields.size());
      words.emplace_back(fields.front());
      if (wants_tags_) tags.emplace_back(fields.back());
    }
    if (words.empty()) return std::nullopt;
    require(width_ < 3 || words.size() < 2 || !counts_from_one(words),
            "{}:{}: the first field numbers the words; keep only the word and the tag, as `cut -f "
            "2,3` may",
            lines_.path(), first_line);
    return made_at(lines_.path(), first_line, [&] { return Example::from_words(words, tags); });
  }

 private:
  void require_usual_width(size_t width) {
    require(width > 1 || !wants_tags_,
            "{}:{}: expected a word and its tag, with a tab or a space between", lines_.path(),
            lines_.number());
    if (width_ == 0) width_ = width;
    require(width == width_, "{}:{}: the number of fields is {} here and {} on the lines above",
            lines_.path(), lines_.number(), width, width_);
  }

  io::LineReader lines_;
  bool wants_tags_;
  size_t width_ = 0;
};

}  // namespace

bool looks_like_conll(const Request& request) {
  constexpr int kLinesToSee = 20;
  io::LineReader lines(request.path, request.options.encoding);
  int seen = 0;
  while (const std::optional<std::string_view> whole = lines.next()) {
    const std::string_view line = io::without_line_ending(*whole);
    if (is_break(line) || is_comment(line)) continue;
    const std::vector<std::string_view> fields = fields_of(line);
    const std::string_view tag = io::trim(fields.back());
    if (fields.size() < 2 || entity_type(tag) == tag) return false;
    if (++seen == kLinesToSee) break;
  }
  return seen > 0;
}

std::unique_ptr<ExampleSource> open_conll(const Request& request) {
  return std::make_unique<ConllSource>(request);
}

}  // namespace tapegrad::data
