#include "finetuning_task.h"

#include <fmt/format.h>

#include "model_export.h"

namespace tapegrad::train {

FinetuningTask::FinetuningTask(LoadedTask loaded, TrainingData examples,
                               const FinetuneOptions& options, const tasks::Messages& messages)
    : loaded_(std::move(loaded)),
      options_(options),
      training_(task_->encode(examples.training)),
      validation_(std::move(examples.validation)) {
  training_.alignment.reset();
  task_->describe(examples.training, training_, messages);
  if (options.class_weights == "balanced") task_->balance_classes(training_);
  if (!validation_) return;
  encoded_validation_ = task_->encode(*validation_);
  task_->describe(*validation_, encoded_validation_, messages);
  validation_set_ = {.identity = encoded_validation_.digest(),
                     .metric_names = task_->metric_names()};
}

int64_t FinetuningTask::count_tokens(Rows rows) const {
  int64_t tokens = 0;
  for (const int64_t row : rows) tokens += std::ssize(training_.inputs[row].ids);
  return tokens;
}

Metrics FinetuningTask::validate() const {
  return validation_
             ? last_evaluation_.emplace(task_->evaluate(*validation_, encoded_validation_)).metrics
             : Metrics();
}

Settings FinetuningTask::identity() const {
  const models::ModelConfig& config = task_->config();
  Settings identity = config.encoder->identity();
  identity.insert({{"training_data", training_.digest()},
                   {"labels", fmt::format("{:?}", fmt::join(config.labels, ", "))},
                   {"architecture", config.architecture},
                   {"problem_type", config.problem_type}});
  return identity;
}

RecordedOptions FinetuningTask::recorded_options() const {
  RecordedOptions recorded = RecordedOptions::of(options_);
  for (tasks::TaskOptions all; const Option& option : all.table()) {
    if (loaded_.definition.uses(option.name)) continue;
    recorded.fixed.erase(std::string(option.name));
    recorded.reported.erase(std::string(option.name));
  }
  return recorded;
}

void FinetuningTask::save(const std::filesystem::path& folder) const {
  OutputOptions output = options_.output;
  output.output_dir = folder;
  export_model(*task_, output);
}

}  // namespace tapegrad::train
