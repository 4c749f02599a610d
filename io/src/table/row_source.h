#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "tapegrad/io/table.h"

namespace tapegrad::io {

/// The rows of a file in one format.
class RowSource {
 public:
  virtual ~RowSource() = default;

  virtual const std::vector<std::string>& columns() const = 0;
  virtual std::optional<Row> next() = 0;
};

std::unique_ptr<RowSource> open_delimited(const std::filesystem::path& path,
                                          const TableOptions& options);

/// JSON Lines or one array of objects.
std::unique_ptr<RowSource> open_json(const std::filesystem::path& path,
                                     const std::string& encoding);

}  // namespace tapegrad::io
