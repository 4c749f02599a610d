#include "tapegrad/io/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "table/row_source.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

std::unique_ptr<RowSource> open_source(const fs::path& path, const TableOptions& options) {
  if (!is_json_file(path)) return open_delimited(path, options);
  require(options.column_names.empty(),
          "{}: column names are for CSV and TSV files without a header; JSON rows name their own",
          path);
  return open_json(path, options.encoding);
}

}  // namespace

bool is_json_file(const fs::path& path) {
  const std::string extension = fold_case(path.extension().native());
  return extension == ".json" || extension == ".jsonl" || extension == ".ndjson";
}

TableReader::TableReader(fs::path path, const TableOptions& options)
    : path_(std::move(path)), source_(open_source(path_, options)), upcoming_(source_->next()) {
  require(
      upcoming_.has_value(), "{} {}", path_,
      columns().empty() || !options.column_names.empty() ? "is empty" : "has a header but no rows");
}

TableReader::~TableReader() = default;
TableReader::TableReader(TableReader&&) noexcept = default;
TableReader& TableReader::operator=(TableReader&&) noexcept = default;

const std::vector<std::string>& TableReader::columns() const { return source_->columns(); }

std::optional<size_t> TableReader::find_column(std::string_view name) const {
  const std::string key = fold_case(trim(name));
  std::optional<size_t> found;
  for (size_t position = 0; position < columns().size(); ++position) {
    const std::string& candidate = columns()[position];
    if (fold_case(trim(candidate)) != key) continue;
    if (found) {
      fail("{}: the columns \"{}\" and \"{}\" both match \"{}\"; rename one", path_,
           columns()[*found], candidate, name);
    }
    found = position;
  }
  return found;
}

size_t TableReader::column(std::string_view name) const {
  const std::optional<size_t> position = find_column(name);
  if (position) return *position;
  fail("{} has no column \"{}\"; its columns are \"{}\"", path_, name,
       fmt::join(columns(), "\", \""));
}

std::optional<Row> TableReader::next() {
  if (!upcoming_) return std::nullopt;
  return std::exchange(upcoming_, source_->next());
}

std::optional<std::string_view> TableReader::text(const Row& row, size_t column) const {
  const Cell* cell = find_cell(row, column);
  if (cell == nullptr) return std::nullopt;
  require(cell->kind == Cell::Kind::kText,
          "{}:{}: \"{}\" is a list or an object, not a text or a number", path_, row.line,
          columns()[column]);
  return cell->text;
}

bool TableReader::is_list(const Row& row, size_t column) const {
  const Cell* cell = find_cell(row, column);
  return cell != nullptr && cell->kind == Cell::Kind::kList;
}

std::optional<std::span<const std::string>> TableReader::list(const Row& row, size_t column) const {
  const Cell* cell = find_cell(row, column);
  if (cell == nullptr) return std::nullopt;
  require(cell->kind == Cell::Kind::kList,
          "{}:{}: \"{}\" is not a list of texts or numbers alone (at most {} in a row)", path_,
          row.line, columns()[column], kMaxListItems);
  return cell->items;
}

const Cell* TableReader::find_cell(const Row& row, size_t column) const {
  require<IndexError>(column < columns().size(), "{} has no column number {}", path_, column);
  const auto cell = std::ranges::lower_bound(row.cells, column, {}, &Cell::column);
  return cell != row.cells.end() && cell->column == column ? &*cell : nullptr;
}

}  // namespace tapegrad::io
