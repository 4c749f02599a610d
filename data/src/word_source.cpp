#include "word_source.h"

#include <algorithm>

#include "cells.h"
#include "columns.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

// In the order of preference.
const Names kWordColumns{"word", "words", "token", "tokens", "form", "text"};
const Names kTagColumns{"ner",   "ner_tag", "ner_tags", "tag",      "tags",
                        "label", "labels",  "entity",   "entities", "upos"};

std::optional<size_t> find_any(const Names& columns, const Names& wanted) {
  const auto key = [](const std::string& name) { return io::fold_case(io::trim(name)); };
  for (const std::string& name : wanted) {
    const auto found = std::ranges::find(columns, key(name), key);
    if (found != columns.end()) return found - columns.begin();
  }
  return std::nullopt;
}

const Names& word_columns(const ColumnOptions& options) {
  return options.text_column_names.empty() ? kWordColumns : options.text_column_names;
}

Names tag_columns(const ColumnOptions& options) {
  return options.label_column_name.empty() ? kTagColumns : Names{options.label_column_name};
}

/// Such as "Sentence #" or "sent_id".
std::optional<size_t> sentence_column(const Names& names, size_t words) {
  for (size_t column = 0; column < names.size(); ++column) {
    const std::string key = io::fold_case(names[column]);
    if (column != words && key.starts_with("sent") && !key.starts_with("sentiment")) return column;
  }
  return std::nullopt;
}

class WordRows final : public WordSource {
 public:
  WordRows(io::TableReader table, const Request& request)
      : WordSource(request), table_(std::move(table)) {
    choose_columns(table_.columns(), table_.columns().size());
  }

 private:
  std::optional<Line> next_line() override {
    std::optional<io::Row> row = table_.next();
    if (!row) return std::nullopt;
    Line line{row->line, Names(table_.columns().size()), row->follows_blank};
    for (io::Cell& cell : row->cells) line.fields[cell.column] = std::move(cell.text);
    return line;
  }

  io::TableReader table_;
};

}  // namespace

bool WordSource::is_header(const Names& fields, const ColumnOptions& options) {
  if (fields.size() < 2) return false;
  const std::optional<size_t> word = find_any(fields, word_columns(options));
  return find_any(fields, tag_columns(options)).value_or(0) > 0 ||
         (word && (!options.text_column_names.empty() || sentence_column(fields, *word)));
}

void WordSource::choose_columns(const Names& names, size_t width) {
  const ColumnOptions& options = request_.options;
  require(options.text_column_names.size() <= 1 && !options.text_column_delimiter,
          "{}: the words are in one column, not several", request_.name());
  const auto choose = [&](const Names& wanted, bool is_named, OptionName option) {
    const std::optional<size_t> column = find_any(names, wanted);
    require(column || (!is_named && options.column_names.empty()),
            "{} has no column {:?}; choose one with {}, and give {} if the file has no header",
            request_.name(), wanted[0], option, "column_names"_option);
    return column;
  };
  const auto word =
      choose(word_columns(options), !options.text_column_names.empty(), "text_column_names"_option);
  word_ = word.value_or(0);
  may_be_numbered_ = !word && width > 2;
  sentence_ = sentence_column(names, word_);

  const auto shown = [&](size_t column) {
    return names.empty() ? fmt::format("field {}", column + 1) : fmt::format("{:?}", names[column]);
  };
  summary = "a word on each line, from " + shown(word_);
  if (request_.wants_labels) {
    tag_ =
        choose(tag_columns(options), !options.label_column_name.empty(), "label_column_name"_option)
            .value_or(width - 1);
    require(tag_ != word_,
            "{}: expected a word and its tag on each line, with a tab or a space between",
            request_.name());
    summary += ", and its tag from " + shown(*tag_);
  }
  summary += unused_columns(names, {word_, tag_.value_or(word_), sentence_.value_or(word_)});
}

std::optional<Example> WordSource::next() {
  if (!upcoming_) {
    upcoming_ = next_line();
    if (upcoming_) starts_sentence(*upcoming_);
  }
  while (upcoming_) {
    const int64_t first_line = upcoming_->number;
    words_.clear();
    tags_.clear();
    size_t bytes = 0;
    do {
      Names& fields = upcoming_->fields;
      if (io::trim(fields[word_]).empty()) {
        notes.add("dropped {} blank word{}", upcoming_->number);
        continue;
      }
      bytes += words_.emplace_back(std::move(fields[word_])).size();
      if (tag_) bytes += tags_.emplace_back(std::move(fields[*tag_])).size();
      require(bytes <= io::kMaxLineBytes && words_.size() <= io::kMaxListItems,
              "{}:{}: the sentence is over the limit of {} MiB or {} words; are the blank lines "
              "missing?",
              name_, first_line, io::kMaxLineBytes >> 20, io::kMaxListItems);
    } while ((upcoming_ = next_line()) && !starts_sentence(*upcoming_));

    if (words_.empty()) continue;
    require_real_words(words_, first_line);
    if (auto example = attempt(first_line, [&] { return Example::from_words(words_, tags_); }))
      return example;
  }
  return std::nullopt;
}

/// A sentence's id is on all its lines, or only on the first. Without ids, blank lines tell.
bool WordSource::starts_sentence(const Line& line) {
  if (!sentence_ || line.fields[*sentence_].empty())
    return line.follows_blank && sentence_id_.empty();
  return std::exchange(sentence_id_, line.fields[*sentence_]) != sentence_id_;
}

void WordSource::require_real_words(const Names& words, int64_t line) {
  if (words.size() < 2 || !std::exchange(may_be_numbered_, false)) return;
  require(!std::ranges::all_of(
              words, [](const std::string& word) { return io::parse_number(word).has_value(); }),
          "{}:{}: the first field numbers the words; name the fields with {}, such as id,word,tag",
          request_.name(), line, "column_names"_option);
}

bool has_word_rows(const io::TableReader& table, const Request& request) {
  const Names& names = table.columns();
  const std::optional<size_t> word = find_any(names, word_columns(request.options));
  const io::Cell* first = word ? table.peek()->find(*word) : nullptr;
  if (first == nullptr || is_list(*first) || io::split_at_spaces(first->text).size() > 1)
    return false;
  // "text" may be a sentence of one word.
  const std::string name = io::fold_case(names[*word]);
  return name == "word" || name == "token" || name == "form" ||
         (sentence_column(names, *word) && (request.wants_labels || name != "text"));
}

std::unique_ptr<ExampleSource> open_word_rows(io::TableReader table, const Request& request) {
  return std::make_unique<WordRows>(std::move(table), request);
}

}  // namespace tapegrad::data
