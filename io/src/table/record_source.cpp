#include <algorithm>

#include "table/dialect.h"
#include "table/row_source.h"
#include "table/sheet_reader.h"
#include "table/title.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

/// Turns the records of a RecordReader or a SheetReader into a header and rows.
template <class Reader>
class RecordSource final : public RowSource {
 public:
  RecordSource(std::unique_ptr<Reader> records, const TableOptions& options)
      : records_(std::move(records)), are_ragged_(options.allow_ragged_rows) {
    columns = options.column_names;
    if (columns.empty()) {
      if (std::optional<Record> header = records_->next()) {
        columns = std::move(header->cells);
        last_line_ = header->last_line;
      }
    }
    for (std::string& name : columns) name = std::string(trim(name));
  }

  std::optional<Row> next() override {
    Row row;
    std::optional<Record> record;
    while ((record = records_->next())) {
      for (; last_line_ && ++*last_line_ < record->line; row.follows_blank = true)
        notes.add("skipped {} blank row{}", *last_line_);
      last_line_ = record->last_line;
      if (!repeats_header(*record)) break;
      notes.add("skipped {} repeat{} of the header", record->line);
    }
    if (!record) return std::nullopt;

    if (!are_ragged_) {
      record->cells.resize(columns.size());  // Only blank cells can be missing or extra.
    } else if (record->cells.size() != columns.size()) {
      notes.add("read {} row{} with missing or extra cells", record->line);
      record->cells.resize(std::min(record->cells.size(), columns.size()));
    }
    row.line = record->line;
    row.cells.reserve(record->cells.size());
    for (std::string& text : record->cells)
      row.cells.push_back({.column = row.cells.size(), .text = std::move(text)});
    return row;
  }

 private:
  /// As in files that were joined end to end. In a single column it may be an ordinary text.
  bool repeats_header(const Record& record) const {
    return columns.size() > 1 && std::ranges::equal(record.cells, columns, {}, trim);
  }

  std::unique_ptr<Reader> records_;
  bool are_ragged_;
  std::optional<int64_t> last_line_;
};

}  // namespace

std::unique_ptr<RowSource> open_delimited(const DataFile& file, const TableOptions& options) {
  const Dialect dialect = find_dialect(file, options);
  auto source = std::make_unique<RecordSource<RecordReader>>(
      std::make_unique<RecordReader>(file, options.encoding, dialect), options);
  source->size_hint = dialect.records;
  return source;
}

std::unique_ptr<RowSource> open_workbook(const DataFile& file, const TableOptions& options) {
  require(options.encoding.empty(), "{}: a workbook has no use for {}", file.name(),
          "encoding"_option);
  auto reader = std::make_unique<SheetReader>(file, options.sheet_name);
  std::vector<Record> first;
  while (first.size() < kRecordsForTitle) {
    std::optional<Record> record = reader->next();
    if (!record) break;
    first.push_back(*std::move(record));
  }
  const size_t named = options.column_names.size();
  require(named == 0 || first.empty() || first[0].cells.size() == named,
          "{}: the sheet has {} columns, but {} names {}", file.name(),
          first.empty() ? 0 : first[0].cells.size(), "column_names"_option, named);
  const std::optional<Title> title = named == 0 ? find_title(first) : std::nullopt;
  reader->rewind_to(title && title->is_certain ? title->header_line : 1);

  const std::string sheet = reader->name();
  auto source = std::make_unique<RecordSource<SheetReader>>(std::move(reader), options);
  source->sheet = sheet;
  return source;
}

}  // namespace tapegrad::io
