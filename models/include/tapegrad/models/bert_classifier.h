#pragma once

#include "tapegrad/models/bert.h"

namespace tapegrad::models {

/// BERT with a linear classifier on the pooled first token, for one text or a pair.
class BertForSequenceClassification : public nn::Module {
 public:
  /// Has a class for each of `config.labels`.
  explicit BertForSequenceClassification(const BertConfig& config,
                                         nn::Init init = nn::Init::kRandom);

  /// A trained classifier from a folder or a hub name, in evaluation mode.
  static std::unique_ptr<BertForSequenceClassification> from_pretrained(
      const std::string& name_or_path, const Notify& notify = {}, Purpose purpose = Purpose::kAny);

  /// The labels of the single-label classifier that a folder holds, or none if it holds none.
  static std::vector<std::string> saved_labels(const BertConfig& config,
                                               const BertWeights& weights);

  enum class Head { kSaved, kNew };
  /// The saved encoder with the saved head, or with a random one for `config.labels`. In evaluation
  /// mode.
  static std::unique_ptr<BertForSequenceClassification> from_weights(const BertConfig& config,
                                                                     BertWeights weights, Head head,
                                                                     const Notify& notify = {});

  /// Writes config.json and model.safetensors, which Transformers loads as its class of this name.
  void save_pretrained(const std::filesystem::path& folder) const;

  const BertConfig& config() const { return bert_.config(); }
  BertModel& bert() { return bert_; }

  /// The logits: [sequences, labels].
  Variable operator()(const TokenBatch& batch) const;

 private:
  BertModel bert_;
  nn::Dropout dropout_;
  nn::Linear classifier_;
};

}  // namespace tapegrad::models
