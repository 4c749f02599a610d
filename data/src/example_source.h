#pragma once

#include "tapegrad/core/require.h"
#include "tapegrad/data/reader.h"
#include "tapegrad/io/lines.h"

namespace tapegrad::data {

/// The examples of a file in one format.
class ExampleSource {
 public:
  virtual ~ExampleSource() = default;

  virtual std::vector<std::string> text_columns() const { return {"text"}; }
  virtual std::optional<Example> next() = 0;
};

/// ExampleReader's arguments.
struct Request {
  const std::filesystem::path& path;
  const Schema& schema;
  const ColumnOptions& options;
  bool wants_labels;
  const std::vector<std::string>& trained_columns;
};

std::unique_ptr<ExampleSource> open_table(const Request& request);
std::unique_ptr<ExampleSource> open_conll(const Request& request);
/// Whether its first lines each end in a tag, such as O or B-PER.
bool looks_like_conll(const Request& request);
std::unique_ptr<ExampleSource> open_squad(const Request& request);
/// A text on each line, or a pair with a tab between.
std::unique_ptr<ExampleSource> open_lines(io::LineReader lines, const Request& request);

/// Returns `make()` with its line set. An error from `make` gets the prefix `path:line:`.
Example made_at(const std::filesystem::path& path, int64_t line, const auto& make) try {
  Example example = make();
  example.line = line;
  return example;
} catch (const ValueError& error) {
  fail("{}:{}: {}", path, line, error.what());
}

}  // namespace tapegrad::data
