#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tapegrad/io/data_file.h"
#include "tapegrad/io/row_notes.h"

namespace tapegrad::io {

class RowSource;

/// The limit on a table's columns, which for JSON are the keys of all its rows.
constexpr size_t kMaxColumns = 10'000;
/// The limit on the items in all the lists of one JSON row.
constexpr size_t kMaxListItems = 1'000'000;

struct TableOptions {
  /// The columns of a file that has no header.
  std::vector<std::string> column_names;
  /// Such as "utf-16" or "cp1252". Empty means UTF-8.
  std::string encoding;
  /// One character, or `\t`. Empty means whichever of tab, comma and semicolon makes a table.
  std::string delimiter;
  /// One character, or empty for no quoting.
  std::optional<std::string> quotechar;
  bool allow_ragged_rows = false;
  /// Of a workbook. Empty means the first that is visible.
  std::string sheet_name;
  /// For a look at a JSON file: how many of its rows to read.
  int64_t max_json_rows = INT64_MAX;
};

struct Cell {
  /// Only JSON has the last two: a list of texts or numbers, and any other list or object.
  enum class Kind : uint8_t { kText, kList, kNested };

  size_t column = 0;
  Kind kind = Kind::kText;
  /// Whether it, or each of its items, is a JSON number or boolean.
  bool is_literal = false;
  /// As the file spells it, numbers and booleans too. Nothing is trimmed. For kNested, its JSON.
  std::string text;
  std::vector<std::string> items;
};

struct Row {
  /// The line on which the row begins, from 1.
  int64_t line = 0;
  /// In the order of their columns, without those that are missing, so that a row's memory does not
  /// depend on the number of columns.
  std::vector<Cell> cells;
  /// Whether blank rows lie between it and the row before.
  bool follows_blank = false;

  /// Null if the cell is missing.
  const Cell* find(size_t column) const;
};

/// Reads delimited text, JSON or a workbook, a row at a time. The constructor goes through a text
/// to settle its delimiter, quoting and columns, so a fault anywhere in it is reported, as
/// `file:line: ...`, before the first row is used. docs/formats.md has the rules.
class TableReader {
 public:
  explicit TableReader(const DataFile& file, const TableOptions& options = {});
  ~TableReader();
  TableReader(TableReader&&) noexcept;
  TableReader& operator=(TableReader&&) noexcept;

  const std::filesystem::path& path() const { return path_; }
  /// The header's names without surrounding spaces; for JSON, every key that any row has.
  const std::vector<std::string>& columns() const;

  /// The position of a column, ignoring case and surrounding spaces. Throws if several match.
  std::optional<size_t> find_column(std::string_view name) const;
  /// The same, but a column that is not there is an error that lists those that are.
  size_t column(std::string_view name) const;

  /// The next row that is not blank, or nothing at the end.
  std::optional<Row> next();
  /// The row that `next` will return.
  const std::optional<Row>& peek() const { return upcoming_; }
  /// About how many rows there are, or 0 if that is not known.
  int64_t size_hint() const;
  /// What has been skipped or repaired so far.
  const RowNotes& notes() const;
  /// The name of a workbook's sheet, or empty.
  const std::string& sheet() const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<RowSource> source_;
  /// Read ahead, so that the constructor can refuse a file with no rows.
  std::optional<Row> upcoming_;
};

}  // namespace tapegrad::io
