#pragma once

#include "tapegrad/models/bert_with_head.h"

namespace tapegrad::models {

/// A head on the first token of a text or a pair. `config.problem_type` says whether its outputs
/// are for one label, for any number of them, or a score; by default, a score if there is only one.
class BertForSequenceClassification : public BertFor<BertForSequenceClassification> {
 public:
  static constexpr std::string_view kKind = "ForSequenceClassification";
  static constexpr const char* kSingleLabel = "single_label_classification";
  static constexpr const char* kMultiLabel = "multi_label_classification";
  static constexpr const char* kRegression = "regression";

  static const char* output_layer(const Family& family) { return family.sequence_head.output; }
  static std::string problem_type_of(const BertConfig& config);

  /// Has an output for each of `config.labels`.
  explicit BertForSequenceClassification(const BertConfig& config,
                                         nn::Init init = nn::Init::kRandom);

  /// The logits: [sequences, labels].
  Variable operator()(const TokenBatch& batch) const;

 private:
  std::optional<nn::Linear> dense_;
  nn::Dropout dropout_;
  nn::Linear output_;
};

}  // namespace tapegrad::models
