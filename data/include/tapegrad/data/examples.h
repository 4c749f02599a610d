#pragma once

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tapegrad/data/schema.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/tokenizer.h"

namespace tapegrad::data {

/// A text or a pair of texts, with its label if that is known. Target says which members hold it.
struct Example {
  std::string text;
  std::optional<std::string> pair;
  std::string label;
  int64_t line = 0;
  std::vector<std::string> labels;
  std::vector<io::Span> spans;
  /// From a column called id or idx. The report identifies the row by it.
  std::string id;
  /// Of a row that was read for prediction. See ExampleReader::columns.
  std::vector<io::Cell> cells;
  std::vector<std::string> negatives;

  /// `label` or `labels`, whichever is set.
  std::span<const std::string> all_labels() const {
    return label.empty() ? std::span(labels) : std::span(&label, 1);
  }

  /// Joins the words with spaces. `tags` has one for each word, or is empty.
  static Example from_words(std::span<const std::string> words, std::span<const std::string> tags);

  struct Answer {
    std::string text;
    /// In characters. By default, the first occurrence of the text.
    std::optional<int64_t> start;
  };
  /// An answer that is near its `start`, or elsewhere just once, is taken from there and counted in
  /// `moved`. One that cannot be found gets no span.
  static Example from_question(std::string_view question, std::string context,
                               std::span<const Answer> answers, int64_t* moved = nullptr);
};

/// Columns that were joined into one text.
struct JoinedColumns {
  std::vector<std::string> names;
  std::string delimiter;
};

struct Examples {
  /// The file, for messages of the form `source:line:`.
  std::string source;
  /// One name, or two for pairs.
  std::vector<std::string> text_columns;
  std::vector<Example> rows;
  JoinedColumns joined;
  /// Whether a program gave the labels as numbers or booleans, and expects them back as such.
  bool has_literal_labels = false;
  /// For the user: which columns were read, and which rows were skipped or repaired.
  std::vector<std::string> notes;
  /// Whether rows without a label are meant to be so.
  bool may_lack_labels = false;

  /// For tasks that have one label in a row.
  bool has_labels() const {
    return std::ranges::any_of(rows, [](const Example& row) { return !row.label.empty(); });
  }
};

/// Whether a question has answers, but none of them is in its context.
inline bool lacks_its_answer(const Example& question) {
  return question.spans.empty() && !question.labels.empty();
}

/// Throws if most questions lack their answers, as when the answers are not quotations.
void require_most_answers(const Examples& questions);
/// For training. Returns a message with their number, if there were any.
std::optional<std::string> drop_questions_lacking_answers(Examples& questions);

}  // namespace tapegrad::data
