#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tapegrad/data/schema.h"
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
  /// Throws if an answer is not in the context at its `start`.
  static Example from_question(std::string_view question, std::string context,
                               std::span<const Answer> answers);
};

struct Examples {
  /// The file, for messages of the form `source:line:`.
  std::string source;
  /// One name, or two for pairs.
  std::vector<std::string> text_columns;
  std::vector<Example> rows;
};

}  // namespace tapegrad::data
