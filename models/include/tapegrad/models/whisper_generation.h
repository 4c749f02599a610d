#pragma once

#include "tapegrad/models/whisper.h"

namespace tapegrad::models {

/// What is left out comes from the model's generation config.
struct GenerationOptions {
  /// A code or an English name. If the config has none either, it is detected.
  std::optional<std::string> language;
  /// "transcribe", or "translate" into English.
  std::optional<std::string> task;
  std::optional<int64_t> num_beams;
  /// For each window.
  std::optional<int64_t> max_new_tokens;
  /// Whether to divide the text into timed segments. A recording longer than one window always is.
  std::optional<bool> timestamps;
  std::optional<DType> cache_dtype;
  /// From 0 to 1, where 1 never treats a window as silent.
  std::optional<double> no_speech_threshold;
  /// Called before each window, with the seconds of the recording that are done.
  std::function<void(double done, double total)> on_window;

  /// Throws if the model has no such language or task.
  GenerationConfig applied_to(GenerationConfig config) const;
};

struct Generated {
  struct Segment {
    /// In seconds.
    double start = 0;
    double end = 0;
    /// With any timestamps, but without the prompt and the end token.
    std::vector<int32_t> tokens;
  };

  std::string language;
  std::vector<Segment> segments;
  /// Whether a text without timestamps ran out of tokens before its end.
  bool is_cut_off = false;
};

/// Decodes one recording, from features of [bins, frames] that fill at least one window. Only the
/// first `spoken_frames` are of the recording, if that is given.
///
/// A long one is taken a window at a time, as Transformers does: each starts where the last whole
/// segment of the one before ended, so that no word is cut in two. A window without speech gives no
/// tokens, and does not decide the language.
Generated generate(const WhisperForConditionalGeneration& model, const Tensor& features,
                   const GenerationOptions& options = {},
                   std::optional<int64_t> spoken_frames = {});

}  // namespace tapegrad::models
