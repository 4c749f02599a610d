#pragma once

#include <csv.h>

#include <optional>
#include <string>
#include <vector>

#include "tapegrad/core/error.h"
#include "tapegrad/io/lines.h"

namespace tapegrad::io {

struct Dialect {
  /// None for a file of one column, where every line is a cell.
  std::optional<char> delimiter;
  /// Whether a cell may be enclosed in quotes, as in CSV. If not, a quote is a character like any.
  bool quoting = true;
  /// The lines above this one are a title.
  int64_t first_line = 1;
  char quote = '"';
  /// Spaces split a line into at most this many cells. With 0, the first line sets the number.
  size_t width = 0;
  /// How many the file has, once it has been surveyed.
  int64_t records = 0;
};

/// The file does not follow the dialect in which it was read. It may follow another.
class DialectError : public ValueError {
 public:
  using ValueError::ValueError;
};

struct Record {
  int64_t line = 0;
  int64_t last_line = 0;
  /// Whether a quote was taken as text in a dialect that has quoting.
  bool has_stray_quote = false;
  /// Cut off at one more than kMaxColumns.
  std::vector<std::string> cells;
};

/// Splits a delimited file into records, and leaves out the blank ones.
class RecordReader {
 public:
  RecordReader(const DataFile& file, const std::string& encoding, Dialect dialect);
  ~RecordReader() { csv_free(&parser_); }
  RecordReader(const RecordReader&) = delete;
  RecordReader& operator=(const RecordReader&) = delete;

  std::optional<Record> next();

 private:
  bool read_record();
  void parse(std::string_view line);
  void split_at_spaces(std::string_view line);
  size_t feed(std::string_view bytes);

  LineReader lines_;
  Dialect dialect_;
  csv_parser parser_{};
  Record record_;
  size_t usual_width_ = 0;
  bool complete_ = false;
  bool starts_with_quote_ = false;
};

}  // namespace tapegrad::io
