#include "tapegrad/train/pipeline.h"

#include "sentence_config.h"
#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tasks/catalogue.h"

namespace tapegrad::train {

Pipeline::Pipeline(const std::string& name_or_path, const PipelineOptions& options,
                   const Callbacks& callbacks)
    : precision_(choose_precision(options.precision, options.group.own(options.device),
                                  Phase::kInference, callbacks.notify)),
      callbacks_{.notify = callbacks.notify, .warn = callbacks.warn} {
  const Device device = options.group.own(options.device);
  const PrecisionScope scope(precision_);
  const std::filesystem::path folder =
      models::resolve_bert(name_or_path, {.revision = options.revision,
                                          .progress = callbacks.on_download,
                                          .notify = callbacks_.notify});
  models::BertConfig config = models::BertConfig::load(folder);
  models::BertWeights weights(folder, models::purpose_on(device));
  const std::optional<SavedHead> head = saved_head(config, weights);
  if (!head) fail("{} has no head for any task; fine-tune it first", name_or_path);
  kind_ = head->task;
  options.task_options.require_for(kind_);
  config.labels = head->labels;

  if (!config.max_seq_length) config.max_seq_length = reranker_length(folder);
  // Windows cover a text whatever their length, and these models do best at the usual one.
  if (kind_ == TaskKind::kQuestionAnswering && !config.max_seq_length) {
    config.max_seq_length = std::min(definition_of(kind_).usual_length, config.max_length());
  }
  task_ = definition_of(kind_).make({.config = config,
                                     .weights = std::move(weights),
                                     .head = models::BertWithHead::Head::kSaved,
                                     .encoder = TextEncoder(folder, config, options.max_seq_length),
                                     .options = options.task_options,
                                     .batch_size = options.batch_size,
                                     .group = options.group,
                                     .notify = callbacks_.notify});
  task_->model().to(device);
}

const models::BertConfig& Pipeline::config() const { return task_->config(); }

std::vector<Prediction> Pipeline::operator()(std::span<const Example> examples) const {
  require_as_trained(examples);
  const Recording paused(nullptr);
  const PrecisionScope scope(precision_);
  std::vector<Prediction> predictions = task_->predict(examples);
  warn_of_cuts(callbacks_.warn, "", std::ranges::count(predictions, true, &Prediction::truncated),
               predictions.size(), task_->encoder().max_length());
  return predictions;
}

Evaluation Pipeline::evaluate(const Examples& examples) const {
  require_as_trained(examples.rows);
  if (kind_ == TaskKind::kMaskedLm && callbacks_.notify) {
    callbacks_.notify(
        "The model only fills masks, so any labels are ignored; for another task, fine-tune it "
        "first");
  }
  task_->describe(examples, task_->encode(examples), callbacks_);
  const Recording paused(nullptr);
  const PrecisionScope scope(precision_);
  return task_->evaluate(examples);
}

void Pipeline::require_as_trained(std::span<const Example> examples) const {
  const size_t trained = config().text_columns.size();
  for (const Example& example : examples) {
    require(trained == 0 || example.pair.has_value() == (trained == 2),
            "the model was trained on {}", trained == 2 ? "pairs of texts" : "single texts");
  }
}

}  // namespace tapegrad::train
