#include "fuzzer.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/table.h"

namespace tapegrad::fuzz {
namespace {

using io::SortedJson;

bool spells(std::string_view text, const SortedJson& value) {
  return value.is_string() ? value.get_ref<const std::string&>() == text
                           : SortedJson::parse(text) == value;
}

void check_row(const io::TableReader& table, const io::Row& row, const SortedJson& object) {
  for (size_t column = 0; column < table.columns().size(); ++column) {
    const SortedJson value = object.value(table.columns()[column], SortedJson());
    if (value.is_null()) {
      check(!table.text(row, column), "a null is a missing cell");
    } else if (value.is_primitive()) {
      check(spells(table.text(row, column).value(), value), "a cell is its value");
    } else if (table.is_list(row, column)) {
      check(value.is_array() && std::ranges::equal(table.list(row, column).value(), value, spells),
            "a list is its items");
    } else {
      check(
          !accepts([&] { table.list(row, column); }) && !accepts([&] { table.text(row, column); }),
          "what is nested cannot be read");
    }
  }
}

}  // namespace

/// The input is a JSON table. If it is one JSON value, the rows must agree with a parse of it
/// whole.
void json_table(std::string_view input) {
  const std::filesystem::path file = write("table.json", input);
  std::optional<io::TableReader> table;
  if (!accepts([&] { table.emplace(file); })) return;
  std::vector<io::Row> rows;
  while (std::optional<io::Row> row = table->next()) rows.push_back(*std::move(row));
  for (const std::string& name : table->columns()) {
    accepts([&] { check(table->find_column(name).has_value(), "a column is found by its name"); });
  }

  SortedJson whole = SortedJson::parse(input, nullptr, /*allow_exceptions=*/false);
  if (whole.is_discarded()) return;
  if (whole.is_object()) whole = SortedJson::array({whole});
  check(whole.size() == rows.size(), "no row is lost");
  for (size_t row = 0; row < rows.size(); ++row) check_row(*table, rows[row], whole[row]);
}

}  // namespace tapegrad::fuzz
