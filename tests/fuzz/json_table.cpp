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
    const io::Cell* cell = row.find(column);
    check(value.is_null() == (cell == nullptr), "a null is a missing cell");
    if (cell == nullptr) continue;
    if (value.is_primitive()) {
      check(cell->kind == io::Cell::Kind::kText && spells(cell->text, value),
            "a cell is its value");
    } else if (cell->kind == io::Cell::Kind::kList) {
      check(value.is_array() && std::ranges::equal(cell->items, value, spells),
            "a list is its items");
    } else {
      check(SortedJson::parse(cell->text) == value, "what is nested keeps its JSON");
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
  for (size_t row = 0; row < rows.size(); ++row) {
    const SortedJson& one = whole[row];
    check_row(*table, rows[row],
              one.is_array() ? SortedJson{{"text", one[0]}, {"label", one[1]}} : one);
  }
}

}  // namespace tapegrad::fuzz
