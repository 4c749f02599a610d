#include "tapegrad/inference/prediction_writer.h"

#include <fmt/format.h>

#include <algorithm>

#include "tapegrad/core/require.h"
#include "tapegrad/io/files.h"
#include "tapegrad/io/text.h"
#include "tapegrad/tasks/text_task.h"

namespace tapegrad::inference {
namespace {

using Names = std::vector<std::string>;

std::string cell_as_json(const io::Cell* cell) {
  if (cell == nullptr) return "null";
  const auto spell = [&](const std::string& text) {
    return cell->is_literal ? text : tasks::to_line(text);
  };
  if (cell->kind == io::Cell::Kind::kText) return spell(cell->text);
  if (cell->kind == io::Cell::Kind::kNested)
    return io::parse_json<io::SortedJson>(cell->text, "a kept cell").dump();
  Names items(cell->items.size());
  std::ranges::transform(cell->items, items.begin(), spell);
  return fmt::format("[{}]", fmt::join(items, ", "));
}

/// Quoted where needed. An apostrophe keeps a spreadsheet from running a text as a formula.
std::string as_table_cell(std::string_view text, char delimiter) {
  const std::string_view visible = io::trim_start(text);
  const bool is_formula = visible.find_first_of("=+-@") == 0 && !io::parse_number(visible);
  std::string cell = is_formula ? "'" : "";
  for (const char byte : text) cell.append(byte == '"' ? 2 : 1, byte);
  // Where the list separator is a semicolon, a spreadsheet would start a new cell there.
  return text.find_first_of(std::string("\"\r\n;\t") + delimiter) == std::string_view::npos
             ? cell
             : '"' + cell + '"';
}

/// Turns examples and their predictions into lines of JSON, CSV or TSV.
class Formatter {
 public:
  Formatter(const Pipeline& pipeline, Names columns, const OutputOptions& options)
      : pipeline_(pipeline), columns_(std::move(columns)), top_k_(options.top_k) {
    const std::string extension =
        io::fold_case(io::to_valid_utf8(options.output_file.extension().native()));
    require(extension != ".xlsx" && extension != ".parquet" && extension != ".gz" &&
                extension != ".zip",
            "{} cannot be {}; name it .csv, .tsv or .jsonl", "output_file"_option, extension);
    delimiter_ = extension == ".csv" ? ',' : extension == ".tsv" ? '\t' : '\0';
    for (const std::string& name : options.keep_columns) {
      require(find(name).has_value(), "{}: there is no column {:?}; the columns are {:?}",
              "keep_columns"_option, name, fmt::join(columns_, ", "));
    }
    for (size_t column = 0; column < columns_.size(); ++column) {
      const auto is_this = [&](const std::string& name) { return find(name) == column; };
      if (is_table() || is_this("id") || std::ranges::any_of(options.keep_columns, is_this))
        kept_.push_back(column);
    }
  }

  bool is_table() const { return delimiter_ != '\0'; }

  std::string header() const {
    Names own{"prediction", "score"};
    const int64_t classes = std::ssize(pipeline_.config().labels);
    for (int64_t rank = 1; top_k_ && rank <= (*top_k_ == 0 ? classes : std::min(*top_k_, classes));
         ++rank)
      own.insert(own.end(), {fmt::format("top{}_label", rank), fmt::format("top{}_score", rank)});
    Names names;
    for (const std::string& name : columns_)
      names.push_back(std::ranges::count(own, name) > 0 ? "input_" + name : name);
    names.insert(names.end(), own.begin(), own.end());
    return table_line(names);
  }

  std::string line(const data::Example& example, const tasks::Prediction& prediction) const {
    const io::Row row{.cells = example.cells};
    return is_table() ? table_line(row, prediction) : json_line(row, prediction);
  }

 private:
  std::optional<size_t> find(const std::string& name) const {
    const auto found = std::ranges::find(columns_, io::fold_case(io::trim(name)), io::fold_case);
    return found == columns_.end() ? std::nullopt : std::optional<size_t>(found - columns_.begin());
  }

  std::string json_line(const io::Row& row, const tasks::Prediction& prediction) const {
    std::string result = pipeline_.to_json(prediction, top_k_);
    if (kept_.empty()) return result;
    const auto own = io::Json::parse(result);
    std::string kept;
    for (const size_t column : kept_) {
      const std::string& name = columns_[column];
      kept += fmt::format("{}: {}, ", tasks::to_line(own.contains(name) ? "input_" + name : name),
                          cell_as_json(row.find(column)));
    }
    return result.insert(1, kept);
  }

  std::string table_line(const io::Row& row, const tasks::Prediction& prediction) const {
    Names cells(columns_.size());
    for (const io::Cell& cell : row.cells) {
      if (cell.column < cells.size())
        cells[cell.column] = cell.kind == io::Cell::Kind::kText ? cell.text : cell_as_json(&cell);
    }
    const auto [result, score] = pipeline_.to_cells(prediction);
    cells.insert(cells.end(), {result, score});
    for (const tasks::Finding& one : pipeline_.top(prediction, top_k_.value_or(0)))
      cells.insert(cells.end(), {one.label, tasks::to_line(one.score)});
    return table_line(cells);
  }

  std::string table_line(Names cells) const {
    for (std::string& cell : cells) cell = as_table_cell(cell, delimiter_);
    return fmt::to_string(fmt::join(cells, std::string_view(&delimiter_, 1)));
  }

  const Pipeline& pipeline_;
  Names columns_;
  std::optional<int64_t> top_k_;
  char delimiter_;
  std::vector<size_t> kept_;
};

}  // namespace

void write_predictions(const Pipeline& pipeline, data::ExampleReader reader,
                       const OutputOptions& options,
                       const std::function<void(const std::string&)>& print,
                       const tasks::Messages& messages) {
  using enum Pipeline::Probabilities;
  const Formatter formatter(pipeline, reader.columns(), options);
  reader.check();
  std::optional<io::AtomicFile> file;
  if (!options.output_file.empty()) file.emplace(options.output_file);
  if (file && formatter.is_table()) file->write(formatter.header() + '\n');

  int64_t count = 0;
  int64_t truncated = 0;
  const auto next_part = [&] {
    return reader.is_interactive() && !file ? reader.next_part(1) : reader.next_part();
  };
  for (std::vector<data::Example> rows; !(rows = next_part()).empty(); count += std::ssize(rows)) {
    std::string lines;
    auto row = rows.begin();
    for (const tasks::Prediction& prediction :
         pipeline(rows, options.top_k ? kOfEveryClass : kNo)) {
      const std::string line = formatter.line(*row++, prediction);
      if (prediction.truncated) ++truncated;
      if (file) lines += line + '\n';
      if (!file) print(line);
    }
    if (file) file->write(lines);
  }
  if (file) file->commit();
  if (truncated > 0 || !reader.is_interactive()) report_rows(reader, count, truncated, messages);
  if (file && messages.notify)
    messages.notify(fmt::format("Saved the predictions in {}", options.output_file));
}

void report_rows(const data::ExampleReader& reader, int64_t rows, int64_t truncated,
                 const tasks::Messages& messages) {
  if (!messages.notify) return;
  std::ranges::for_each(reader.notes(), messages.notify);
  messages.notify(fmt::format("{}: {} rows, {} of them cut to the length limit", reader.name(),
                              rows, truncated));
}

}  // namespace tapegrad::inference
