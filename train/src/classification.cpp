#include "tapegrad/train/classification.h"

#include <fmt/format.h>

#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "tapegrad/train/batching.h"
#include "tapegrad/train/labels.h"

namespace tapegrad::train {
namespace {

/// FNV-1a. It has to notice an edited file, not withstand an attack.
std::string digest(const LabelledTexts& data) {
  uint64_t hash = 0xcbf29ce484222325;
  const auto mix = [&](int64_t value) { hash = (hash ^ value) * 0x100000001b3; };
  for (size_t row = 0; row < data.texts.size(); ++row) {
    mix(data.label_ids[row]);
    mix(std::ssize(data.texts[row].ids));
    for (const int32_t id : data.texts[row].ids) mix(id);
  }
  return fmt::format("{} rows with digest {:016x}", data.texts.size(), hash);
}

}  // namespace

LabelledTexts::LabelledTexts(const Examples& examples, const TextEncoder& encoder,
                             const models::BertConfig& config, const models::Notify& notify)
    : texts(encoder.encode(examples.rows)), label_ids(train::label_ids(examples, config)) {
  require(!texts.empty(), "{}: there are no rows", examples.source);
  if (!notify) return;
  notify(fmt::format("{}: {} rows, {} of them cut to {} tokens", examples.source, texts.size(),
                     std::ranges::count(texts, true, &io::Encoding::truncated),
                     encoder.max_length()));
  if (labels_are_ids(examples, config)) {
    notify(fmt::format("{}: reading labels as positions, from 0, in the model's list ({})",
                       examples.source, list_labels(config.labels)));
  }
}

Metrics evaluate(const Classifier& model, const LabelledTexts& data,
                 std::optional<int64_t> most_rows) {
  const Tensor all_targets = Tensor::from(data.label_ids);
  int64_t count = 0;
  double loss = 0;
  double correct = 0;
  for (const auto batch : batches_by_tokens(data.texts, most_rows)) {
    const Variable logits = model(models::TokenBatch::pack(batch));
    const Tensor targets = all_targets.slice(0, count, count + std::ssize(batch));
    count += std::ssize(batch);
    // Row by row, so that the sum does not depend on the batches.
    const Variable losses = cross_entropy(logits, targets, {.reduction = Reduction::kNone});
    for (const double one : losses.value().to_vector<double>()) loss += one;
    correct += sum(eq(argmax(logits, -1), targets)).item();
  }
  return {{"loss", loss / static_cast<double>(count)},
          {"accuracy", correct / static_cast<double>(count)}};
}

ClassificationTask::ClassificationTask(std::unique_ptr<Classifier> model, io::Tokenizer tokenizer,
                                       LabelledTexts training, LabelledTexts validation,
                                       std::optional<int64_t> eval_batch_size)
    : model_(std::move(model)),
      tokenizer_(std::move(tokenizer)),
      training_(std::move(training)),
      validation_(std::move(validation)),
      eval_batch_size_(eval_batch_size) {
  require_valid_batch_size(eval_batch_size);
}

int64_t ClassificationTask::count_tokens(Rows rows) const {
  int64_t tokens = 0;
  for (const int64_t row : rows) tokens += std::ssize(training_.texts[row].ids);
  return tokens;
}

Variable ClassificationTask::summed_loss(Rows rows) const {
  std::vector<io::Encoding> texts;
  std::vector<int64_t> targets;
  for (const int64_t row : rows) {
    texts.push_back(training_.texts[row]);
    targets.push_back(training_.label_ids[row]);
  }
  return cross_entropy((*model_)(models::TokenBatch::pack(texts)), Tensor::from(targets),
                       {.reduction = Reduction::kSum});
}

std::optional<ValidationSet> ClassificationTask::validation_set() const {
  if (validation_.texts.empty()) return std::nullopt;
  return ValidationSet{.identity = digest(validation_), .metric_names = {"accuracy", "loss"}};
}

Metrics ClassificationTask::validate() const {
  return validation_.texts.empty() ? Metrics() : evaluate(*model_, validation_, eval_batch_size_);
}

std::map<std::string, std::string> ClassificationTask::identity() const {
  const models::BertConfig& config = model_->config();
  return {{"the tokenized training data", digest(training_)},
          {"the list of labels", fmt::format("{:?}", fmt::join(config.labels, ", "))},
          {"the architecture",
           fmt::format("{} heads, activation {}, epsilon {} and padding id {}",
                       config.num_attention_heads, static_cast<int>(config.hidden_act),
                       config.layer_norm_eps, config.pad_token_id.value_or(-1))},
          {"dropout", fmt::format("{}, {} and {}", config.hidden_dropout_prob,
                                  config.attention_probs_dropout_prob,
                                  config.classifier_dropout.value_or(config.hidden_dropout_prob))}};
}

void ClassificationTask::save(const std::filesystem::path& folder) const {
  const io::FolderUpdate update(folder);
  models::save_model(model_->state_dict(), model_->config(), update);
  tokenizer_.save(update);
  update.commit();
}

}  // namespace tapegrad::train
