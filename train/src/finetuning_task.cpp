#include "finetuning_task.h"

#include <fmt/format.h>
#include "model_export.h"

namespace tapegrad::train {
namespace {

std::string or_none(const auto& value) { return value ? fmt::to_string(*value) : "none"; }

}  // namespace

FinetuningTask::FinetuningTask(LoadedTask loaded, const Examples& training,
                               std::optional<Examples> validation, const FinetuneOptions& options,
                               const Callbacks& callbacks)
    : task_(std::move(loaded.task)),
      choices_(std::move(loaded.choices)),
      options_(options),
      training_(task_->encode(training)),
      validation_(std::move(validation)) {
  task_->describe(training, training_, callbacks);
  if (options.class_weights == "balanced") task_->balance_classes(training_);
  if (!validation_) return;
  const Dataset data = task_->encode(*validation_);
  task_->describe(*validation_, data, callbacks);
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

Settings FinetuningTask::identity() const {
  const models::BertConfig& config = task_->config();
  Settings identity{
      {"training_data", training_.digest()},
      {"labels", fmt::format("{:?}", fmt::join(config.labels, ", "))},
      {"architecture", config.architecture},
      {"problem_type", config.problem_type},
      {"num_attention_heads", fmt::to_string(config.num_attention_heads)},
      {"hidden_act", std::string(models::name_of(config.hidden_act))},
      {"layer_norm_eps", fmt::to_string(config.layer_norm_eps)},
      {"pad_token_id", fmt::to_string(config.pad_token_id.value_or(-1))},
      {"hidden_dropout_prob", fmt::to_string(config.hidden_dropout_prob)},
      {"attention_probs_dropout_prob", fmt::to_string(config.attention_probs_dropout_prob)},
      {"classifier_dropout",
       fmt::to_string(config.classifier_dropout.value_or(config.hidden_dropout_prob))},
      {"class_weights", options_.class_weights},
      {"freeze_layers", or_none(options_.freeze_layers)},
      {"lora_rank", or_none(options_.lora_rank)},
      {"lora_alpha", or_none(options_.lora_alpha)}};
  if (config.architecture.ends_with("ForMaskedLM")) {
    identity["mlm_probability"] = fmt::to_string(options_.task_options.mlm_probability);
  }
  return identity;
}

void FinetuningTask::save(const std::filesystem::path& folder) const {
  OutputOptions output = options_.output;
  output.output_dir = folder;
  export_model(*task_, output);
}

}  // namespace tapegrad::train
