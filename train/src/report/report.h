#pragma once

#include "tapegrad/models/bert_with_head.h"
#include "tapegrad/train/evaluation.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::train {

/// What a finished run has to tell.
struct RunSummary {
  const FinetuneOptions& options;
  TaskKind task = TaskKind::kClassification;
  int64_t training_rows = 0;
  TrainingResult result;
  /// Of the model that was saved.
  std::optional<Evaluation> evaluation;
  std::vector<Metrics> log;
  /// Of the steps that this process took.
  int64_t tokens = 0;
  double seconds = 0;
};

/// One page that needs no other file, and has no scripts.
std::string report_page(const RunSummary& run, const models::BertWithHead& model);
/// It may be published with the model, so it has no path, command or text from the data.
std::string model_card(const RunSummary& run, const models::BertWithHead& model);

/// Both hold this, by which a later run knows that it may replace them.
constexpr std::string_view kGeneratedMark =
    "<!-- Written by tapegrad, and replaced by its next run here. -->";

/// Writes report.html and README.md. A file of either name that is somebody's own is left alone.
void write_report(const RunSummary& run, const models::BertWithHead& model,
                  const std::filesystem::path& folder, const models::Notify& notify);

/// Names and values, for both.
std::vector<std::pair<std::string, std::string>> recipe_of(const RunSummary& run,
                                                           const models::BertWithHead& model);

}  // namespace tapegrad::train
