#pragma once

#include <gtest/gtest.h>

#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/io/table.h"

namespace tapegrad::testing {

using Names = std::vector<std::string>;

/// A cell's text, or nothing if it is missing.
inline std::optional<std::string> text_at(const io::Row& row, size_t column) {
  const io::Cell* cell = row.find(column);
  return cell == nullptr ? std::nullopt : std::optional(cell->text);
}

class Table : public ::testing::Test {
 protected:
  io::TableReader open(const std::string& name, std::string_view content,
                       const Names& names = {}) const {
    io::TableOptions chosen = options;
    chosen.column_names = names;
    chosen.encoding = encoding;
    return io::TableReader(folder.write(name, content), chosen);
  }

  /// The rows as "<cell|cell><cell|cell>".
  std::string read(const std::string& name, std::string_view content,
                   const Names& names = {}) const {
    io::TableReader table = open(name, content, names);
    std::string rows;
    while (const std::optional<io::Row> row = table.next()) {
      for (size_t column = 0; column < table.columns().size(); ++column) {
        rows.append(column == 0 ? "<" : "|").append(text_at(*row, column).value_or("(none)"));
      }
      rows += '>';
    }
    return rows;
  }

  auto refuses(const std::string& name, std::string_view content, std::string_view cause,
               const Names& names = {}) const {
    return throws([&] { open(name, content, names); }, cause);
  }

  TemporaryFolder folder;
  std::string encoding;
  io::TableOptions options;
};

}  // namespace tapegrad::testing
