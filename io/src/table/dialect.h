#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "table/record_reader.h"

namespace tapegrad::io {

/// The dialect in which the whole file is a table: every row as wide as `column_names`, or as the
/// header if there are none. Throws, with the line at fault, if there is no such dialect, or if
/// there are two and nothing to choose by.
Dialect find_dialect(const std::filesystem::path& path,
                     const std::vector<std::string>& column_names);

}  // namespace tapegrad::io
