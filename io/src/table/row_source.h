#pragma once

#include "tapegrad/io/table.h"

namespace tapegrad::io {

/// The rows of a file in one format. See TableReader.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual std::optional<Row> next() = 0;

  std::vector<std::string> columns;
  RowNotes notes;
  std::string sheet;
  int64_t size_hint = 0;
};

std::unique_ptr<RowSource> open_delimited(const DataFile& file, const TableOptions& options);
/// JSON Lines or one array of rows.
std::unique_ptr<RowSource> open_json(const DataFile& file, const TableOptions& options);
std::unique_ptr<RowSource> open_workbook(const DataFile& file, const TableOptions& options);

}  // namespace tapegrad::io
