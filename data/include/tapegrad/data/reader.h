#pragma once

#include <filesystem>
#include <memory>

#include "tapegrad/core/option.h"
#include "tapegrad/data/examples.h"

namespace tapegrad::data {

struct ColumnOptions {
  std::vector<std::string> text_column_names;
  std::string label_column_name;
  std::vector<std::string> column_names;
  std::string encoding;

  OptionTable table() {
    const OptionTable options{
        {"text_column_names", &text_column_names,
         "Text column, or a,b for pairs [text, sentence, or sentence1,sentence2]"},
        {"label_column_name", &label_column_name, "Label column [label or labels]"},
        {"column_names", &column_names, "Column names a,b,c of a file that has no header"},
        {"encoding", &encoding, "Text encoding, such as utf-16 or cp1252 [utf-8]"}};
    return section("Data", options);
  }

  bool names_columns() const {
    return !text_column_names.empty() || !label_column_name.empty() || !column_names.empty();
  }
};

class ExampleSource;

/// Reads examples from a file, one at a time. If labels are ignored, "-" is standard input.
class ExampleReader {
 public:
  enum class Labels { kRequired, kIgnored };

  /// `trained_columns` are the text columns that the model was trained on, if they are known. They
  /// are preferred to the schema's names, and the file must supply as many texts.
  ExampleReader(const std::filesystem::path& path, const Schema& schema,
                const ColumnOptions& options, Labels labels,
                const std::vector<std::string>& trained_columns = {});
  ~ExampleReader();
  ExampleReader(ExampleReader&&) noexcept;
  ExampleReader& operator=(ExampleReader&&) noexcept;

  std::optional<Example> next();
  Examples read_all();

 private:
  std::string name_;
  std::unique_ptr<ExampleSource> source_;
};

}  // namespace tapegrad::data
