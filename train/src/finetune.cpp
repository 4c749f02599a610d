#include "tapegrad/train/finetune.h"

#include <algorithm>

#include "tapegrad/core/random.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/text.h"
#include "tapegrad/train/classification.h"
#include "tapegrad/train/labels.h"

namespace tapegrad::train {
namespace {

using Labels = std::vector<std::string>;

constexpr int64_t kDefaultLength = 128;

/// Files are often grouped by label, so their first rows are no sample.
void keep_sample(std::vector<Example>& rows, int64_t count, uint64_t seed) {
  require(count > 0, "max_train_samples must be positive, got {}", count);
  if (count >= std::ssize(rows)) return;
  std::vector<int64_t> chosen =
      random_permutation(std::ssize(rows), {.seed = seed, .subsequence = UINT64_MAX});
  chosen.resize(count);
  std::ranges::sort(chosen);
  std::vector<Example> sample;
  sample.reserve(count);
  for (const int64_t row : chosen) sample.push_back(std::move(rows[row]));
  rows = std::move(sample);
}

/// A saved head can go on learning only from its own labels. Anything else is a typing mistake or a
/// new task, and only the user knows which.
void require_same_task(const Examples& training, const Labels& in_data,
                       const models::BertConfig& config) try {
  label_ids(training, config);
  require(!labels_are_ids(training, config) || in_data.size() == config.labels.size(),
          "{}: it has {} numbered labels, but the model has {} ({})", training.source,
          in_data.size(), config.labels.size(), list_labels(config.labels));
} catch (const ValueError& error) {
  fail("{}; to train a new head for these labels, pass --ignore_mismatched_sizes", error.what());
}

ClassificationTask prepare_task(const FinetuneOptions& options, Examples training,
                                const std::optional<Examples>& validation,
                                const Callbacks& callbacks) {
  const Labels in_data = distinct_labels(training);
  const std::filesystem::path folder = models::resolve_bert(
      options.model_name_or_path, {.progress = callbacks.on_download, .notify = callbacks.notify});
  models::BertConfig config = models::BertConfig::load(folder);
  models::BertWeights weights(folder);

  const Labels saved =
      options.ignore_mismatched_sizes ? Labels() : Classifier::saved_labels(config, weights);
  config.labels = saved.empty() ? in_data : saved;
  if (saved.empty()) {
    config.labels_from_data = true;
  } else {
    require_same_task(training, in_data, config);
  }
  require(config.labels.size() >= 2,
          "{}: a classifier needs at least two labels, but there is only {}", training.source,
          list_labels(config.labels));
  config.text_columns = training.text_columns;
  config.max_seq_length = options.max_seq_length.value_or(
      config.max_seq_length.value_or(std::min(kDefaultLength, config.max_position_embeddings)));
  if (options.dropout) config.set_dropout(*options.dropout);

  if (options.max_train_samples)
    keep_sample(training.rows, *options.max_train_samples, options.training.seed);
  const TextEncoder encoder(folder, config, config.max_seq_length);
  LabelledTexts training_data(training, encoder, config, callbacks.notify);
  LabelledTexts validation_data;
  if (validation) validation_data = LabelledTexts(*validation, encoder, config, callbacks.notify);
  if (callbacks.notify) callbacks.notify("Labels: " + list_labels(config.labels));

  manual_seed(options.training.seed);
  auto model = Classifier::from_weights(
      config, std::move(weights), saved.empty() ? Classifier::Head::kNew : Classifier::Head::kSaved,
      options.output.resume_from_checkpoint ? nullptr : callbacks.notify);
  model->bert().set_gradient_checkpointing(options.gradient_checkpointing);
  model->to(options.device);
  return {std::move(model), encoder.tokenizer(), std::move(training_data),
          std::move(validation_data), options.per_device_eval_batch_size};
}

}  // namespace

TrainingResult finetune(const FinetuneOptions& options, Examples training,
                        const std::optional<Examples>& validation, const Callbacks& callbacks) {
  options.training.validate();
  require_available(options.device, options.training.precision);
  require(!training.rows.empty(), "{}: there are no rows", training.source);
  const auto has_text = [](const Example& row) { return !io::trim(row.text).empty(); };
  require(std::ranges::any_of(training.rows, has_text),
          "{}: every text is empty; is this the text column?", training.source);
  ClassificationTask task = prepare_task(options, std::move(training), validation, callbacks);
  RunFolder folder(options.output);
  return train(task, options.training, folder, callbacks);
}

}  // namespace tapegrad::train
