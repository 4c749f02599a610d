#pragma once

#include <map>
#include <optional>

#include "tapegrad/models/beam_search.h"
#include "tapegrad/models/whisper_config.h"

namespace tapegrad::models {

/// Whisper's generation_config.json.
struct GenerationConfig {
  int32_t start_token = 0;
  /// The tokens after this one are the times 0, 20 ms, 40 ms and so on.
  int32_t no_timestamps_token = 0;
  /// By code, such as "en". Both are empty for a model that knows only English.
  std::map<std::string, int32_t> languages;
  std::map<std::string, int32_t> tasks;
  std::vector<int32_t> suppressed;
  std::vector<int32_t> suppressed_at_start;
  /// In steps of 20 ms.
  std::optional<int64_t> latest_first_timestamp;

  // Defaults, which the caller may override.
  std::optional<std::string> language;
  std::string task = "transcribe";
  bool timestamps = false;
  SearchOptions search;
  /// A window is silent if the no-speech token's probability is above the first threshold, and its
  /// text's mean log-probability is below the second. The values are the reference
  /// implementation's.
  double no_speech_threshold = 0.6;
  double logprob_threshold = -1;

  int32_t no_speech_token() const { return no_timestamps_token - 1; }

  /// A setting that is not implemented, such as sampling, is refused. Errors name `source`.
  static GenerationConfig parse(const std::string& json, const std::filesystem::path& source,
                                const WhisperConfig& model);

  /// The code of a language that the model knows, given as "de", "German" or "<|de|>".
  std::string language_code(std::string_view name) const;
};

}  // namespace tapegrad::models
