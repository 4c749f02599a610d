#pragma once

#include "tapegrad/data/reader.h"
#include "tapegrad/io/bad_rows.h"
#include "tapegrad/io/lines.h"

namespace tapegrad::data {

using Names = std::vector<std::string>;

/// ExampleReader's arguments.
struct Request {
  /// Absent for lines from standard input.
  std::optional<io::DataFile> file;
  Schema schema;
  ColumnOptions options;
  bool wants_labels;
  Names trained_columns;

  std::string name() const { return file ? file->name().native() : "standard input"; }
  io::LineReader open_lines() const {
    return file ? io::LineReader(*file, options.encoding)
                : io::LineReader::standard_input(options.encoding);
  }
  io::TableOptions table_options() const {
    return {options.column_names, options.encoding,          options.delimiter,
            options.quotechar,    options.allow_ragged_rows, options.sheet_name};
  }
};

/// The examples of a file in one format. It must not outlive its Request.
class ExampleSource {
 public:
  explicit ExampleSource(const Request& request) : bad_rows(request.name()), request_(request) {}
  virtual ~ExampleSource() = default;

  virtual std::optional<Example> next() = 0;
  /// Null unless it reads a table.
  virtual const io::TableReader* table() const { return nullptr; }

  /// What the user is told that it reads, such as "a text on each line".
  std::string summary;
  /// Those of Example::cells. Empty if it leaves them to ExampleReader.
  Names cell_columns;
  /// Examples without the rows.
  Examples header{.text_columns = {"text"}};
  io::RowNotes notes;
  io::BadRows bad_rows;

 protected:
  /// Returns `make()` with its line set. If that throws, the row is bad, and there is none.
  std::optional<Example> attempt(int64_t line, const auto& make) try {
    Example example = make();
    example.line = line;
    return example;
  } catch (const ValueError& error) {
    bad_rows.add(line, [&] { return error.what(); });
    return std::nullopt;
  }

  const Request& request_;
};

/// Chooses among the following by the schema, the options, and the file's name and first lines.
std::unique_ptr<ExampleSource> open_examples(const Request& request);

/// An example in each row.
std::unique_ptr<ExampleSource> open_table(io::TableReader table, const Request& request);
/// A word on each line, or in each row.
std::unique_ptr<ExampleSource> open_conll(const Request& request);
std::unique_ptr<ExampleSource> open_word_rows(io::TableReader table, const Request& request);
bool has_word_rows(const io::TableReader& table, const Request& request);
std::unique_ptr<ExampleSource> open_squad(const Request& request);
/// A text on each line, or a pair with a tab between.
std::unique_ptr<ExampleSource> open_lines(const Request& request);
/// Labels and then a text on each line.
std::unique_ptr<ExampleSource> open_fasttext(const Request& request);

constexpr std::string_view kFastTextPrefix = "__label__";

/// The first lines, as far as they are short, without their endings.
Names first_lines(const Request& request);
/// Whether `lines` are words with tags such as O and B-PER.
bool looks_like_conll(const Names& lines);

}  // namespace tapegrad::data
