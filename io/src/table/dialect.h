#pragma once

#include "table/record_reader.h"
#include "tapegrad/io/table.h"

namespace tapegrad::io {

/// The dialect in which the whole file is a table: every row as wide as the column names, or as the
/// header if there are none. Throws, with the line at fault, if there is no such dialect, or if
/// there are two and nothing to choose by.
Dialect find_dialect(const DataFile& file, const TableOptions& options);

}  // namespace tapegrad::io
