#include "finetuning_task.h"

#include <fmt/format.h>
#include "model_export.h"

namespace tapegrad::train {
namespace {

std::string or_none(const auto& value) { return value ? fmt::to_string(*value) : "none"; }

}  // namespace

FinetuningTask::FinetuningTask(std::unique_ptr<TextTask> task, const Examples& training,
                               std::optional<Examples> validation, const FinetuneOptions& options,
                               const models::Notify& notify)
    : task_(std::move(task)),
      options_(options),
      training_(task_->encode(training)),
      validation_(std::move(validation)) {
  task_->describe(training, training_, notify);
  if (options.class_weights == "balanced") task_->balance_classes(training_);
  if (!validation_) return;
  const Dataset data = task_->encode(*validation_);
  task_->describe(*validation_, data, notify);
  validation_set_ = {.identity = data.digest(), .metric_names = task_->metric_names()};
}

int64_t FinetuningTask::count_tokens(Rows rows) const {
  int64_t tokens = 0;
  for (const int64_t row : rows) tokens += std::ssize(training_.inputs[row].ids);
  return tokens;
}

Metrics FinetuningTask::validate() const {
  return validation_ ? last_evaluation_.emplace(task_->evaluate(*validation_)).metrics : Metrics();
}

std::map<std::string, std::string> FinetuningTask::identity() const {
  const models::BertConfig& config = task_->config();
  return {{"the tokenized training data", training_.digest()},
          {"the list of labels", fmt::format("{:?}", fmt::join(config.labels, ", "))},
          {"the kind of model", fmt::format("{} {}", config.architecture, config.problem_type)},
          {"the architecture",
           fmt::format("{} heads, activation {}, epsilon {} and padding id {}",
                       config.num_attention_heads, static_cast<int>(config.hidden_act),
                       config.layer_norm_eps, config.pad_token_id.value_or(-1))},
          {"dropout", fmt::format("{}, {} and {}", config.hidden_dropout_prob,
                                  config.attention_probs_dropout_prob,
                                  config.classifier_dropout.value_or(config.hidden_dropout_prob))},
          {"class_weights", options_.class_weights},
          {"mlm_probability", fmt::to_string(options_.task_options.mlm_probability)},
          {"freeze_layers", or_none(options_.freeze_layers)},
          {"lora_rank", or_none(options_.lora_rank)},
          {"lora_alpha", or_none(options_.lora_alpha)}};
}

void FinetuningTask::save(const std::filesystem::path& folder) const {
  OutputOptions output = options_.output;
  output.output_dir = folder;
  export_model(*task_, output);
}

}  // namespace tapegrad::train
