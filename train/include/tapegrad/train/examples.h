#pragma once

#include <optional>
#include <string>
#include <vector>

#include "tapegrad/io/table.h"

namespace tapegrad::train {

/// A text or a pair of texts, with its label if it has one.
struct Example {
  std::string text;
  std::optional<std::string> pair;
  std::string label;
  int64_t line = 0;
};

struct Examples {
  /// The file, for messages of the form `source:line:`.
  std::string source;
  /// One name, or two for pairs.
  std::vector<std::string> text_columns;
  std::vector<Example> rows;
};

/// Which columns of a file to read. What is not named is found by the usual names: `text`,
/// `sentence`, or `sentence1` and `sentence2`; and `label`.
struct ColumnOptions {
  std::vector<std::string> text_column_names;
  std::string label_column_name;
  /// For a file without a header.
  std::vector<std::string> column_names;
  /// A name that iconv knows. Empty means UTF-8.
  std::string encoding;
};

/// Reads examples from a CSV, TSV or JSON file, one at a time.
class ExampleReader {
 public:
  enum class Labels { kRequired, kIgnored };

  /// `trained_columns` are the text columns that a model was trained on, if they are known. They
  /// are preferred to the usual names, and whatever is chosen must be as many.
  ExampleReader(const std::filesystem::path& path, const ColumnOptions& options, Labels labels,
                const std::vector<std::string>& trained_columns = {});

  std::optional<Example> next();
  Examples read_all();

 private:
  io::TableReader table_;
  std::vector<size_t> text_columns_;
  std::optional<size_t> label_column_;
};

}  // namespace tapegrad::train
