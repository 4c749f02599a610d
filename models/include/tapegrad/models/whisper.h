#pragma once

// Whisper (Radford et al., 2022). Its parameters have Transformers' names.

#include <memory>
#include <optional>

#include "tapegrad/io/hub.h"
#include "tapegrad/models/generation_config.h"
#include "tapegrad/models/weights.h"
#include "tapegrad/models/whisper_config.h"
#include "tapegrad/models/whisper_state.h"
#include "tapegrad/nn/attention.h"
#include "tapegrad/nn/convolution.h"
#include "tapegrad/nn/dropout.h"
#include "tapegrad/nn/embedding.h"
#include "tapegrad/nn/layer_norm.h"

namespace tapegrad::models {

class WhisperLayer;

class WhisperEncoder : public nn::Module {
 public:
  /// From features of [recordings, bins, window] to states of [recordings, positions, width].
  Variable operator()(const Variable& features) const;

 private:
  friend class WhisperForConditionalGeneration;
  explicit WhisperEncoder(const WhisperConfig& config);

  const WhisperConfig& config_;
  nn::Conv1d first_convolution_;
  nn::Conv1d second_convolution_;
  nn::Embedding positions_;
  nn::Dropout dropout_;
  std::vector<std::shared_ptr<WhisperLayer>> layers_;
  nn::LayerNorm norm_;
};

class WhisperDecoder : public nn::Module {
 public:
  /// The logits that follow each of `ids`: [batch, length, vocabulary]. The arguments are those of
  /// a DecoderStep. It uses no cache, and is differentiable.
  Variable operator()(const Tensor& ids, const Variable& encoder_states) const;

  /// The same for tokens that continue `state`, at the cost of those tokens alone. On the CPU the
  /// logits have the same bits as above, unless the cache is rounded.
  Variable operator()(const DecoderStep& step, DecoderState& state) const;

 private:
  friend class WhisperForConditionalGeneration;
  explicit WhisperDecoder(const WhisperConfig& config);

  void require_fitting(const Tensor& ids, const Variable& encoder_states) const;
  Variable beside_weights(const Variable& x) const;
  Variable embed(Variable tokens, int64_t first_position) const;
  Variable logits_of(Variable x) const;

  const WhisperConfig& config_;
  nn::Embedding tokens_;
  nn::Embedding positions_;
  nn::Dropout dropout_;
  std::vector<std::shared_ptr<WhisperLayer>> layers_;
  nn::LayerNorm norm_;
};

class WhisperForConditionalGeneration : public nn::Module {
 public:
  /// The label of a position that has no loss.
  static constexpr int64_t kIgnored = -100;

  explicit WhisperForConditionalGeneration(WhisperConfig config, nn::Init init = nn::Init::kRandom);

  /// From a folder or a hub name, in evaluation mode.
  static std::unique_ptr<WhisperForConditionalGeneration> from_pretrained(
      const std::string& name_or_path, const Notify& notify = {}, Purpose purpose = Purpose::kAny);
  /// The weights and the generation config in `folder`, under a config that may have been changed.
  static std::unique_ptr<WhisperForConditionalGeneration> from_folder(
      const std::filesystem::path& folder, WhisperConfig config, const Notify& notify = {},
      Purpose purpose = Purpose::kAny);

  /// Writes the weights and the configs, which Transformers loads. The tokenizer saves itself.
  void save_pretrained(const std::filesystem::path& folder) const;

  const WhisperConfig& config() const { return config_; }
  /// Throws if there is none, or if it asks for what is not implemented.
  GenerationConfig generation_config() const;

  WhisperEncoder& encoder() { return encoder_; }
  const WhisperEncoder& encoder() const { return encoder_; }
  const WhisperDecoder& decoder() const { return decoder_; }

  /// What the decoder reads while it learns `labels`, of [batch, length]: the start token, and all
  /// of them but the last.
  Tensor teacher_inputs(const Tensor& labels) const;
  /// The mean cross-entropy of the decoder's logits, over the labels that are not kIgnored.
  static Variable loss(const Variable& logits, const Tensor& labels);

 private:
  WhisperConfig config_;
  WhisperEncoder encoder_;
  WhisperDecoder decoder_;
  std::filesystem::path generation_file_ = "generation_config.json";
  std::optional<std::string> generation_json_;
  /// They include the processor's configs.
  io::CompanionFiles companions_;
};

/// io::resolve_model, but another kind of model is refused before its weights are downloaded.
std::filesystem::path resolve_whisper(const std::string& name_or_path, io::HubOptions options = {});

}  // namespace tapegrad::models
