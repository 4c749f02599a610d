#include "tapegrad/core/require.h"
#include "tapegrad/ops/ops.h"
#include "whisper/layer.h"

namespace tapegrad::models {

WhisperEncoder::WhisperEncoder(const WhisperConfig& config)
    : config_(config),
      first_convolution_(config.num_mel_bins, config.d_model, 3, {.padding = 1}, nn::Init::kNone),
      second_convolution_(config.d_model, config.d_model, 3, {.stride = 2, .padding = 1},
                          nn::Init::kNone),
      positions_(config.max_source_positions, config.d_model, {.init = nn::Init::kNone}),
      dropout_(config.dropout),
      norm_(config.d_model) {
  register_module("conv1", first_convolution_);
  register_module("conv2", second_convolution_);
  register_module("embed_positions", positions_);
  positions_.set_requires_grad(false);  // They are sinusoids.
  register_module("dropout", dropout_);
  for (int64_t i = 0; i < config.encoder_layers; ++i) {
    layers_.push_back(std::make_shared<WhisperLayer>(config, WhisperLayer::Side::kEncoder));
    register_module(fmt::format("layers.{}", i), *layers_.back());
  }
  register_module("layer_norm", norm_);
}

Variable WhisperEncoder::operator()(const Variable& features) const {
  const Call call(*this);
  const Shape window{config_.num_mel_bins, config_.window()};
  require(features.rank() == 3 && features.shape().without(0) == window,
          "the encoder takes features of [recordings, {}, {}], not {}", window[0], window[1],
          features.shape());
  if (training()) config_.require_trainable();

  const Variable& positions = positions_.weight();
  const Shape shape = positions.shape().insert(0, features.size(0));
  Variable x = tapegrad::to(cast(features, positions.dtype()), positions.device());
  x = gelu(second_convolution_(gelu(first_convolution_(x))));
  x = dropout_(reshape(transpose(x, 1, 2) + positions, {shape[0] * shape[1], shape[2]}));
  const Sequences recordings = Sequences::uniform(shape[0], shape[1]);
  for (const auto& layer : layers_) x = (*layer)(std::move(x), recordings);
  return reshape(norm_(std::move(x)), shape);
}

}  // namespace tapegrad::models
