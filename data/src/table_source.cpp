#include <fmt/format.h>

#include <algorithm>

#include "example_source.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

using Names = std::vector<std::string>;

bool has_all(const io::TableReader& table, const Names& names) {
  return !names.empty() && std::ranges::all_of(names, [&](const std::string& name) {
    return table.find_column(name).has_value();
  });
}

/// The only one of `candidates` that the file has.
Names find_columns(const io::TableReader& table, std::vector<Names> candidates,
                   std::string_view what, OptionName option) {
  std::erase_if(candidates, [&](const Names& names) { return !has_all(table, names); });
  require(candidates.size() == 1,
          "{}: cannot tell which column holds the {}; the columns are {:?}. Name it with {}, and "
          "give {} if the file has no header",
          table.path(), what, fmt::join(table.columns(), ", "), option, "column_names"_option);
  return candidates[0];
}

Names choose_text_columns(const io::TableReader& table, const Request& request) {
  const Names& trained = request.trained_columns;
  Names names = request.options.text_column_names;
  for (const char* words : {"tokens", "words"}) {
    const bool may_be_words =
        request.schema.target == Target::kTags && io::is_json_file(request.path) && names.empty();
    if (may_be_words && table.find_column(words)) names = {words};
  }
  if (names.empty() && has_all(table, trained)) names = trained;
  if (names.empty())
    names = find_columns(table, request.schema.text_columns, "text", "text_column_names"_option);
  require(names.size() <= 2, "an example is one text or a pair, but {} text columns were named",
          names.size());
  require(trained.empty() || names.size() == trained.size(),
          "{}: the model was trained on {} ({}), but would be given {} ({}); use {}", table.path(),
          trained.size() == 2 ? "pairs" : "single texts", fmt::join(trained, ", "),
          names.size() == 2 ? "pairs" : "single texts", fmt::join(names, ", "),
          "text_column_names"_option);
  return names;
}

/// "a, b", "a|b" or "a; b"; or a list as Python, NumPy or JSON prints it, such as "['a' 'b']".
Names split_labels(std::string_view cell) {
  cell = io::trim(cell);
  const bool is_list = cell.starts_with('[') && cell.ends_with(']');
  if (is_list) cell = cell.substr(1, cell.size() - 2);
  Names labels;
  while (cell = io::trim_start(cell), !cell.empty()) {
    const bool is_quoted = is_list && (cell[0] == '\'' || cell[0] == '"');
    const bool is_number = is_list && cell[0] >= '0' && cell[0] <= '9';
    const size_t found =
        is_quoted ? cell.find(cell[0], 1) : cell.find_first_of(is_number ? ",;| \n" : ",;|");
    const size_t end = std::min(found, cell.size());
    const std::string_view label = io::trim(cell.substr(0, end).substr(is_quoted ? 1 : 0));
    if (!label.empty()) labels.emplace_back(label);
    cell.remove_prefix(std::min(end + 1, cell.size()));
  }
  return labels;
}

class TableSource final : public ExampleSource {
 public:
  explicit TableSource(const Request& request)
      : table_(request.path, {request.options.column_names, request.options.encoding}),
        target_(request.schema.target) {
    for (const std::string& name : choose_text_columns(table_, request)) {
      text_columns_.push_back(table_.column(name));
    }
    require(target_ != Target::kNone || request.options.label_column_name.empty(),
            "{} is for a task that has labels", "label_column_name"_option);
    if (!request.wants_labels || target_ == Target::kNone) return;
    std::string name = request.options.label_column_name;
    if (name.empty()) {
      std::vector<Names> candidates;
      for (const std::string& one : request.schema.label_columns) candidates.push_back({one});
      name = find_columns(table_, candidates, "label", "label_column_name"_option)[0];
    }
    label_column_ = table_.column(name);
    require(std::ranges::count(text_columns_, *label_column_) == 0,
            "{}: the column {:?} cannot be both the text and the label", request.path, name);
    for (size_t column = 0; column < table_.columns().size() && !id_column_; ++column) {
      const std::string key = io::fold_case(table_.columns()[column]);
      if ((key == "id" || key == "idx") && std::ranges::count(text_columns_, column) == 0) {
        id_column_ = column;
      }
    }
  }

  Names text_columns() const override {
    Names names;
    for (const size_t column : text_columns_) names.push_back(table_.columns()[column]);
    return names;
  }

  std::optional<Example> next() override {
    const std::optional<io::Row> row = table_.next();
    if (!row) return std::nullopt;
    const bool has_words =
        target_ == Target::kTags && (label_column_ || table_.is_list(*row, text_columns_[0]));
    Example example = has_words ? words_in(*row) : texts_in(*row);
    const auto id = std::ranges::find(row->cells, id_column_, &io::Cell::column);
    if (id != row->cells.end() && id->kind == io::Cell::Kind::kText)
      example.id = io::trim(id->text);
    return example;
  }

 private:
  Example texts_in(const io::Row& row) const {
    Example example{.text = std::string(text(row, text_columns_[0])), .line = row.line};
    if (text_columns_.size() == 2) example.pair = text(row, text_columns_[1]);
    if (label_column_ && target_ == Target::kClasses) {
      example.labels = labels_in(row);
    } else if (label_column_) {
      example.label = io::trim(text(row, *label_column_));
      require(!example.label.empty(), "{}:{}: the row has no label", table_.path(), row.line);
    }
    return example;
  }

  template <class Cell>
  Cell present(const std::optional<Cell>& cell, const io::Row& row, size_t column) const {
    if (cell) return *cell;
    fail("{}:{}: the row has no {:?}", table_.path(), row.line, table_.columns()[column]);
  }
  std::string_view text(const io::Row& row, size_t column) const {
    return present(table_.text(row, column), row, column);
  }
  std::span<const std::string> list(const io::Row& row, size_t column) const {
    return present(table_.list(row, column), row, column);
  }

  Example words_in(const io::Row& row) const {
    const auto words = list(row, text_columns_[0]);
    const auto tags = label_column_ ? list(row, *label_column_) : std::span<const std::string>();
    return made_at(table_.path(), row.line, [&] { return Example::from_words(words, tags); });
  }

  Names labels_in(const io::Row& row) const {
    if (!table_.is_list(row, *label_column_)) return split_labels(text(row, *label_column_));
    Names labels;
    for (const std::string& label : list(row, *label_column_)) {
      if (!io::trim(label).empty()) labels.emplace_back(io::trim(label));
    }
    return labels;
  }

  io::TableReader table_;
  Target target_;
  std::vector<size_t> text_columns_;
  std::optional<size_t> label_column_;
  std::optional<size_t> id_column_;
};

}  // namespace

std::unique_ptr<ExampleSource> open_table(const Request& request) {
  return std::make_unique<TableSource>(request);
}

}  // namespace tapegrad::data
