#include "tapegrad/data/reader.h"

#include "example_source.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

std::unique_ptr<ExampleSource> open_examples(const Request& request) {
  const std::string& encoding = request.options.encoding;
  if (request.path == "-" && !request.wants_labels) {
    return open_lines(io::LineReader::standard_input(encoding), request);
  }
  const std::string extension = io::fold_case(request.path.extension().native());
  const bool is_json = io::is_json_file(request.path);
  const bool is_table = is_json || extension == ".csv" || extension == ".tsv";
  const bool is_lines = !is_table && request.options.column_names.empty() &&
                        request.options.text_column_names.empty();

  switch (request.schema.target) {
    case Target::kTags:
      if (!is_json && (request.wants_labels || (is_lines && extension != ".txt") ||
                       looks_like_conll(request))) {
        return open_conll(request);
      }
      [[fallthrough]];
    case Target::kNone:
      if (is_lines) return open_lines(io::LineReader(request.path, encoding), request);
      break;
    case Target::kAnswers:
      if (is_json) return open_squad(request);
      require(!request.wants_labels, "{}: questions with answers must be in .json or .jsonl",
              request.path);
      break;
    default: break;
  }
  return open_table(request);
}

}  // namespace

ExampleReader::ExampleReader(const std::filesystem::path& path, const Schema& schema,
                             const ColumnOptions& options, Labels labels,
                             const std::vector<std::string>& trained_columns)
    : name_(path),
      source_(
          open_examples({path, schema, options, labels == Labels::kRequired, trained_columns})) {}

ExampleReader::~ExampleReader() = default;
ExampleReader::ExampleReader(ExampleReader&&) noexcept = default;
ExampleReader& ExampleReader::operator=(ExampleReader&&) noexcept = default;

std::optional<Example> ExampleReader::next() { return source_->next(); }

Examples ExampleReader::read_all() {
  Examples examples{.source = name_, .text_columns = source_->text_columns()};
  while (std::optional<Example> example = next()) examples.rows.push_back(*std::move(example));
  return examples;
}

}  // namespace tapegrad::data
