#include <array>
#include <utility>

#include "fuzzer.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::fuzz {
namespace {

using Rows = std::vector<std::vector<std::string>>;

/// Nothing here may throw: a fault is reported when the table is opened.
Rows read_rows(io::TableReader& table) {
  Rows rows;
  int64_t line = 0;
  while (const std::optional<io::Row> row = table.next()) {
    check(std::exchange(line, row->line) < row->line, "rows come in the order of their lines");
    std::vector<std::string>& cells = rows.emplace_back();
    for (size_t column = 0; column < table.columns().size(); ++column) {
      cells.emplace_back(row->find(column)->text);
      check(io::is_valid_utf8(cells.back()), "a cell is UTF-8");
      io::parse_number(cells.back());
    }
  }
  return rows;
}

std::string as_quoted_csv(const Rows& rows) {
  std::string csv;
  for (const std::vector<std::string>& row : rows) {
    for (const std::string& cell : row) {
      csv += '"';
      for (const char byte : cell) csv.append(byte == '"' ? 2 : 1, byte);
      csv += "\",";
    }
    csv.back() = '\n';
  }
  return csv;
}

}  // namespace

/// The first three bytes choose the file's name, its encoding and how many column names are given.
void delimited(std::string_view input) {
  constexpr std::array kNames{"table.csv", "table.tsv", "table.txt"};
  constexpr std::array kEncodings{"", "utf-16", "cp1252", "cp1258", "shift_jis", "utf-8"};
  if (input.size() < 3) return;
  const auto choice = [&](size_t position, size_t count) {
    return static_cast<uint8_t>(input[position]) % count;
  };
  const std::filesystem::path file = write(kNames[choice(0, kNames.size())], input.substr(3));
  const io::TableOptions options{.column_names = std::vector<std::string>(choice(2, 4), "name"),
                                 .encoding = kEncodings[choice(1, kEncodings.size())]};
  std::optional<io::TableReader> table;
  if (!accepts([&] { table.emplace(file, options); })) return;
  const Rows rows = read_rows(*table);
  check(!rows.empty(), "a table without rows is refused");

  // The blank line puts the end of the reader's first block somewhere among the rows.
  const std::string csv = as_quoted_csv(rows);
  const size_t blank =
      csv.size() % 16 == 0 ? 65'535 - std::hash<std::string>()(csv) % csv.size() % 65'535 : 0;
  io::TableReader again(
      write("again.csv", std::string(blank, ' ') + '\n' + csv),
      {.column_names = std::vector<std::string>(table->columns().size(), "unlike any row")});
  check(read_rows(again) == rows, "the rows survive being saved as CSV");
}

}  // namespace tapegrad::fuzz
