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
  std::optional<std::string> text_column_delimiter;
  std::string label_delimiter;
  std::vector<std::string> ignore_labels;
  std::string delimiter;
  std::optional<std::string> quotechar;
  bool allow_ragged_rows = false;
  std::string sheet_name;

  /// Those for every file.
  OptionTable text_table() {
    const OptionTable options{
        {.name = "text_column_names",
         .field = &text_column_names,
         .help = "Text column, or a,b for pairs [text, sentence, sentence1,sentence2 and the like]",
         .alias = "text_column_name"},
        {"text_column_delimiter", &text_column_delimiter,
         "Join the text columns into one text, with this between them"},
        {"column_names", &column_names, "Column names a,b,c of a file that has no header"},
        {"encoding", &encoding, "Text encoding, such as utf-16 or cp1252 [utf-8]"},
        {"delimiter", &delimiter, "Character between cells [a tab, comma or semicolon]"},
        {"quotechar", &quotechar, "Character around cells, or '' for none [\"]"},
        {"allow_ragged_rows", &allow_ragged_rows,
         "Accept missing or extra cells at the end of a row"},
        {"sheet_name", &sheet_name, "Sheet of a workbook [the first]"}};
    return section("Data", options);
  }

  OptionTable table() {
    const OptionTable labels{
        {"label_column_name", &label_column_name,
         "Label column, or a,b,c for columns of 0 and 1 [label or labels]"},
        {"label_delimiter", &label_delimiter, "Text between a cell's labels [any of , ; |]"},
        {"ignore_labels", &ignore_labels, "Leave out the rows that have one of these labels a,b"}};
    return text_table() + section("Data", labels);
  }

  /// For a file of the same form that is only to be predicted.
  ColumnOptions without_labels() const {
    ColumnOptions options = *this;
    options.label_column_name = options.label_delimiter = "";
    options.ignore_labels.clear();
    return options;
  }

  /// Whether they describe a table, and not a text on each line.
  bool imply_a_table() const {
    return !text_column_names.empty() || !label_column_name.empty() || !column_names.empty() ||
           text_column_delimiter || !delimiter.empty() || quotechar || allow_ragged_rows ||
           !sheet_name.empty();
  }
};

/// Reads examples from a file, one at a time. docs/formats.md and docs/tasks.md have the rules.
class ExampleReader {
 public:
  enum class Labels { kRequired, kIgnored };

  /// `trained_columns` are the text columns that the model was trained on, if they are known. They
  /// are preferred to the schema's names, and the file must supply as many texts.
  ExampleReader(const io::DataFile& file, const Schema& schema, const ColumnOptions& options,
                Labels labels, const std::vector<std::string>& trained_columns = {});
  /// "-" is standard input. Without labels and column options it has a text on each line, and each
  /// is handed over as it arrives.
  ExampleReader(const std::filesystem::path& path, const Schema& schema,
                const ColumnOptions& options, Labels labels,
                const std::vector<std::string>& trained_columns = {});
  ~ExampleReader();
  ExampleReader(ExampleReader&&) noexcept;
  ExampleReader& operator=(ExampleReader&&) noexcept;

  const std::string& name() const;
  bool is_interactive() const;
  /// The names of Example::cells, which are filled if labels are ignored.
  std::vector<std::string> columns() const;

  /// Bad rows are passed over, and reported together by an error at the end of the file.
  std::optional<Example> next();
  /// Enough rows to fill several batches, in bounded memory. Empty at the end.
  std::vector<Example> next_part(size_t max_rows = 512);
  Examples read_all();
  /// Goes through a file once, so that a bad row is reported before any row is used.
  void check() const;

  /// See Examples::notes. They are complete at the end of the file.
  std::vector<std::string> notes() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// The kind of label that a file evidently holds, or nothing if it looks like any table. A file
/// with nothing but texts gives kNone.
std::optional<Target> evident_target(const io::DataFile& file, const ColumnOptions& options);

}  // namespace tapegrad::data
