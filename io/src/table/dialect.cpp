#include "table/dialect.h"

#include <algorithm>

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// What comes of reading a file in one dialect, as far as it makes a table.
struct Reading {
  Dialect dialect;
  int64_t records = 0;
  /// Where a record first spans several lines.
  std::optional<int64_t> joined_line;
  std::optional<std::string> fault;
};

/// Up to `count` records from the start, or those before a fault.
std::vector<Record> first_records(const fs::path& path, Dialect dialect, size_t count) {
  std::vector<Record> records;
  try {
    RecordReader reader(path, dialect);
    while (records.size() < count) {
      std::optional<Record> record = reader.next();
      if (!record) break;
      records.push_back(std::move(*record));
    }
  } catch (const DialectError&) {
    return records;
  }
  return records;
}

bool has_several_texts(const Record& record) {
  return std::ranges::count_if(record.cells, [](auto& cell) { return !trim(cell).empty(); }) > 1;
}

/// A lone cell, a few lines above the start of a wider table, would be taken for the header.
void refuse_title(const fs::path& path, char delimiter) {
  const std::vector<Record> records = first_records(path, {delimiter, delimiter != '\t'}, 50);
  if (records.empty() || has_several_texts(records[0]) || trim(records[0].cells[0]).empty()) return;

  auto header = records.end();
  while (header != records.begin() && header[-1].cells.size() == records.back().cells.size()) {
    --header;
  }
  header = std::find_if(header, records.end(), has_several_texts);
  if (records.end() - header <= header - records.begin()) return;

  // One word above sentences that all happen to have as many commas is a header after all.
  const bool is_prose = records[0].cells[0].find(' ') == std::string::npos &&
                        header->cells[1].starts_with(' ') && records[0].cells.size() == 1;
  require(is_prose,
          "{}:{}: this looks like a title above a header on line {}; delete it, or, if the file "
          "has only one column, put quotes around its texts",
          path, records[0].line, header->line);
}

class Survey {
 public:
  Survey(const fs::path& path, size_t given_width)
      : path_(path), extension_(fold_case(path.extension().native())), given_width_(given_width) {}

  Dialect decide() const {
    std::vector<Reading> readings;
    for (const char delimiter : delimiters_of_first_record())
      readings.push_back(read_with(delimiter));
    if (readings.empty()) {
      for (const char delimiter : kDelimiters) check_for_title(delimiter);
      const bool is_csv = extension_ == ".csv";
      readings.push_back(is_csv ? read({.delimiter = std::nullopt}) : read_with('\t'));
    }

    const Reading best = std::ranges::max(readings, {}, [](const Reading& reading) {
      return std::pair(!reading.fault, reading.records);
    });
    if (best.dialect.delimiter) check_for_title(*best.dialect.delimiter);
    if (best.fault) throw ValueError(*best.fault);
    // Texts are full of commas and semicolons, but a tab in every row is no accident.
    require(best.dialect.delimiter == '\t' ||
                std::ranges::count_if(readings, [](auto& reading) { return !reading.fault; }) == 1,
            "{}: commas and semicolons both split every row evenly; put quotes around the cells, "
            "or separate them with tabs",
            path_);
    return best.dialect;
  }

 private:
  static constexpr std::string_view kDelimiters = "\t,;";

  /// The file's name is only a hint: ".csv" is in use for all three.
  std::string delimiters_of_first_record() const {
    std::string found;
    if (given_width_ == 1) return found;
    for (const char delimiter : kDelimiters) {
      const std::vector<Record> first = first_records(path_, {delimiter, delimiter != '\t'}, 1);
      if (!first.empty() && first[0].cells.size() > 1) found += delimiter;
      if (found == "\t" && extension_ == ".tsv") break;
    }
    return found;
  }

  void check_for_title(char delimiter) const {
    if (given_width_ == 0) refuse_title(path_, delimiter);
  }

  /// Commas and semicolons imply quoting. Tab-separated files come with and without, so there
  /// quotes are quoting if the whole file bears that out, and text if not.
  Reading read_with(char delimiter) const {
    Reading quoted = read({delimiter, /*quoting=*/true});
    if (delimiter != '\t' || (!quoted.fault && !quoted.joined_line)) return quoted;

    Reading plain = read({delimiter, /*quoting=*/false});
    if (plain.fault) return !quoted.fault || quoted.records > plain.records ? quoted : plain;
    // Every line is a whole row, so quotes that seem to join lines only happen to pair up. With
    // one column, though, any line is a whole row.
    require(quoted.fault || first_records(path_, plain.dialect, 1).at(0).cells.size() > 1,
            "{}:{}: cannot tell whether the quote here is text or joins several lines into one "
            "cell; name the file .csv if it joins them, or else use JSON Lines",
            path_, quoted.joined_line.value_or(0));
    return plain;
  }

  Reading read(Dialect dialect) const {
    Reading reading{.dialect = dialect};
    try {
      RecordReader reader(path_, dialect);
      size_t width = given_width_;
      while (const std::optional<Record> record = reader.next()) {
        if (width == 0) width = record->cells.size();
        if (record->cells.size() != width) fail_on_width(*record, width, reading.records);
        if (!reading.joined_line && record->last_line > record->line) {
          reading.joined_line = record->line;
        }
        ++reading.records;
      }
    } catch (const DialectError& error) {
      reading.fault = error.what();
    }
    return reading;
  }

  [[noreturn]] void fail_on_width(const Record& record, size_t width, int64_t records_above) const {
    const bool has_header = given_width_ == 0;
    fail<DialectError>(
        "{}:{}: the number of cells is {} here and {} in the {}{}{}", path_, record.line,
        record.cells.size(), width, has_header ? "header" : "column names",
        record.cells.size() > width ? "; a cell that holds the delimiter needs quotes" : "",
        has_header && records_above == 1 ? "; if the first line is a title, delete it" : "");
  }

  const fs::path& path_;
  std::string extension_;
  /// 0 if the file has a header.
  size_t given_width_;
};

}  // namespace

Dialect find_dialect(const fs::path& path, const std::vector<std::string>& column_names) {
  return Survey(path, column_names.size()).decide();
}

}  // namespace tapegrad::io
