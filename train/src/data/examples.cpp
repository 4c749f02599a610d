#include "tapegrad/train/examples.h"

#include <algorithm>

#include "data/example_source.h"
#include "tapegrad/io/table.h"
#include "tapegrad/io/text.h"

namespace tapegrad::train {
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

  switch (request.task) {
    case TaskKind::kTokenClassification:
      if (!is_json && (request.wants_labels || (is_lines && extension != ".txt") ||
                       looks_like_conll(request))) {
        return open_conll(request);
      }
      [[fallthrough]];
    case TaskKind::kMaskedLm:
      if (is_lines) return open_lines(io::LineReader(request.path, encoding), request);
      break;
    case TaskKind::kQuestionAnswering:
      if (is_json) return open_squad(request);
      require(!request.wants_labels, "{}: questions with answers must be in .json or .jsonl",
              request.path);
      break;
    default: break;
  }
  return open_table(request);
}

}  // namespace

Example Example::from_words(std::span<const std::string> words, std::span<const std::string> tags) {
  require(tags.empty() || tags.size() == words.size(), "there are {} words, but {} tags",
          words.size(), tags.size());
  Example example;
  for (const std::string& word : words) {
    if (!example.spans.empty()) example.text += ' ';
    const int64_t begin = std::ssize(example.text);
    example.text += word;
    example.spans.push_back({begin, std::ssize(example.text)});
  }
  for (const std::string& tag : tags) {
    require(!example.labels.emplace_back(io::trim(tag)).empty(), "a word has no tag");
  }
  return example;
}

Example Example::from_question(std::string_view question, std::string context,
                               std::span<const Answer> answers) {
  Example example{.text = std::string(question)};
  for (const auto& [text, start] : answers) {
    require(!io::trim(text).empty(),
            "an answer is empty; a question without one has an empty list");
    const size_t begin = start ? io::byte_offset(context, *start) : context.find(text);
    require(begin <= context.size() && std::string_view(context).substr(begin).starts_with(text),
            "the answer {:?} is not in the context{}", text,
            start ? fmt::format(" at character {}", *start) : "");
    example.spans.push_back(
        {static_cast<int64_t>(begin), static_cast<int64_t>(begin + text.size())});
  }
  example.pair = std::move(context);
  return example;
}

ExampleReader::ExampleReader(const std::filesystem::path& path, const ColumnOptions& options,
                             Labels labels, const std::vector<std::string>& trained_columns,
                             TaskKind task)
    : name_(path),
      source_(open_examples({path, options, labels == Labels::kRequired, trained_columns, task})) {}

ExampleReader::~ExampleReader() = default;
ExampleReader::ExampleReader(ExampleReader&&) noexcept = default;
ExampleReader& ExampleReader::operator=(ExampleReader&&) noexcept = default;

std::optional<Example> ExampleReader::next() { return source_->next(); }

Examples ExampleReader::read_all() {
  Examples examples{.source = name_, .text_columns = source_->text_columns()};
  while (std::optional<Example> example = next()) examples.rows.push_back(*std::move(example));
  return examples;
}

}  // namespace tapegrad::train
