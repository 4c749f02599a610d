#include "bert/layers.h"

#include "tapegrad/ops/arithmetic.h"

namespace tapegrad::models {
namespace {

nn::MultiheadAttentionOptions bert_attention(const BertConfig& config,
                                             std::optional<double> scale) {
  const auto& [query, key, value, output] = config.family->layer.projections;
  return {.dropout = config.attention_probs_dropout_prob,
          .scale = scale,
          .init = kUninitialized,
          .names = {query, key, value, output}};
}

nn::LayerNormOptions residual_norm(const BertConfig& config, bool drops) {
  return {.epsilon = config.layer_norm_eps, .dropout = drops ? config.hidden_dropout_prob : 0};
}

}  // namespace

BertEmbeddings::BertEmbeddings(const BertConfig& config)
    : padding_position_(config.family->counts_positions_from_padding ? config.pad_token_id
                                                                     : std::nullopt),
      words_(config.vocab_size, config.embedding_size,
             {.padding_index = config.pad_token_id, .init = kUninitialized}),
      norm_(config.embedding_size, {.epsilon = config.layer_norm_eps}),
      dropout_(config.hidden_dropout_prob) {
  register_module("word_embeddings", words_);
  if (config.has_position_embeddings) {
    positions_.emplace(
        config.max_position_embeddings, config.embedding_size,
        nn::EmbeddingOptions{.padding_index = padding_position_, .init = kUninitialized});
    register_module("position_embeddings", *positions_);
  }
  if (config.type_vocab_size > 0) {
    types_.emplace(config.type_vocab_size, config.embedding_size,
                   nn::EmbeddingOptions{.init = kUninitialized});
    register_module("token_type_embeddings", *types_);
  }
  register_module("LayerNorm", norm_);
  register_module("dropout", dropout_);
}

Variable BertEmbeddings::operator()(const TokenBatch& batch) const {
  const Call call(*this);
  require(positions_ || !batch.position_ids.defined(),
          "this model has no position embeddings, so it cannot take position_ids");
  const auto tokens = [&] {
    return types_ ? batch.word_vectors(words_) + (*types_)(batch.type_ids)
                  : batch.word_vectors(words_);
  };
  return dropout_(norm_(tokens(), positions_ ? (*positions_)(positions_of(batch)) : Variable()));
}

Tensor BertEmbeddings::positions_of(const TokenBatch& batch) const {
  if (batch.position_ids.defined()) return batch.position_ids;
  if (!padding_position_) return batch.positions;
  const int64_t padding = *padding_position_;
  if (batch.embeddings.defined()) return (batch.positions + (padding + 1)).value();
  std::vector<int64_t> positions = batch.ids.to_vector<int64_t>();
  for (int64_t i = 0; i < batch.sequences.count(); ++i) {
    int64_t last = padding;
    for (int64_t& id :
         std::span(positions).subspan(batch.sequences.start(i), batch.sequences.length(i))) {
      id = id == padding ? padding : ++last;
    }
  }
  return Tensor::from(positions);
}

BertLayer::BertLayer(const BertConfig& config, std::optional<double> attention_scale)
    : attention_(config.hidden_size, config.num_attention_heads,
                 bert_attention(config, attention_scale)),
      attention_norm_(config.hidden_size,
                      residual_norm(config, config.family->drops_attention_output)),
      expand_(config.hidden_size, config.intermediate_size,
              {.activation = config.hidden_act, .init = kUninitialized}),
      contract_(config.intermediate_size, config.hidden_size, {.init = kUninitialized}),
      output_norm_(config.hidden_size, residual_norm(config, /*drops=*/true)) {
  const Family::LayerNames& names = config.family->layer;
  register_module("attention", attention_);
  register_module(names.attention_norm, attention_norm_);
  register_module(names.expand, expand_);
  register_module(names.contract, contract_);
  register_module(names.output_norm, output_norm_);
}

Variable BertLayer::operator()(const nn::Packed& x, Wanted wanted,
                               const nn::MultiheadAttention::Bias& bias) const {
  const nn::Packed targets = select_tokens(x, wanted);
  const Variable attended =
      attention_norm_(attention_(targets, x, bias), /*residual=*/targets.rows);
  return output_norm_(contract_(expand_(attended)), /*residual=*/attended);
}

}  // namespace tapegrad::models
