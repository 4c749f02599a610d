#pragma once

#include "tapegrad/models/whisper.h"

namespace tapegrad::models {

/// A layer of the encoder or the decoder. Each part reads a normalised copy of the residual stream,
/// and adds to the stream itself.
class WhisperLayer : public nn::Module {
 public:
  enum class Side { kEncoder, kDecoder };

  WhisperLayer(const WhisperConfig& config, Side side);

  /// `audio` is for the decoder: the encoder's states, and how the rows of `x` divide among them.
  struct Audio {
    nn::Packed states;
    Sequences listeners;
  };
  Variable operator()(Variable x, const Sequences& sequences, const Audio* audio = nullptr) const;

  /// The decoder's, on [batch, length, width]. It appends `x` to the cache of `tokens`, and
  /// `encoder_states` to that of `audio` if it is empty.
  Variable operator()(Variable x, const Variable& encoder_states, nn::KvCache& tokens,
                      nn::KvCache& audio) const;

 private:
  Variable feed_forward(const Variable& x) const;

  nn::LayerNorm self_norm_;
  nn::MultiheadAttention self_attention_;
  std::optional<nn::LayerNorm> cross_norm_;
  std::optional<nn::MultiheadAttention> cross_attention_;
  nn::LayerNorm feed_forward_norm_;
  nn::Linear expand_;
  nn::Dropout activation_dropout_;
  nn::Linear contract_;
  nn::Dropout dropout_;
};

}  // namespace tapegrad::models
