#include <algorithm>
#include <map>

#include "tapegrad/data/tags.h"
#include "tapegrad/io/text.h"
#include "word_source.h"

namespace tapegrad::data {
namespace {

/// Where there are tabs, a word may have a space in it, or be blank.
Names fields_of(std::string_view line) {
  const bool has_tabs = line.find('\t') != std::string_view::npos;
  Names fields;
  fields.reserve(4);
  while (!line.empty() && fields.size() <= io::kMaxColumns) {
    const size_t end = std::min(line.find(has_tabs ? '\t' : ' '), line.size());
    if (end > 0 || (has_tabs && fields.empty())) fields.emplace_back(line.substr(0, end));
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

/// The fields of the lines that have a word, or the header.
std::vector<Names> word_lines(const Names& lines) {
  std::vector<Names> fields;
  for (const std::string& line : lines) {
    if (!is_break(line) && !is_comment(line)) fields.push_back(fields_of(line));
  }
  return fields;
}

/// The narrowest width that is at all common. A tag with a space in it makes a line wider.
size_t usual_width(const std::vector<Names>& lines) {
  std::map<size_t, size_t> counts;
  for (const Names& fields : lines) ++counts[fields.size()];
  for (const auto& [width, count] : counts) {
    if (width > 1 && 4 * count >= lines.size()) return width;
  }
  return lines.empty() ? 2 : lines[0].size();
}

/// Fields with tabs or spaces between them. A blank line ends a sentence.
class ConllSource final : public WordSource {
 public:
  explicit ConllSource(const Request& request) : WordSource(request), lines_(request.open_lines()) {
    const std::vector<Names> first = word_lines(first_lines(request));
    has_header_ = !first.empty() && is_header(first[0], request.options);
    Names names = request.options.column_names;
    if (names.empty() && has_header_) names = first[0];
    if (names.empty() && request.file->extension() == ".conllu" && usual_width(first) == 10)
      names = {"id", "form", "lemma", "upos", "xpos", "feats", "head", "deprel", "deps", "misc"};
    width_ = names.empty() ? usual_width(first) : names.size();
    choose_columns(names, width_);
  }

 private:
  std::optional<Line> next_line() override {
    bool follows_blank = false;
    while (const std::optional<std::string_view> whole = lines_.next()) {
      const std::string_view text = io::without_line_ending(*whole);
      const bool is_blank = is_break(text);
      follows_blank |= is_blank;
      if (is_blank || is_comment(text) || std::exchange(has_header_, false)) continue;
      Names fields = fields_of(text);
      if (word_column() > 0 && (text.starts_with('#') || is_subtoken_line(fields))) continue;
      if (text.starts_with(' ') && fields.size() + 1 == width_) fields.emplace(fields.begin());
      join_spaced_tag(fields);
      if (fields.size() == width_) return Line{lines_.number(), std::move(fields), follows_blank};
      bad_rows.add(lines_.number(), [&] {
        return fields.size() == 1 ? "expected a word and its tag, with a tab or a space between"
                                  : fmt::format(
                                        "the number of fields is {} here and {} on other lines; if "
                                        "the word is not the first, name them with {}",
                                        fields.size(), width_, "column_names"_option);
      });
    }
    return std::nullopt;
  }

  /// CoNLL-U's lines for contractions and for empty nodes, whose ids are such as 1-2 and 8.1.
  static bool is_subtoken_line(const Names& fields) {
    return fields.size() == 10 &&
           fields[0].find_first_not_of("0123456789-.") == std::string::npos &&
           fields[0].find_first_of("-.") != std::string::npos;
  }

  /// As in "B-Job Title". What follows a tag is part of it unless it is a tag itself.
  void join_spaced_tag(Names& fields) const {
    if (fields.size() <= width_ || width_ < 2 || !has_prefix(fields[width_ - 1]) ||
        is_scheme_tag(fields.back()))
      return;
    for (const std::string& part : std::span(fields).subspan(width_))
      fields[width_ - 1] += ' ' + part;
    fields.resize(width_);
  }

  io::LineReader lines_;
  bool has_header_;
  size_t width_;
};

}  // namespace

bool looks_like_conll(const Names& lines) {
  std::vector<Names> rows = word_lines(lines);
  if (!rows.empty() && WordSource::is_header(rows[0], {})) rows.erase(rows.begin());
  std::erase_if(rows, [](const Names& fields) { return fields[0] == "#"; });
  const auto has_tag = [](const Names& fields) {
    return fields.size() > 1 &&
           std::any_of(fields.begin() + 1, fields.end(),
                       [](const std::string& field) { return is_scheme_tag(io::trim(field)); });
  };
  // A table of texts may have such labels too.
  const auto has_words_cell = [](const Names& fields) {
    return fields.size() == 2 && fields[0].find(' ') != std::string::npos;
  };
  const auto is_outside = [](const Names& fields) {
    return std::ranges::count(fields, "O", io::trim) + std::ranges::count(fields, "o", io::trim) >
           0;
  };
  return std::ranges::any_of(rows, is_outside) && std::ranges::all_of(rows, has_tag) &&
         2 * std::ranges::count_if(rows, has_words_cell) < std::ssize(rows);
}

std::unique_ptr<ExampleSource> open_conll(const Request& request) {
  return std::make_unique<ConllSource>(request);
}

}  // namespace tapegrad::data
