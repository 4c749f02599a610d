#include <algorithm>

#include "table/dialect.h"
#include "table/row_source.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

namespace fs = std::filesystem;

class DelimitedSource final : public RowSource {
 public:
  DelimitedSource(const fs::path& path, const TableOptions& options)
      : path_(path),
        records_(path, options.encoding, find_dialect(path, options)),
        columns_(options.column_names) {
    if (columns_.empty()) {
      if (std::optional<Record> header = records_.next()) columns_ = std::move(header->cells);
    }
    for (std::string& name : columns_) name = std::string(trim(name));
  }

  const std::vector<std::string>& columns() const override { return columns_; }

  std::optional<Row> next() override {
    std::optional<Record> record = records_.next();
    while (record && repeats_header(*record)) record = records_.next();
    if (!record) return std::nullopt;
    require<IoError>(record->cells.size() == columns_.size(), "{} changed while it was read",
                     path_);

    Row row{.line = record->line};
    row.cells.reserve(columns_.size());
    for (std::string& text : record->cells)
      row.cells.push_back({.column = row.cells.size(), .text = std::move(text)});
    return row;
  }

 private:
  /// As in files that were joined end to end. In a single column it may be an ordinary text.
  bool repeats_header(const Record& record) const {
    return columns_.size() > 1 && std::ranges::equal(record.cells, columns_, {}, trim);
  }

  fs::path path_;
  RecordReader records_;
  std::vector<std::string> columns_;
};

}  // namespace

std::unique_ptr<RowSource> open_delimited(const fs::path& path, const TableOptions& options) {
  return std::make_unique<DelimitedSource>(path, options);
}

}  // namespace tapegrad::io
