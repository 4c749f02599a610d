#include "table/dialect.h"

#include <algorithm>

#include "table/title.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/bad_rows.h"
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

/// The width of a record without the blank cells at its end.
size_t filled_width(const Record& record) {
  size_t width = record.cells.size();
  while (width > 0 && trim(record.cells[width - 1]).empty()) --width;
  return width;
}

/// Judges the widths of a file's rows. Delimiters may trail the header or the rows.
class Widths {
 public:
  Widths(size_t all, size_t named) : all_(all), named_(named) {}

  bool fits(const Record& row) {
    const size_t filled = filled_width(row);
    // If some rows fill a column that has no name and others lack it, a text holds the delimiter.
    if (filled > named_) {
      some_fill_unnamed_ |= filled <= all_;
      return filled <= all_ && row.cells.size() >= all_ && !some_lack_unnamed_;
    }
    if (row.cells.size() >= all_) return true;
    some_lack_unnamed_ |= row.cells.size() >= named_;
    return row.cells.size() >= named_ && !some_fill_unnamed_;
  }

 private:
  size_t all_;
  size_t named_;
  bool some_fill_unnamed_ = false;
  bool some_lack_unnamed_ = false;
};

char one_character(const std::string& given, OptionName option) {
  if (given == "\\t") return '\t';
  require(given.size() == 1 && given[0] > 0 && given != "\n" && given != "\r",
          "{} is {:?}, but must be one ASCII character", option, given);
  return given[0];
}

class Survey {
 public:
  Survey(const DataFile& file, const TableOptions& options, int64_t first_line = 1)
      : file_(file), options_(options), first_line_(first_line) {
    if (!options.delimiter.empty())
      delimiters_ = one_character(options.delimiter, "delimiter"_option);
    if (options.quotechar && !options.quotechar->empty()) {
      quote_ = one_character(*options.quotechar, "quotechar"_option);
      require(delimiters_ != " " && delimiters_.find(quote_) == std::string::npos,
              "{} cannot be the delimiter, or go with spaces", "quotechar"_option);
    }
  }

  Dialect decide() const {
    std::vector<Reading> readings;
    for (const char delimiter : delimiters_of_first_record())
      readings.push_back(read_with(delimiter));
    drop_tabs_if_quoted(readings);
    if (const std::optional<int64_t> line = header_below_title(readings)) {
      return Survey(file_, options_, *line).decide();
    }
    if (readings.empty()) {
      readings.push_back(extension_ == ".csv" ? read(dialect(std::nullopt, /*quoting=*/true))
                                              : read_with('\t'));
    }

    const Reading& best = best_of(readings);
    if (best.fault)
      throw ValueError(read(best.dialect, /*goes_on=*/true).fault.value_or(*best.fault));
    // Texts are full of commas and semicolons, but a tab in every row is no accident.
    require(best.dialect.delimiter == '\t' ||
                std::ranges::count_if(readings, [](auto& reading) { return !reading.fault; }) == 1,
            "{}: commas and semicolons both split every row evenly; say which with {}", path_,
            "delimiter"_option);
    Dialect chosen = best.dialect;
    chosen.records = best.records;
    return chosen;
  }

 private:
  Dialect dialect(std::optional<char> delimiter, bool quoting) const {
    if (options_.quotechar) quoting = !options_.quotechar->empty();
    return {delimiter, quoting && delimiter != ' ', first_line_, quote_, given_width_};
  }

  /// Up to `count` records from the start, or those before a fault, with long cells cut short.
  std::vector<Record> first_records(char delimiter, size_t count) const {
    constexpr size_t kSampledBytes = 100;
    std::vector<Record> records;
    try {
      RecordReader reader(file_, options_.encoding,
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
    for (const char delimiter : delimiters_) {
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
    if (given_width_ != 0 || first_line_ != 1 || delimiters_ == " ") return std::nullopt;
    const Reading* best = readings.empty() ? nullptr : &best_of(readings);
    std::optional<Title> doubtful;
    for (const char delimiter : delimiters_) {
      const bool is_likely = best == nullptr || best->dialect.delimiter == delimiter;
      // Another delimiter gets its turn after a fault, as from "Reviews, May" above a TSV.
      if (!is_likely && !best->fault) continue;
      const std::optional<Title> title = find_title(first_records(delimiter, kRecordsForTitle));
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
    if (delimiter != '\t' || options_.quotechar || (!quoted.fault && !quoted.joined_line))
      return quoted;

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

  /// It stops at the first row of the wrong width, unless it `goes_on` to count them.
  Reading read(Dialect dialect, bool goes_on = false) const {
    Reading reading{.dialect = dialect, .width = given_width_};
    Widths widths(given_width_, given_width_);
    BadRows bad(path_);
    try {
      RecordReader reader(file_, options_.encoding, dialect);
      while (const std::optional<Record> record = reader.next()) {
        require<DialectError>(record->cells.size() <= kMaxColumns,
                              "{}:{}: the row has more cells than the limit of {}", path_,
                              record->line, kMaxColumns);
        if (reading.width == 0) {
          reading.width = record->cells.size();
          widths = {reading.width, filled_width(*record)};
        }
        if (!options_.allow_ragged_rows && !widths.fits(*record)) {
          bad.add(record->line, [&] { return width_fault(*record, reading); });
          if (!goes_on) break;
        }
        if (!reading.joined_line && record->last_line > record->line) {
          reading.joined_line = record->line;
        }
        reading.has_stray_quote |= record->has_stray_quote;
        ++reading.records;
      }
    } catch (const DialectError& error) {
      reading.fault = error.what();
    }
    if (!bad.empty()) reading.fault = bad.message();
    return reading;
  }

  std::string width_fault(const Record& record, const Reading& above) const {
    const bool has_header = given_width_ == 0;
    return fmt::format(
        "the number of cells is {} here and {} in the {}{}{}; if only unused cells at the end "
        "differ, pass {}",
        record.cells.size(), above.width, has_header ? "header" : "column names",
        record.cells.size() > above.width ? "; a cell that holds the delimiter needs quotes" : "",
        has_header && first_line_ == 1 && above.records == 1
            ? "; if the first line is a title, delete it"
            : "",
        "allow_ragged_rows"_option);
  }

  const DataFile& file_;
  const TableOptions& options_;
  int64_t first_line_;
  const fs::path& path_ = file_.name();
  const std::string& extension_ = file_.extension();
  /// 0 if the file has a header.
  size_t given_width_ = options_.column_names.size();
  std::string delimiters_ = "\t,;";
  char quote_ = '"';
};

}  // namespace

Dialect find_dialect(const DataFile& file, const TableOptions& options) {
  return Survey(file, options).decide();
}

}  // namespace tapegrad::io
