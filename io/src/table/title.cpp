#include "table/title.h"

#include <algorithm>
#include <array>

#include "tapegrad/io/text.h"

namespace tapegrad::io {
namespace {

constexpr size_t kLongestColumnName = 64;

bool has_several_texts(const Record& record) {
  return std::ranges::count_if(record.cells, [](auto& cell) { return !trim(cell).empty(); }) > 1;
}

bool is_numeric(const std::string& cell) { return parse_number(cell).has_value(); }

bool is_usual_column_name(const std::string& cell) {
  constexpr std::array<std::string_view, 5> kNames{"text", "sentence", "sentence1", "label",
                                                   "labels"};
  return cell.size() <= kLongestColumnName && std::ranges::count(kNames, fold_case(trim(cell))) > 0;
}

/// Whether the first record of `table` stands out from the rows below it as their header.
bool begins_with_header(std::span<const Record> table, bool is_set_apart) {
  const std::vector<std::string>& names = table.front().cells;
  const std::span<const Record> rows = table.subspan(1);
  bool stands_out = is_set_apart;
  for (size_t column = 0; column < names.size(); ++column) {
    const std::string& name = names[column];
    const auto cell = [column](const Record& row) -> auto& { return row.cells[column]; };
    if (name.size() > kLongestColumnName || is_numeric(name)) return false;
    if (trim(name).empty()) continue;
    if (std::ranges::count(rows, name, cell) > 0) return false;
    stands_out |= is_usual_column_name(name) || std::ranges::all_of(rows, is_numeric, cell);
  }
  return stands_out;
}

bool is_certainly_title(std::span<const Record> above, std::span<const Record> table) {
  if (table.size() < 2 || std::ranges::any_of(above, has_several_texts) ||
      is_usual_column_name(above.front().cells[0])) {
    return false;
  }
  // A blank line above the header says nothing in a file that has one after every row.
  const bool is_set_apart =
      table[0].line > above.back().last_line + 1 && table[1].line == table[0].last_line + 1;
  return begins_with_header(table, is_set_apart);
}

}  // namespace

std::optional<Title> find_title(std::span<const Record> records) {
  if (records.empty() || has_several_texts(records[0])) return std::nullopt;

  auto header = records.end();
  while (header != records.begin() && header[-1].cells.size() == records.back().cells.size()) {
    --header;
  }
  header = std::find_if(header, records.end(), has_several_texts);
  const std::span<const Record> above(records.begin(), header);
  const std::span<const Record> table(header, records.end());
  // ",text" is how pandas heads an index and one column.
  if (table.empty() || trim(records[0].cells[0]).empty()) return std::nullopt;

  const Title title{records[0].line, header->line, is_certainly_title(above, table)};
  // One word above sentences that all happen to have as many commas is a header after all.
  const bool is_prose = records[0].cells[0].find(' ') == std::string::npos &&
                        header->cells[1].starts_with(' ') && records[0].cells.size() == 1;
  if (is_prose && std::ranges::none_of(header->cells, is_usual_column_name)) return std::nullopt;
  if (!title.is_certain && (is_prose || table.size() <= above.size())) return std::nullopt;
  return title;
}

}  // namespace tapegrad::io
