#include <algorithm>

#include "cells.h"
#include "columns.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

Names split_words(std::string_view text) {
  const std::vector<std::string_view> words = io::split_at_spaces(text);
  return {words.begin(), words.end()};
}

class TableSource final : public ExampleSource {
 public:
  TableSource(io::TableReader table, const Request& request)
      : ExampleSource(request), table_(std::move(table)), columns_(table_, request) {
    cell_columns = table_.columns();
    summary = columns_.summary(cell_columns);
    Names names;
    for (const size_t column : columns_.texts) names.push_back(cell_columns[column]);
    if (const auto& delimiter = request.options.text_column_delimiter) {
      header.joined = {names, *delimiter};
    } else {
      header.text_columns = names;
    }
    header.has_literal_labels = request.file->is_from_memory() && columns_.labels.size() == 1;
    header.may_lack_labels = columns_.labels.empty();
  }

  const io::TableReader* table() const override { return &table_; }

  std::optional<Example> next() override {
    if (!later_positives_.empty()) {
      last_.pair = std::move(later_positives_.back());
      later_positives_.pop_back();
      return last_;
    }
    while (std::optional<io::Row> row = table_.next()) {
      if (is_rejected(*row)) {
        notes.add("left out {} row{} that the column \"answer\" does not accept", row->line);
      } else if (auto example = attempt(row->line, [&] { return example_in(*row); })) {
        if (!request_.wants_labels) example->cells = std::move(row->cells);
        if (!later_positives_.empty()) last_ = *example;
        return example;
      }
      later_positives_.clear();
    }
    return std::nullopt;
  }

 private:
  using Kind = io::Cell::Kind;

  bool is_rejected(const io::Row& row) const {
    const io::Cell* verdict = columns_.verdict ? row.find(*columns_.verdict) : nullptr;
    return verdict != nullptr && verdict->text != "accept";
  }

  const io::Cell& cell(const io::Row& row, size_t column) const {
    const io::Cell* found = row.find(column);
    require(found != nullptr, "the row has no {:?}", cell_columns[column]);
    return *found;
  }

  const std::string& text(const io::Row& row, size_t column) const {
    const io::Cell& found = cell(row, column);
    if (found.kind == Kind::kText) return found.text;
    fail("{:?} is a list or an object, not a text or a number{}", cell_columns[column],
         found.text.starts_with('{')
             ? R"(; in pandas, use to_json(FILE, orient="records", lines=True))"
             : "");
  }

  Example example_in(const io::Row& row) {
    Example example = request_.schema.target == Target::kTags ? words_in(row) : texts_in(row);
    if (columns_.labels.size() == 1) {
      const io::Cell* label = row.find(columns_.labels[0]);
      header.has_literal_labels &= label == nullptr || label->is_literal;
    }
    const io::Cell* id = columns_.id ? row.find(*columns_.id) : nullptr;
    if (id != nullptr && id->kind == Kind::kText) example.id = io::trim(id->text);
    return example;
  }

  Example texts_in(const io::Row& row) {
    Example example{.text = text(row, columns_.texts[0])};
    for (const size_t column : std::span(columns_.texts).subspan(1)) {
      if (const auto& delimiter = request_.options.text_column_delimiter) {
        if (row.find(column) != nullptr) example.text += *delimiter + text(row, column);
      } else if (request_.schema.target == Target::kSimilarity && columns_.labels.empty()) {
        add_positive_and_negatives(row, example);
      } else {
        example.pair = text(row, column);
      }
    }
    require(!request_.schema.has_queries || !request_.wants_labels || !example.pair ||
                !io::trim(example.text).empty(),
            "the row has no {:?}", cell_columns[columns_.texts[0]]);
    if (columns_.labels.empty()) return example;
    if (request_.schema.target == Target::kClasses) {
      example.labels = labels_of(row);
    } else {
      example.label = label_of(row);
    }
    return example;
  }

  /// A cell may be a list. Each of several positives makes an example.
  void add_positive_and_negatives(const io::Row& row, Example& example) {
    const auto texts_at = [&](size_t column) {
      const io::Cell* found = row.find(column);
      if (found == nullptr || list_in(*found) == Names()) return Names();
      Names texts = is_list(*found) ? *list_in(*found) : Names{text(row, column)};
      std::erase_if(texts, [](const std::string& one) { return io::trim(one).empty(); });
      return texts;
    };
    for (const size_t column : columns_.negatives)
      std::ranges::move(texts_at(column), std::back_inserter(example.negatives));
    const Names positives = texts_at(columns_.texts[1]);
    require(!positives.empty(), "the row has no {:?}", cell_columns[columns_.texts[1]]);
    example.pair = positives.front();
    later_positives_.assign(positives.rbegin(), positives.rend() - 1);
  }

  /// Empty if it is missing.
  std::string label_of(const io::Row& row) {
    const size_t column = columns_.labels[0];
    const io::Cell* one = row.find(column);
    if (columns_.labels.size() == 1) {
      if (one == nullptr) return "";
      if (request_.schema.target == Target::kScore || (one->kind == Kind::kText && !is_list(*one)))
        return std::string(io::trim(text(row, column)));
    }
    const Names labels = labels_of(row);
    require(labels.size() == 1,
            "the row has {} labels; for any number of them, pass {} multi_label", labels.size(),
            "task"_option);
    return labels[0];
  }

  Names labels_of(const io::Row& row) {
    if (columns_.labels.size() == 1) {
      if (const io::Cell* all = row.find(columns_.labels[0]))
        return labels_in(*all, request_.options.label_delimiter);
      notes.add("read {} missing label cell{} as having no label", row.line);
      return {};
    }
    Names labels;
    for (const size_t column : columns_.labels) {
      if (applies(text(row, column), cell_columns[column])) labels.push_back(cell_columns[column]);
    }
    return labels;
  }

  /// Words with a tag each, a text with spans, or for prediction either without.
  Example words_in(const io::Row& row) {
    const io::Cell& words = cell(row, columns_.texts[0]);
    if (columns_.labels.empty())
      return is_list(words) ? Example::from_words(*list_in(words), {}) : texts_in(row);
    require(columns_.texts.size() == 1, "words and spans are in one text column, not several");

    const std::string& name = cell_columns[columns_.labels[0]];
    const bool lacks_spans =
        row.find(columns_.labels[0]) == nullptr && (name == "spans" || name == "entities");
    const io::Cell& tags = lacks_spans ? kEmptyList : cell(row, columns_.labels[0]);
    if (!is_list(words)) {
      const std::string& whole = text(row, columns_.texts[0]);
      if (tags.kind == Kind::kNested || holds_spans(tags)) return tag_spans(whole, tags.text);
      if (list_in(tags) == Names()) return tag_spans(whole, "[]");
    }
    require(tags.kind != Kind::kNested,
            "{:?} is not a list of tags; for spans, name the text with {}", name,
            "text_column_names"_option);
    const Names all_words = is_list(words) ? *list_in(words) : split_words(words.text);
    const Names all_tags = list_in(tags).value_or(split_words(tags.text));
    require(all_tags.size() == all_words.size(), "there are {} words, but {} tags",
            all_words.size(), all_tags.size());
    return Example::from_words(all_words, all_tags);
  }

  inline static const io::Cell kEmptyList{.kind = Kind::kList};

  io::TableReader table_;
  Columns columns_;
  /// The last example again, with these in place of its pair, from the back.
  Example last_;
  Names later_positives_;
};

}  // namespace

std::unique_ptr<ExampleSource> open_table(io::TableReader table, const Request& request) {
  return std::make_unique<TableSource>(std::move(table), request);
}

}  // namespace tapegrad::data
