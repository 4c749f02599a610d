#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tapegrad::io {

class RowSource;

struct TableOptions {
  /// The columns of a CSV or TSV file that has no header.
  std::vector<std::string> column_names;
};

struct Cell {
  /// Only JSON has the last two: a null or an absent key, and an array or an object.
  enum class Kind : uint8_t { kText, kMissing, kNested };

  Kind kind = Kind::kMissing;
  /// As the file spells it, numbers and booleans too. Nothing is trimmed.
  std::string text;
};

struct Row {
  /// The line on which the row begins, from 1.
  int64_t line = 0;
  /// One for each column. Read them through TableReader::text.
  std::vector<Cell> cells;
};

/// Reads a CSV, TSV, JSON Lines or JSON array file in UTF-8, a row at a time. The constructor goes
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

  /// A view of a cell of `row`, or nothing if it is missing. Throws if it is nested.
  std::optional<std::string_view> text(const Row& row, size_t column) const;

 private:
  std::filesystem::path path_;
  std::unique_ptr<RowSource> source_;
  /// Read ahead, so that the constructor can refuse a file with no rows.
  std::optional<Row> upcoming_;
};

}  // namespace tapegrad::io
