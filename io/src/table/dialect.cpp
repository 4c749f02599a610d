#include "table/dialect.h"

#include <algorithm>

#include "table/title.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

/// What comes of reading a file in one dialect, as far as it makes a table.
struct Reading {
  Dialect dialect;
  size_t width = 0;
  int64_t records = 0;
  /// Where a record first spans several lines.
  std::optional<int64_t> joined_line;
  bool has_stray_quote = false;
  std::optional<std::string> fault;
};

const Reading& best_of(const std::vector<Reading>& readings) {
  return *std::ranges::max_element(readings, {}, [](const Reading& reading) {
    return std::pair(!reading.fault, reading.records);
  });
}

class Survey {
 public:
  Survey(const fs::path& path, const TableOptions& options, int64_t first_line = 1)
      : path_(path),
        options_(options),
        extension_(fold_case(path.extension().native())),
        given_width_(options.column_names.size()),
        first_line_(first_line) {}

  Dialect decide() const {
    std::vector<Reading> readings;
    for (const char delimiter : delimiters_of_first_record())
      readings.push_back(read_with(delimiter));
    drop_tabs_if_quoted(readings);
    if (const std::optional<int64_t> line = header_below_title(readings)) {
      return Survey(path_, options_, *line).decide();
    }
    if (readings.empty()) {
      readings.push_back(extension_ == ".csv" ? read(dialect(std::nullopt, /*quoting=*/true))
                                              : read_with('\t'));
    }

    const Reading& best = best_of(readings);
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

  Dialect dialect(std::optional<char> delimiter, bool quoting) const {
    return {delimiter, quoting, first_line_};
  }

  /// Up to `count` records from the start, or those before a fault, with long cells cut short.
  std::vector<Record> first_records(char delimiter, size_t count) const {
    constexpr size_t kSampledBytes = 100;
    std::vector<Record> records;
    try {
      RecordReader reader(path_, options_.encoding,
                          dialect(delimiter, /*quoting=*/delimiter != '\t'));
      while (records.size() < count) {
        std::optional<Record> record = reader.next();
        if (!record) break;
        for (std::string& cell : record->cells) {
          cell.resize(std::min(cell.size(), kSampledBytes));
          cell.shrink_to_fit();
        }
        records.push_back(std::move(*record));
      }
    } catch (const DialectError&) {
      return records;
    }
    return records;
  }

  /// The file's name is only a hint: ".csv" is in use for all three.
  std::string delimiters_of_first_record() const {
    std::string found;
    if (given_width_ == 1) return found;
    for (const char delimiter : kDelimiters) {
      const std::vector<Record> first = first_records(delimiter, 1);
      if (!first.empty() && first[0].cells.size() > 1) found += delimiter;
      if (found == "\t" && extension_ == ".tsv") break;
    }
    return found;
  }

  /// Tabs that split a file only if its quotes are text may lie inside the cells of a CSV, if that
  /// accounts for every quote.
  void drop_tabs_if_quoted(std::vector<Reading>& readings) const {
    const auto explains_quotes = [](const Reading& reading) {
      return reading.dialect.quoting && !reading.fault && !reading.has_stray_quote;
    };
    if (std::ranges::none_of(readings, explains_quotes)) return;
    const Reading& first = readings.front();
    if (first.dialect.quoting || first.fault) return;
    require(extension_ == ".csv",
            "{}: cannot tell whether tabs separate the cells or lie inside quoted ones; name the "
            "file .tsv or .csv",
            path_);
    readings.erase(readings.begin());
  }

  /// `readings` are those that take the first record for the header. Without a header there is no
  /// telling a title from a row that lacks cells, so none is looked for.
  std::optional<int64_t> header_below_title(const std::vector<Reading>& readings) const {
    if (given_width_ != 0 || first_line_ != 1) return std::nullopt;
    const Reading* best = readings.empty() ? nullptr : &best_of(readings);
    std::optional<Title> doubtful;
    for (const char delimiter : kDelimiters) {
      const bool is_likely = best == nullptr || best->dialect.delimiter == delimiter;
      // Another delimiter gets its turn after a fault, as from "Reviews, May" above a TSV.
      if (!is_likely && !best->fault) continue;
      const std::optional<Title> title = find_title(first_records(delimiter, 50));
      if (title && title->is_certain) return title->header_line;
      if (is_likely && !doubtful) doubtful = title;
    }
    if (!doubtful) return std::nullopt;
    fail(
        "{}:{}: this looks like a title above a header on line {}; delete it, or, if the file "
        "has only one column, put quotes around its texts",
        path_, doubtful->line, doubtful->header_line);
  }

  /// Commas and semicolons imply quoting. Tab-separated files come with and without, so there
  /// quotes are quoting if the whole file bears that out, and text if not.
  Reading read_with(char delimiter) const {
    Reading quoted = read(dialect(delimiter, /*quoting=*/true));
    if (delimiter != '\t' || (!quoted.fault && !quoted.joined_line)) return quoted;

    Reading plain = read(dialect(delimiter, /*quoting=*/false));
    if (plain.fault) return !quoted.fault || quoted.records > plain.records ? quoted : plain;
    // Every line is a whole row, so quotes that seem to join lines only happen to pair up. With
    // one column, though, any line is a whole row.
    require(quoted.fault || plain.width > 1,
            "{}:{}: cannot tell whether the quote here is text or joins several lines into one "
            "cell; name the file .csv if it joins them, or else use JSON Lines",
            path_, quoted.joined_line.value_or(0));
    return plain;
  }

  Reading read(Dialect dialect) const {
    Reading reading{.dialect = dialect, .width = given_width_};
    try {
      RecordReader reader(path_, options_.encoding, dialect);
      while (const std::optional<Record> record = reader.next()) {
        require<DialectError>(record->cells.size() <= kMaxColumns,
                              "{}:{}: the row has more cells than the limit of {}", path_,
                              record->line, kMaxColumns);
        if (reading.width == 0) reading.width = record->cells.size();
        if (record->cells.size() != reading.width)
          fail_on_width(*record, reading.width, reading.records);
        if (!reading.joined_line && record->last_line > record->line) {
          reading.joined_line = record->line;
        }
        reading.has_stray_quote |= record->has_stray_quote;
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
        has_header && first_line_ == 1 && records_above == 1
            ? "; if the first line is a title, delete it"
            : "");
  }

  const fs::path& path_;
  const TableOptions& options_;
  std::string extension_;
  /// 0 if the file has a header.
  size_t given_width_;
  int64_t first_line_;
};

}  // namespace

Dialect find_dialect(const fs::path& path, const TableOptions& options) {
  return Survey(path, options).decide();
}

}  // namespace tapegrad::io
