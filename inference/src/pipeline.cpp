#include "tapegrad/inference/pipeline.h"

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/models/sentence_config.h"
#include "tapegrad/tasks/catalogue.h"

namespace tapegrad::inference {

Precision PipelineOptions::checked_precision(const tasks::Messages& messages) const {
  require(batch_size.value_or(1) > 0, "a batch cannot have {} rows", batch_size.value_or(1));
  return choose_precision(precision, device, Phase::kInference, messages.notify);
}

Pipeline::Pipeline(const std::string& name_or_path, const PipelineOptions& options,
                   const tasks::Messages& messages)
    : precision_(options.checked_precision(messages)), messages_(messages) {
  const PrecisionScope scope(precision_);
  auto folder = models::ModelFolder::open(name_or_path, messages.hub_options(options.revision),
                                          models::purpose_on(options.device));
  const std::optional<models::SavedHead> head = folder.saved_head();
  if (!head) fail("{} has no head for any task; fine-tune it first", name_or_path);
  definition_ = &tasks::task_of(*head, folder.config);
  definition_->check(options.task_options);
  folder.config.labels = head->labels;

  std::optional<int64_t>& length = folder.config.finetuning.max_seq_length;
  if (!length) length = models::reranker_length(folder.path);
  if (!length && definition_->preferred_length) {
    length = std::min(*definition_->preferred_length, folder.config.spec().max_length);
  }
  const tasks::Preprocessor preprocessor(folder, options.max_seq_length);
  task_ = definition_->make(
      {models::EncoderModel::load(std::move(folder), head->kind,
                                  models::EncoderModel::HeadWeights::kSaved, messages.notify),
       preprocessor, options.task_options, options.batch_size, options.ranks});
  task_->model().to(options.device);
}

const models::ModelConfig& Pipeline::config() const { return task_->config(); }
std::string_view Pipeline::task() const { return definition_->name; }
const data::Schema& Pipeline::schema() const { return definition_->schema; }

std::vector<tasks::Prediction> Pipeline::operator()(std::span<const data::Example> examples) const {
  require_as_trained(examples);
  const Recording paused(nullptr);
  const PrecisionScope scope(precision_);
  std::vector<tasks::Prediction> predictions = task_->predict(examples);
  task_->preprocessor().warn_of_truncation(
      messages_.warn, "", std::ranges::count(predictions, true, &tasks::Prediction::truncated),
      predictions.size());
  return predictions;
}

tasks::Evaluation Pipeline::evaluate(const data::Examples& examples) const {
  require_as_trained(examples.rows);
  if (!definition_->pretraining_note.empty() && messages_.notify)
    messages_.notify(std::string(definition_->pretraining_note));
  const tasks::Dataset encoded = task_->encode(examples);
  task_->describe(examples, encoded, messages_);
  const Recording paused(nullptr);
  const PrecisionScope scope(precision_);
  return task_->evaluate(examples, encoded);
}

std::string Pipeline::to_json(const tasks::Prediction& prediction) const {
  return tasks::to_line(task_->to_json(prediction));
}

void Pipeline::require_as_trained(std::span<const data::Example> examples) const {
  const size_t trained = config().finetuning.text_columns.size();
  for (const data::Example& example : examples) {
    require(trained == 0 || example.pair.has_value() == (trained == 2),
            "the model was trained on {}", trained == 2 ? "pairs of texts" : "single texts");
  }
}

}  // namespace tapegrad::inference
