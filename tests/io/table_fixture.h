#pragma once

#include <gtest/gtest.h>

#include "support/temporary_folder.h"
#include "support/throws.h"
#include "tapegrad/io/table.h"

namespace tapegrad::testing {

using Names = std::vector<std::string>;

class Table : public ::testing::Test {
 protected:
  io::TableReader open(const std::string& name, std::string_view content,
                       const Names& names = {}) const {
    return io::TableReader(folder.write(name, content),
                           {.column_names = names, .encoding = encoding});
  }

  /// The rows as "<cell|cell><cell|cell>".
  std::string read(const std::string& name, std::string_view content,
                   const Names& names = {}) const {
    io::TableReader table = open(name, content, names);
    std::string rows;
    while (const std::optional<io::Row> row = table.next()) {
      for (size_t column = 0; column < table.columns().size(); ++column) {
        rows.append(column == 0 ? "<" : "|").append(table.text(*row, column).value_or("(none)"));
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
};

}  // namespace tapegrad::testing
