#include <algorithm>

#include "example_source.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

class LineSource final : public ExampleSource {
 public:
  enum class Labels { kNone, kFastText };

  LineSource(const Request& request, Labels labels)
      : ExampleSource(request),
        lines_(request.open_lines()),
        labels_(labels),
        are_pairs_(request.trained_columns.size() == 2 ||
                   request.schema.target == Target::kAnswers) {
    summary = labels == Labels::kFastText ? "fastText's labels and a text on each line"
              : are_pairs_                ? "two texts on each line"
                                          : "a text on each line";
    if (are_pairs_) header.text_columns = {"text", "text_pair"};
    header.may_lack_labels = labels == Labels::kNone;
  }

  std::optional<Example> next() override {
    while (const std::optional<std::string_view> whole = lines_.next()) {
      const std::string_view line = io::without_line_ending(*whole);
      // In prediction, every line gets a result.
      if (request_.wants_labels && io::trim(line).empty()) {
        notes.add("skipped {} blank line{}", lines_.number());
      } else if (auto example = attempt(lines_.number(), [&] { return example_in(line); })) {
        return example;
      } else if (!request_.file) {
        bad_rows.throw_if_any();  // Somebody is waiting for the result.
      }
    }
    return std::nullopt;
  }

 private:
  Example example_in(std::string_view line) const {
    Example example;
    if (labels_ == Labels::kFastText) line = take_labels(line, example);
    require(!are_pairs_ || std::ranges::count(line, '\t') == 1,
            "the model takes two texts with a tab between them");
    example.text = line.substr(0, are_pairs_ ? line.find('\t') : line.size());
    if (are_pairs_) example.pair = line.substr(example.text.size() + 1);
    return example;
  }

  /// Returns the text after them.
  std::string_view take_labels(std::string_view line, Example& example) const {
    Names labels;
    while (line = io::trim_start(line), line.starts_with(kFastTextPrefix)) {
      line.remove_prefix(kFastTextPrefix.size());
      line.remove_prefix(labels.emplace_back(line.substr(0, line.find_first_of(" \t"))).size());
      require(!labels.back().empty(), "{} is not followed by a label", kFastTextPrefix);
    }
    require(line.find(kFastTextPrefix) == std::string_view::npos,
            "the labels must come before the text");
    if (!request_.wants_labels || request_.schema.target == Target::kNone) return line;
    if (request_.schema.target == Target::kClasses) {
      example.labels = std::move(labels);
    } else if (!labels.empty()) {
      require(labels.size() == 1,
              "the row has {} labels; for any number of them, pass {} multi_label", labels.size(),
              "task"_option);
      example.label = labels[0];
    }
    return line;
  }

  io::LineReader lines_;
  Labels labels_;
  bool are_pairs_;
};

}  // namespace

std::unique_ptr<ExampleSource> open_lines(const Request& request) {
  return std::make_unique<LineSource>(request, LineSource::Labels::kNone);
}

std::unique_ptr<ExampleSource> open_fasttext(const Request& request) {
  return std::make_unique<LineSource>(request, LineSource::Labels::kFastText);
}

}  // namespace tapegrad::data
