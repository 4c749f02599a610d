#include "tapegrad/io/table.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "table/row_source.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

std::unique_ptr<RowSource> open_source(const DataFile& file, const TableOptions& options) {
  using enum DataFile::Format;
  require(file.format() == kText ||
              (options.delimiter.empty() && !options.quotechar && !options.allow_ragged_rows),
          "{} is not delimited text, which {}, {} and {} are for", file.name(), "delimiter"_option,
          "quotechar"_option, "allow_ragged_rows"_option);
  require(file.format() == kWorkbook || options.sheet_name.empty(),
          "{} is not a workbook, which {} is for", file.name(), "sheet_name"_option);
  if (file.format() == kJson) return open_json(file, options);
  return file.format() == kText ? open_delimited(file, options) : open_workbook(file, options);
}

}  // namespace

const Cell* Row::find(size_t column) const {
  const auto cell = std::ranges::lower_bound(cells, column, {}, &Cell::column);
  return cell != cells.end() && cell->column == column ? &*cell : nullptr;
}

TableReader::TableReader(const DataFile& file, const TableOptions& options)
    : path_(file.name()), source_(open_source(file, options)), upcoming_(source_->next()) {
  require(
      upcoming_.has_value(), "{} {}", path_,
      columns().empty() || !options.column_names.empty() ? "is empty" : "has a header but no rows");
}

TableReader::~TableReader() = default;
TableReader::TableReader(TableReader&&) noexcept = default;
TableReader& TableReader::operator=(TableReader&&) noexcept = default;

const std::vector<std::string>& TableReader::columns() const { return source_->columns; }
int64_t TableReader::size_hint() const { return source_->size_hint; }
const RowNotes& TableReader::notes() const { return source_->notes; }
const std::string& TableReader::sheet() const { return source_->sheet; }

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

}  // namespace tapegrad::io
