#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::io {

class RowSource;

/// The limit on a table's columns, which for JSON are the keys of all its rows.
constexpr size_t kMaxColumns = 10'000;
/// The limit on the items in all the lists of one JSON row.
constexpr size_t kMaxListItems = 1'000'000;

struct TableOptions {
  /// The columns of a CSV or TSV file that has no header.
  std::vector<std::string> column_names;
  /// A name that iconv knows, such as "utf-16" or "cp1252". Empty means UTF-8.
  std::string encoding;
};

struct Cell {
  /// Only JSON has the last two: a list of texts or numbers, and any other list or object.
  enum class Kind : uint8_t { kText, kList, kNested };

  size_t column = 0;
  Kind kind = Kind::kText;
  /// As the file spells it, numbers and booleans too. Nothing is trimmed.
  std::string text;
  std::vector<std::string> items;
};

struct Row {
  /// The line on which the row begins, from 1.
  int64_t line = 0;
  /// In the order of their columns, without those that are missing, so that a row's memory does not
  /// depend on the number of columns. Read them through TableReader.
  std::vector<Cell> cells;
};

/// Decided by the file's extension.
bool is_json_file(const std::filesystem::path& path);

/// Reads a CSV, TSV, JSON Lines or JSON array file, a row at a time. The constructor goes
/// through the file to settle its delimiter, quoting and columns, so a fault anywhere in it is
/// reported, as `file:line: ...`, before the first row is used. docs/formats.md has the rules.
class TableReader {
 public:
  explicit TableReader(std::filesystem::path path, const TableOptions& options = {});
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

  /// A view of a cell of `row`, or nothing if it is missing. Throws if it is a list or an object.
  std::optional<std::string_view> text(const Row& row, size_t column) const;

  bool is_list(const Row& row, size_t column) const;
  /// A view of a JSON list of texts, numbers or booleans, or nothing if the cell is missing. Throws
  /// if it is anything else.
  std::optional<std::span<const std::string>> list(const Row& row, size_t column) const;

 private:
  const Cell* find_cell(const Row& row, size_t column) const;

  std::filesystem::path path_;
  std::unique_ptr<RowSource> source_;
  /// Read ahead, so that the constructor can refuse a file with no rows.
  std::optional<Row> upcoming_;
};

}  // namespace tapegrad::io
