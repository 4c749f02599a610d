#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tapegrad/io/tokenizer.h"
#include "tapegrad/train/task_kind.h"

namespace tapegrad::train {

/// A text or a pair of texts, with what a model should make of it, if that is known.
///
/// | Task | Holds |
/// |---|---|
/// | classification, regression | a `label` |
/// | multi-label | any number of `labels` |
/// | token classification | for each word, its span in `text` and one of `labels` |
/// | question answering | a question, its context as `pair`, and for each answer its span in that |
struct Example {
  std::string text;
  std::optional<std::string> pair;
  std::string label;
  int64_t line = 0;
  std::vector<std::string> labels;
  std::vector<io::Span> spans;
  /// From a column called id or idx, by which a report names the row.
  std::string id;

  /// `label` or `labels`, whichever it has.
  std::span<const std::string> all_labels() const {
    return label.empty() ? std::span(labels) : std::span(&label, 1);
  }

  /// The words with a space between them. There must be as many `tags`, or none.
  static Example from_words(std::span<const std::string> words, std::span<const std::string> tags);

  struct Answer {
    std::string text;
    /// In characters. If absent, where the text first occurs.
    std::optional<int64_t> start;
  };
  /// Throws if an answer is not in the context, where it is said to be.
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

/// Which columns of a file to read. What is not named is found by the usual names, which
/// docs/tasks.md lists.
struct ColumnOptions {
  std::vector<std::string> text_column_names;
  std::string label_column_name;
  /// For a file without a header.
  std::vector<std::string> column_names;
  /// A name that iconv knows. Empty means UTF-8.
  std::string encoding;

  bool names_columns() const {
    return !text_column_names.empty() || !label_column_name.empty() || !column_names.empty();
  }
};

class ExampleSource;

/// Reads a task's examples from a file, one at a time. Without labels, "-" is standard input.
class ExampleReader {
 public:
  enum class Labels { kRequired, kIgnored };

  /// `trained_columns` are the text columns that a model was trained on, if they are known. They
  /// are preferred to the usual names, and whatever is chosen must be as many.
  ExampleReader(const std::filesystem::path& path, const ColumnOptions& options, Labels labels,
                const std::vector<std::string>& trained_columns = {},
                TaskKind task = TaskKind::kClassification);
  /// Single texts without labels: a column of a table, or the lines of any other file.
  static ExampleReader plain_texts(const std::filesystem::path& path,
                                   const ColumnOptions& options) {
    return {path, options, Labels::kIgnored, {}, TaskKind::kMaskedLm};
  }
  ~ExampleReader();
  ExampleReader(ExampleReader&&) noexcept;
  ExampleReader& operator=(ExampleReader&&) noexcept;

  std::optional<Example> next();
  Examples read_all();

 private:
  std::string name_;
  std::unique_ptr<ExampleSource> source_;
};

}  // namespace tapegrad::train
