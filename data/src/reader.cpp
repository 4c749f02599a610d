#include "tapegrad/data/reader.h"

#include <algorithm>

#include "example_source.h"
#include "tapegrad/data/labels.h"

namespace tapegrad::data {

struct ExampleReader::State {
  explicit State(Request given) : request(std::move(given)), source(open_examples(request)) {
    const ColumnOptions& options = request.options;
    const Target target = request.schema.target;
    require(
        options.ignore_labels.empty() || (target != Target::kNone && target != Target::kAnswers),
        "{} is for a task that has labels", "ignore_labels"_option);
    require(options.label_delimiter.empty() || target == Target::kClasses,
            "{} is for {} multi_label", "label_delimiter"_option, "task"_option);
    std::ranges::transform(options.ignore_labels, std::back_inserter(ignored), canonical_label);
  }

  /// Whether a labelled example is to be used. One that lacks its label is a bad row.
  bool admits(const Example& example) const {
    const auto is_ignored = [&](const std::string& label) {
      return !ignored.empty() && std::ranges::count(ignored, canonical_label(label)) > 0;
    };
    const Target target = request.schema.target;
    const bool lacks_label =
        (target == Target::kClass || target == Target::kScore || target == Target::kSimilarity) &&
        example.label.empty() && !source->header.may_lack_labels;
    if (lacks_label ? is_ignored("") : std::ranges::any_of(example.all_labels(), is_ignored)) {
      source->notes.add("left out {} row{} with an ignored label", example.line);
      return false;
    }
    if (lacks_label) {
      source->bad_rows.add(example.line, [] {
        return fmt::format("the row has no label; {} '' leaves out such rows",
                           "ignore_labels"_option);
      });
    }
    return !lacks_label;
  }

  Request request;
  std::string name = request.name();
  std::unique_ptr<ExampleSource> source;
  Names ignored;
};

ExampleReader::ExampleReader(const io::DataFile& file, const Schema& schema,
                             const ColumnOptions& options, Labels labels,
                             const Names& trained_columns)
    : state_(std::make_unique<State>(
          Request{file, schema, options, labels == Labels::kRequired, trained_columns})) {}

ExampleReader::ExampleReader(const std::filesystem::path& path, const Schema& schema,
                             const ColumnOptions& options, Labels labels,
                             const Names& trained_columns) {
  Request request{std::nullopt, schema, options, labels == Labels::kRequired, trained_columns};
  if (path != "-" || request.wants_labels || options.imply_a_table()) request.file = path;
  state_ = std::make_unique<State>(std::move(request));
}

ExampleReader::~ExampleReader() = default;
ExampleReader::ExampleReader(ExampleReader&&) noexcept = default;
ExampleReader& ExampleReader::operator=(ExampleReader&&) noexcept = default;

const std::string& ExampleReader::name() const { return state_->name; }
bool ExampleReader::is_interactive() const { return !state_->request.file; }

Names ExampleReader::columns() const {
  const ExampleSource& source = *state_->source;
  return source.cell_columns.empty() ? source.header.text_columns : source.cell_columns;
}

std::optional<Example> ExampleReader::next() {
  ExampleSource& source = *state_->source;
  std::optional<Example> example = source.next();
  if (state_->request.wants_labels) {
    while (example && !state_->admits(*example)) example = source.next();
  } else if (example && source.cell_columns.empty()) {
    example->cells = {{.text = example->text}};
    if (example->pair) example->cells.push_back({.column = 1, .text = *example->pair});
  }
  if (!example) source.bad_rows.throw_if_any();
  return example;
}

std::vector<Example> ExampleReader::next_part(size_t max_rows) {
  constexpr size_t kMaxBytes = 1 << 24;
  std::vector<Example> rows;
  for (size_t bytes = 0; rows.size() < max_rows && bytes < kMaxBytes;) {
    std::optional<Example> example = next();
    if (!example) break;
    for (const io::Cell& cell : example->cells) bytes += cell.text.size();
    rows.push_back(*std::move(example));
  }
  return rows;
}

Examples ExampleReader::read_all() {
  std::vector<Example> rows;
  if (const io::TableReader* table = state_->source->table()) rows.reserve(table->size_hint());
  while (std::optional<Example> example = next()) rows.push_back(*std::move(example));
  Examples examples = state_->source->header;
  examples.source = name();
  examples.rows = std::move(rows);
  examples.notes = notes();
  return examples;
}

void ExampleReader::check() const {
  const Request& request = state_->request;
  // Opening a table has shown that all its rows are whole, unless cells may be missing or be lists.
  const bool is_checked = state_->source->table() != nullptr && !request.wants_labels &&
                          !request.options.allow_ragged_rows &&
                          request.schema.target != Target::kTags &&
                          request.file->format() != io::DataFile::Format::kJson;
  if (is_interactive() || is_checked) return;
  ExampleReader again(*request.file, request.schema, request.options,
                      request.wants_labels ? Labels::kRequired : Labels::kIgnored,
                      request.trained_columns);
  while (again.next()) {
  }
}

Names ExampleReader::notes() const {
  const ExampleSource& source = *state_->source;
  const io::TableReader* table = source.table();
  const bool has_sheet = table != nullptr && !table->sheet().empty();
  Names notes{fmt::format("{}: reading {}{}", name(),
                          has_sheet ? fmt::format("the sheet {:?}, with ", table->sheet()) : "",
                          source.summary)};
  if (table != nullptr)
    std::ranges::move(table->notes().messages(name()), std::back_inserter(notes));
  std::ranges::move(source.notes.messages(name()), std::back_inserter(notes));
  return notes;
}

}  // namespace tapegrad::data
