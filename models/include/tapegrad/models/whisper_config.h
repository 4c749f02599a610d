#pragma once

#include <filesystem>
#include <string>

#include "tapegrad/ops/matmul.h"

namespace tapegrad::models {

/// Transformers' config.json for Whisper, with its names and defaults.
struct WhisperConfig {
  int64_t vocab_size = 51865;
  int64_t num_mel_bins = 80;
  int64_t d_model = 384;
  int64_t encoder_layers = 4;
  int64_t encoder_attention_heads = 6;
  int64_t encoder_ffn_dim = 1536;
  int64_t decoder_layers = 4;
  int64_t decoder_attention_heads = 6;
  int64_t decoder_ffn_dim = 1536;
  /// The number of encoder states. Each covers two frames.
  int64_t max_source_positions = 1500;
  int64_t max_target_positions = 448;
  int64_t pad_token_id = 50256;
  int64_t decoder_start_token_id = 50257;
  Activation activation_function = Activation::kGelu;
  double dropout = 0;
  double attention_dropout = 0;
  double activation_dropout = 0;
  double init_std = 0.02;

  /// The file's other keys, as a JSON object. They are written back as they were.
  std::string other_keys = "{}";

  /// Reads `folder`/config.json. Another model type, or a setting that would change the
  /// computation in a way that is not implemented, is refused.
  static WhisperConfig load(const std::filesystem::path& folder);
  /// The same for the text of such a file. Errors name `source`.
  static WhisperConfig parse(const std::string& json, const std::filesystem::path& source);
  std::string to_json() const;

  /// Throws if training would need LayerDrop or SpecAugment. Inference never does.
  void require_trainable() const;

  /// The number of frames in the encoder's input.
  int64_t window() const { return 2 * max_source_positions; }
};

}  // namespace tapegrad::models
