#pragma once

#include "tapegrad/tasks/catalogue.h"
#include "tapegrad/train/finetune.h"

namespace tapegrad::train {

/// The facts about a finished run that its report and model card show.
struct RunSummary {
  const FinetuneOptions& options;
  /// Otherwise the name of the pretrained model is a path.
  bool is_from_hub = !std::filesystem::exists(options.model_name_or_path);
  const tasks::TaskDefinition* task = nullptr;
  int64_t training_rows = 0;
  TrainingResult result;
  /// Of the model that was saved.
  std::optional<tasks::Evaluation> evaluation;
  /// Those of the model as it was loaded, for the tasks that measure them.
  Metrics before;
  std::vector<Metrics> log;
  /// Of the steps that this process took.
  int64_t tokens = 0;
  double seconds = 0;
};

/// What a run without validation data says.
std::string nothing_was_measured();

constexpr const char* kReportFile = "report.html";
constexpr const char* kModelCardFile = "README.md";

/// Public files are saved with the model, and hold no path, command or text from the data.
enum class Audience { kPublic, kOwner };

/// One page that needs no other file, and has no scripts.
std::string report_page(const RunSummary& run, const models::EncoderModel& model,
                        Audience audience);
/// For the public.
std::string model_card(const RunSummary& run, const models::EncoderModel& model);

/// A page holds this, by which a later run knows that it may replace it.
constexpr std::string_view kGeneratedMark =
    "<!-- Written by tapegrad, and replaced by its next run here. -->";

/// Writes the public page and the card in the output folder, and any full report. A file there that
/// is somebody's own is left alone, and notes below the card are kept.
void write_reports(const RunSummary& run, const models::EncoderModel& model,
                   const models::Notify& notify);

/// The run's settings as names and values, for the page and the card.
std::vector<std::pair<std::string, std::string>> recipe_of(const RunSummary& run,
                                                           const models::EncoderModel& model);

}  // namespace tapegrad::train
