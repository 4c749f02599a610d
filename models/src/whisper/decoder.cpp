#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "whisper/layer.h"

namespace tapegrad::models {

WhisperDecoder::WhisperDecoder(const WhisperConfig& config)
    : config_(config),
      tokens_(config.vocab_size, config.d_model,
              {.padding_index = config.pad_token_id, .init = nn::Init::kNone}),
      positions_(config.max_target_positions, config.d_model, {.init = nn::Init::kNone}),
      dropout_(config.dropout),
      norm_(config.d_model) {
  register_module("embed_tokens", tokens_);
  register_module("embed_positions", positions_);
  register_module("dropout", dropout_);
  for (int64_t i = 0; i < config.decoder_layers; ++i) {
    layers_.push_back(std::make_shared<WhisperLayer>(config, WhisperLayer::Side::kDecoder));
    register_module(fmt::format("layers.{}", i), *layers_.back());
  }
  register_module("layer_norm", norm_);
}

Variable WhisperDecoder::operator()(const Tensor& ids, const Variable& encoder_states) const {
  const Call call(*this);
  require(encoder_states.defined(), "without a state, the decoder needs the encoder states");
  require_fitting(ids, encoder_states);
  const int64_t recordings = encoder_states.size(0);
  const Variable states = reshape(beside_weights(encoder_states), {-1, config_.d_model});
  const WhisperLayer::Audio audio{
      .states = {states, Sequences::uniform(recordings, encoder_states.size(1))},
      .listeners = Sequences::uniform(recordings, ids.numel() / recordings)};
  const Sequences rows = Sequences::uniform(ids.size(0), ids.size(1));

  Variable x = reshape(embed(tokens_(ids), 0), {ids.numel(), config_.d_model});
  for (const auto& layer : layers_) x = (*layer)(std::move(x), rows, &audio);
  return reshape(logits_of(std::move(x)), ids.shape().append(config_.vocab_size));
}

Variable WhisperDecoder::operator()(const DecoderStep& step, DecoderState& state) const {
  const Call call(*this);
  require<Error>(Tape::current() == nullptr,
                 "no gradient can pass through the decoder's state; train without one");
  const std::lock_guard lock(state.mutex_);
  const Variable audio = state.has_begun() ? Variable() : step.encoder_states;
  require_fitting(step.ids, audio);
  Variable x = tokens_(step.ids);  // Which refuses bad ids before the state changes.
  const int64_t start = state.prepare(step, this,
                                      {.layers = config_.decoder_layers,
                                       .token_positions = config_.max_target_positions,
                                       .audio_positions = audio.defined() ? audio.size(1) : 0});

  x = embed(std::move(x), start);
  const Variable states = audio.defined() ? beside_weights(audio) : audio;
  for (size_t i = 0; i < layers_.size(); ++i) {
    x = (*layers_[i])(std::move(x), states, state.layers_[i].tokens, state.layers_[i].audio);
  }
  x = logits_of(std::move(x));
  state.finish(start + step.ids.size(1));
  return x;
}

void WhisperDecoder::require_fitting(const Tensor& ids, const Variable& encoder_states) const {
  if (training()) config_.require_trainable();
  require(ids.rank() == 2 && ids.numel() > 0 && ids.size(1) <= config_.max_target_positions,
          "the decoder takes ids of [batch, length], with a length from 1 to {}, not {}",
          config_.max_target_positions, ids.shape());
  if (!encoder_states.defined()) return;
  require(encoder_states.rank() == 3 && encoder_states.numel() > 0 &&
              encoder_states.size(2) == config_.d_model,
          "the encoder states must be [recordings, positions, {}], not {}", config_.d_model,
          encoder_states.shape());
  require(ids.size(0) % encoder_states.size(0) == 0,
          "{} rows of ids cannot be shared among {} recordings", ids.size(0),
          encoder_states.size(0));
}

Variable WhisperDecoder::beside_weights(const Variable& x) const {
  const Variable& weight = tokens_.weight();
  return tapegrad::to(cast(x, weight.dtype()), weight.device());
}

Variable WhisperDecoder::embed(Variable tokens, int64_t first_position) const {
  const int64_t end = first_position + tokens.size(1);
  return dropout_(std::move(tokens) + slice(positions_.weight(), 0, first_position, end));
}

Variable WhisperDecoder::logits_of(Variable x) const {
  return linear(norm_(std::move(x)), tokens_.weight());
}

}  // namespace tapegrad::models
