#pragma once

// The heads that give an output for each token.

#include "tapegrad/models/bert_with_head.h"

namespace tapegrad::models {

class BertForTokenClassification : public BertFor<BertForTokenClassification> {
 public:
  static constexpr std::string_view kKind = "ForTokenClassification";
  static const char* output_layer(const Family& /*family*/) { return "classifier"; }

  /// Has an output for each of `config.labels`.
  explicit BertForTokenClassification(const BertConfig& config, nn::Init init = nn::Init::kRandom);

  /// The logits: [tokens, labels].
  Variable operator()(const TokenBatch& batch) const;

 private:
  nn::Dropout dropout_;
  nn::Linear output_;
};

class BertForQuestionAnswering : public BertFor<BertForQuestionAnswering> {
 public:
  static constexpr std::string_view kKind = "ForQuestionAnswering";
  static const char* output_layer(const Family& /*family*/) { return "qa_outputs"; }
  static std::vector<std::string> saved_labels(const BertConfig&, const BertWeights&) { return {}; }

  explicit BertForQuestionAnswering(const BertConfig& config, nn::Init init = nn::Init::kRandom);

  /// The logits of each token being the answer's first, and its last: [tokens, 2].
  Variable operator()(const TokenBatch& batch) const;

  /// For each sequence, the mean cross-entropy of its answer's two ends among its own tokens.
  /// `ends` is [sequences, 2], and counts from the start of each sequence.
  static Variable losses(const Variable& logits, const Sequences& sequences, const Tensor& ends);

 private:
  nn::Dropout dropout_;
  nn::Linear output_;
};

/// Its decoder is the word table.
class BertForMaskedLM : public BertFor<BertForMaskedLM> {
 public:
  static constexpr std::string_view kKind = "ForMaskedLM";
  static const char* output_layer(const Family& family) { return family.masked_lm_head.dense; }
  static std::vector<std::string> saved_labels(const BertConfig&, const BertWeights&) { return {}; }
  /// Whatever the architecture is called, since a model "for pretraining" has this head too.
  static bool has_saved_head(const BertConfig& config, const BertWeights& weights);

  explicit BertForMaskedLM(const BertConfig& config, nn::Init init = nn::Init::kRandom);

  /// The logits of only the `wanted` tokens of the batch: [wanted, vocabulary].
  Variable operator()(const TokenBatch& batch, const Tensor& wanted) const;

 private:
  nn::Linear dense_;
  nn::LayerNorm norm_;
  Variable bias_;
};

}  // namespace tapegrad::models
