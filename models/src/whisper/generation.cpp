#include <limits>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/models/whisper_generation.h"
#include "tapegrad/ops/concat.h"
#include "whisper/timestamps.h"

namespace tapegrad::models {
namespace {

/// Turns the windows of one recording into tokens.
class WindowDecoder {
 public:
  WindowDecoder(const WhisperForConditionalGeneration& model, GenerationConfig& config,
                std::optional<DType> cache_dtype)
      : model_(model), config_(config), state_(cache_dtype) {}

  std::vector<int32_t> operator()(const Variable& features) {
    state_.reset();
    const Variable audio = model_.encoder()(features);
    if (!config_.language) config_.language = detect_language(audio);

    const std::vector<int64_t> all = prompt();
    const std::vector<int64_t> unread(all.begin() + state_.length(), all.end());
    SearchOptions search = config_.search;
    search.max_new_tokens =
        std::min(search.max_new_tokens, model_.config().max_target_positions - std::ssize(all));
    const auto next = [&](const std::vector<int64_t>& tokens, const std::vector<int64_t>& sources) {
      if (tokens.empty()) return last_logits({Tensor::from(unread).unsqueeze(0), audio});
      return last_logits(
          {.ids = Tensor::from(tokens).unsqueeze(1), .beam_indices = Tensor::from(sources)});
    };
    return beam_search({next, std::bind_front(&WindowDecoder::forbid, this)}, search);
  }

 private:
  Tensor last_logits(const DecoderStep& step) {
    return model_.decoder()(step, state_).value().select(1, step.ids.size(1) - 1);
  }

  /// It is what the model expects after the start token, which stays in the state.
  std::string detect_language(const Variable& audio) {
    const std::vector<float> logits =
        last_logits({Tensor::from<int64_t>({config_.start_token}, {1, 1}), audio})
            .to_vector<float>();
    const auto logit_of = [&](const auto& language) { return logits[language.second]; };
    return std::ranges::max_element(config_.languages, {}, logit_of)->first;
  }

  std::vector<int64_t> prompt() const {
    std::vector<int64_t> tokens{config_.start_token};
    if (!config_.languages.empty()) {
      tokens.push_back(config_.languages.at(config_.language.value_or("")));
      tokens.push_back(config_.tasks.at(config_.task));
    }
    if (!config_.timestamps) tokens.push_back(config_.no_timestamps_token);
    return tokens;
  }

  void forbid(std::span<const int32_t> tokens, std::span<float> scores) const {
    const auto suppress = [&](const std::vector<int32_t>& ids) {
      for (const int32_t id : ids) scores[id] = -std::numeric_limits<float>::infinity();
    };
    suppress(config_.suppressed);
    if (tokens.empty()) suppress(config_.suppressed_at_start);
    if (config_.timestamps) keep_timed_form(config_, tokens, scores);
  }

  const WhisperForConditionalGeneration& model_;
  GenerationConfig& config_;
  DecoderState state_;
};

}  // namespace

GenerationConfig GenerationOptions::applied_to(GenerationConfig config) const {
  if (language) config.language = config.language_code(*language);
  if (config.languages.empty()) config.language = "en";
  config.task = task.value_or(config.task);
  require(
      config.tasks.contains(config.task) || (config.tasks.empty() && config.task == "transcribe"),
      "the model has no task {:?}; use transcribe{}", config.task,
      config.tasks.empty() ? "" : " or translate");
  config.timestamps = timestamps.value_or(config.timestamps);
  config.search.beams = num_beams.value_or(config.search.beams);
  config.search.max_new_tokens = max_new_tokens.value_or(config.search.max_new_tokens);
  config.search.validate();
  return config;
}

Generated generate(const WhisperForConditionalGeneration& model, const Tensor& features,
                   const GenerationOptions& options, std::optional<int64_t> spoken_frames) {
  const int64_t window = model.config().window();
  require(features.rank() == 2 && features.size(0) == model.config().num_mel_bins &&
              features.size(1) >= window,
          "a recording's features must be {} bins by at least {} frames, not {}",
          model.config().num_mel_bins, window, features.shape());
  const int64_t frames = features.size(1);
  const int64_t spoken = std::min(spoken_frames.value_or(frames), frames);
  GenerationConfig config = options.applied_to(model.generation_config());
  config.timestamps = config.timestamps || spoken > window;

  const Recording paused(nullptr);
  WindowDecoder decode(model, config, options.cache_dtype);
  Generated result;
  for (int64_t first = 0; first < spoken;) {
    if (options.on_window) options.on_window(seconds_of(first), seconds_of(spoken));
    const int64_t length = std::min(window, frames - first);
    const std::vector<int32_t> tokens =
        decode(pad(features.slice(1, first, first + length).unsqueeze(0), {0, window - length}));
    if (!config.timestamps) {
      result.segments.push_back({0, seconds_of(spoken), tokens});
      break;
    }
    first +=
        take_segments(config, tokens, first, std::min(length, spoken - first), result.segments);
  }
  result.language = config.language.value_or("");
  return result;
}

}  // namespace tapegrad::models
