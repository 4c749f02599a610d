#pragma once

#include "tapegrad/models/encoder.h"

namespace tapegrad::models {

/// ModernBERT (Warner et al., 2024): pre-norm layers with rotary positions and GeGLU, most of which
/// attend within a window.
struct ModernBertConfig final : EncoderConfig {
  int64_t vocab_size = 50368;
  int64_t hidden_size = 768;
  int64_t num_hidden_layers = 22;
  int64_t num_attention_heads = 12;
  int64_t intermediate_size = 1152;
  int64_t max_position_embeddings = 8192;
  /// The width of the window, of which half is on each side.
  int64_t local_attention = 128;
  /// For each layer, whether it sees the whole text.
  std::vector<bool> is_global;
  double global_rope_theta = 160000;
  double local_rope_theta = 10000;
  Activation hidden_activation = Activation::kGelu;
  Activation classifier_activation = Activation::kGelu;
  Pooling classifier_pooling = Pooling::kFirst;
  bool norm_bias = false;
  bool attention_bias = false;
  bool mlp_bias = false;
  bool classifier_bias = false;
  bool decoder_bias = true;
  double embedding_dropout = 0;
  double attention_dropout = 0;
  double mlp_dropout = 0;
  double classifier_dropout = 0;
  double norm_eps = 1e-5;
  double initializer_range = 0.02;
  double initializer_cutoff_factor = 2;
  std::optional<int64_t> pad_token_id;

  int64_t head_size() const { return hidden_size / num_attention_heads; }

  EncoderSpec spec() const override;
  std::string to_json() const override;
  Settings identity() const override;
  std::shared_ptr<const EncoderConfig> with_dropout(double probability) const override;
  std::unique_ptr<Encoder> make_encoder(bool with_pooler) const override;
  std::vector<HeadLayer> head(HeadKind kind, int64_t labels) const override;
  Tensor initial_weight(const std::string& name, const Shape& shape) const override;
  std::string parameter_name(std::string stored) const override;
};

}  // namespace tapegrad::models
