#pragma once

#include "tapegrad/models/bert_classifier.h"
#include "tapegrad/train/task.h"
#include "tapegrad/train/text_encoder.h"

namespace tapegrad::train {

using Classifier = models::BertForSequenceClassification;

/// Texts and labels as a classifier reads them.
struct LabelledTexts {
  LabelledTexts() = default;
  /// Tells `notify` how many rows there are, and how many were cut.
  LabelledTexts(const Examples& examples, const TextEncoder& encoder,
                const models::BertConfig& config, const models::Notify& notify);

  std::vector<io::Encoding> texts;
  std::vector<int64_t> label_ids;
};

/// The mean "loss" and the "accuracy".
Metrics evaluate(const Classifier& model, const LabelledTexts& data,
                 std::optional<int64_t> most_rows = {});

/// One label for each text or pair.
class ClassificationTask final : public Task {
 public:
  ClassificationTask(std::unique_ptr<Classifier> model, io::Tokenizer tokenizer,
                     LabelledTexts training, LabelledTexts validation,
                     std::optional<int64_t> eval_batch_size);

  nn::Module& model() override { return *model_; }
  int64_t size() const override { return std::ssize(training_.texts); }
  int64_t count_tokens(Rows rows) const override;
  int64_t count_targets(Rows rows) const override { return std::ssize(rows); }
  Variable summed_loss(Rows rows) const override;
  std::optional<ValidationSet> validation_set() const override;
  Metrics validate() const override;
  std::map<std::string, std::string> identity() const override;
  void save(const std::filesystem::path& folder) const override;

 private:
  std::unique_ptr<Classifier> model_;
  io::Tokenizer tokenizer_;
  LabelledTexts training_;
  LabelledTexts validation_;
  std::optional<int64_t> eval_batch_size_;
};

}  // namespace tapegrad::train
