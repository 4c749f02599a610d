#include <algorithm>

#include "example_source.h"
#include "tapegrad/io/text.h"

namespace tapegrad::data {
namespace {

class LineSource final : public ExampleSource {
 public:
  LineSource(io::LineReader lines, const Request& request)
      : lines_(std::move(lines)),
        are_pairs_(request.trained_columns.size() == 2 ||
                   request.schema.target == Target::kAnswers),
        skips_blanks_(request.wants_labels) {}

  std::optional<Example> next() override {
    while (const std::optional<std::string_view> whole = lines_.next()) {
      const std::string line(io::without_line_ending(*whole));
      if (skips_blanks_ && io::trim(line).empty()) continue;
      if (!are_pairs_) return Example{.text = line, .line = lines_.number()};
      require(std::ranges::count(line, '\t') == 1,
              "{}:{}: the model takes two texts with a tab between them", lines_.path(),
              lines_.number());
      const size_t tab = line.find('\t');
      return Example{
          .text = line.substr(0, tab), .pair = line.substr(tab + 1), .line = lines_.number()};
    }
    return std::nullopt;
  }

 private:
  io::LineReader lines_;
  bool are_pairs_;
  /// False in prediction, where every line gets a result.
  bool skips_blanks_;
};

}  // namespace

std::unique_ptr<ExampleSource> open_lines(io::LineReader lines, const Request& request) {
  require(!request.options.names_columns(),
          "{} is read as a text on each line, and has no columns to name", lines.path());
  return std::make_unique<LineSource>(std::move(lines), request);
}

}  // namespace tapegrad::data
