#include "tapegrad/train/examples.h"

#include <fmt/format.h>

#include <algorithm>

#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"

namespace tapegrad::train {
namespace {

using Names = std::vector<std::string>;

bool has_all(const io::TableReader& table, const Names& names) {
  return !names.empty() && std::ranges::all_of(names, [&](const std::string& name) {
    return table.find_column(name).has_value();
  });
}

/// The only one of `candidates` that the file has.
Names usual_columns(const io::TableReader& table, std::vector<Names> candidates,
                    std::string_view what, std::string_view flag) {
  std::erase_if(candidates, [&](const Names& names) { return !has_all(table, names); });
  require(candidates.size() == 1,
          "{}: cannot tell which column holds the {}; the columns are {:?}. Name it with {}, and "
          "give --column_names if the file has no header",
          table.path(), what, fmt::join(table.columns(), ", "), flag);
  return candidates[0];
}

Names choose_text_columns(const io::TableReader& table, const Names& named, const Names& trained) {
  Names names = named;
  if (names.empty() && has_all(table, trained)) names = trained;
  if (names.empty()) {
    names = usual_columns(table, {{"text"}, {"sentence"}, {"sentence1", "sentence2"}}, "text",
                          "--text_column_names");
  }
  require(names.size() <= 2, "an example is one text or a pair, but {} text columns were named",
          names.size());
  require(
      trained.empty() || names.size() == trained.size(),
      "{}: the model was trained on {} ({}), but would be given {} ({}); use --text_column_names",
      table.path(), trained.size() == 2 ? "pairs" : "single texts", fmt::join(trained, ", "),
      names.size() == 2 ? "pairs" : "single texts", fmt::join(names, ", "));
  return names;
}

}  // namespace

ExampleReader::ExampleReader(const std::filesystem::path& path, const ColumnOptions& options,
                             Labels labels, const Names& trained_columns)
    : table_(path, {.column_names = options.column_names, .encoding = options.encoding}) {
  for (const std::string& name :
       choose_text_columns(table_, options.text_column_names, trained_columns)) {
    text_columns_.push_back(table_.column(name));
  }
  if (labels == Labels::kIgnored) return;
  const std::string name =
      options.label_column_name.empty()
          ? usual_columns(table_, {{"label"}, {"labels"}}, "label", "--label_column_name")[0]
          : options.label_column_name;
  label_column_ = table_.column(name);
  require(std::ranges::count(text_columns_, *label_column_) == 0,
          "{}: the column {:?} cannot be both the text and the label", path, name);
}

std::optional<Example> ExampleReader::next() {
  const std::optional<io::Row> row = table_.next();
  if (!row) return std::nullopt;
  const auto cell = [&](size_t column) {
    const auto text = table_.text(*row, column);
    require(text.has_value(), "{}:{}: the row has no {:?}", table_.path(), row->line,
            table_.columns()[column]);
    return *text;
  };

  Example example{.text = std::string(cell(text_columns_[0])), .line = row->line};
  if (text_columns_.size() == 2) example.pair = cell(text_columns_[1]);
  if (label_column_) {
    example.label = io::trim(cell(*label_column_));
    require(!example.label.empty(), "{}:{}: the row has no label", table_.path(), row->line);
  }
  return example;
}

Examples ExampleReader::read_all() {
  Examples examples{.source = table_.path()};
  for (const size_t column : text_columns_)
    examples.text_columns.push_back(table_.columns()[column]);
  while (std::optional<Example> example = next()) examples.rows.push_back(*std::move(example));
  return examples;
}

}  // namespace tapegrad::train
