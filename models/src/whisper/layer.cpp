#include "whisper/layer.h"

#include "tapegrad/ops/arithmetic.h"

namespace tapegrad::models {
namespace {

using Side = WhisperLayer::Side;

int64_t heads_on(Side side, const WhisperConfig& config) {
  return side == Side::kEncoder ? config.encoder_attention_heads : config.decoder_attention_heads;
}

int64_t inner_width_on(Side side, const WhisperConfig& config) {
  return side == Side::kEncoder ? config.encoder_ffn_dim : config.decoder_ffn_dim;
}

nn::MultiheadAttentionOptions whisper_attention(const WhisperConfig& config, bool causal) {
  return {.dropout = config.attention_dropout,
          .causal = causal,
          .key_bias = false,
          .init = nn::Init::kNone};
}

}  // namespace

WhisperLayer::WhisperLayer(const WhisperConfig& config, Side side)
    : self_norm_(config.d_model),
      self_attention_(config.d_model, heads_on(side, config),
                      whisper_attention(config, /*causal=*/side == Side::kDecoder)),
      feed_forward_norm_(config.d_model),
      expand_(config.d_model, inner_width_on(side, config),
              {.activation = config.activation_function, .init = nn::Init::kNone}),
      activation_dropout_(config.activation_dropout),
      contract_(inner_width_on(side, config), config.d_model, {.init = nn::Init::kNone}),
      dropout_(config.dropout) {
  register_module("self_attn", self_attention_);
  register_module("self_attn_layer_norm", self_norm_);
  if (side == Side::kDecoder) {
    register_module("encoder_attn",
                    cross_attention_.emplace(config.d_model, heads_on(side, config),
                                             whisper_attention(config, /*causal=*/false)));
    register_module("encoder_attn_layer_norm", cross_norm_.emplace(config.d_model));
  }
  register_module("fc1", expand_);
  register_module("activation_dropout", activation_dropout_);
  register_module("fc2", contract_);
  register_module("final_layer_norm", feed_forward_norm_);
  register_module("dropout", dropout_);
}

Variable WhisperLayer::operator()(Variable x, const Sequences& sequences,
                                  const Audio* audio) const {
  const Call call(*this);
  const nn::Packed normalized{self_norm_(x), sequences};
  x = dropout_(self_attention_(normalized, normalized)) + x;
  if (audio != nullptr) {
    x = dropout_((*cross_attention_)({(*cross_norm_)(x), audio->listeners}, audio->states)) + x;
  }
  return feed_forward(x) + x;
}

Variable WhisperLayer::operator()(Variable x, const Variable& encoder_states, nn::KvCache& tokens,
                                  nn::KvCache& audio) const {
  const Call call(*this);
  const Variable normalized = self_norm_(x);
  self_attention_.remember(normalized, tokens);
  x = dropout_(self_attention_(normalized, tokens)) + x;
  if (audio.length() == 0) cross_attention_->remember(encoder_states, audio);
  x = dropout_((*cross_attention_)((*cross_norm_)(x), audio)) + x;
  return feed_forward(x) + x;
}

Variable WhisperLayer::feed_forward(const Variable& x) const {
  return dropout_(contract_(activation_dropout_(expand_(feed_forward_norm_(x)))));
}

}  // namespace tapegrad::models
