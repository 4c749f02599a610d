#pragma once

#include "tapegrad/inference/pipeline.h"

namespace tapegrad::inference {

struct OutputOptions {
  std::optional<int64_t> top_k;
  std::vector<std::string> keep_columns;
  std::filesystem::path output_file;

  OptionTable table() {
    const OptionTable options{
        {"top_k", &top_k, "Also give this many of the likeliest classes; 0 gives all",
         kNonNegative},
        {"keep_columns", &keep_columns, "Copy these columns a,b into each result [id]"},
        {"output_file", &output_file,
         "Write the predictions here: beside the input's columns if it is .csv or .tsv, or else as "
         "JSON Lines"}};
    return section("Predictions", options);
  }
};

/// Predicts every row of `reader`, after checking them all, and reports their number. The results
/// go to the `output_file`, which appears whole or not at all, or else to `print` a line at a time.
void write_predictions(const Pipeline& pipeline, data::ExampleReader reader,
                       const OutputOptions& options,
                       const std::function<void(const std::string&)>& print,
                       const tasks::Messages& messages);

/// Says what `reader` has read, and how many of its `rows` were truncated.
void report_rows(const data::ExampleReader& reader, int64_t rows, int64_t truncated,
                 const tasks::Messages& messages);

}  // namespace tapegrad::inference
