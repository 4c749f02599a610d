#include <limits>

#include "tapegrad/autograd/tape.h"
#include "tapegrad/core/require.h"
#include "tapegrad/models/whisper_generation.h"
#include "tapegrad/ops/ops.h"
#include "whisper/steady_sound.h"
#include "whisper/timestamps.h"

namespace tapegrad::models {
namespace {

/// Turns the windows of one recording into tokens.
class WindowDecoder {
 public:
  WindowDecoder(const WhisperForConditionalGeneration& model, const GenerationConfig& config,
                std::optional<DType> cache_dtype)
      : model_(model),
        config_(config),
        language_(config.language.value_or("")),
        knows_language_(config.language.has_value()),
        state_(cache_dtype) {}

  /// Empty until a window has had speech, unless it was given.
  const std::string& language() const { return language_; }

  /// That the last window had room for.
  int64_t max_tokens() const { return max_tokens_; }

  /// Nothing for a window without speech. Its features are padded after `spoken` frames.
  std::optional<std::vector<int32_t>> operator()(const Variable& features, int64_t spoken) {
    state_.reset();
    const Variable audio = model_.encoder()(features);
    const std::vector<float> after_start =
        softmax(last_logits({Tensor::from<int64_t>({config_.start_token}, {1, 1}), audio}))
            .value()
            .to_vector<float>();
    const bool may_be_silent = after_start[config_.no_speech_token()] > config_.no_speech_threshold;
    // The smaller models are sure enough of "you" in silence to pass the test of log-probability.
    if (may_be_silent && is_steady_sound(features.value().select(0, 0).slice(1, 0, spoken)))
      return std::nullopt;

    const std::string language = knows_language_ ? language_ : likeliest_language(after_start);
    const std::vector<int64_t> prompt = prompt_for(language);
    std::vector<int32_t> tokens = search(prompt, audio);
    if (may_be_silent && mean_log_probability(prompt, tokens, audio) < config_.logprob_threshold)
      return std::nullopt;
    language_ = language;
    knows_language_ |= !may_be_silent;
    return tokens;
  }

 private:
  /// The state has read the start token, and the prompt may have no other.
  std::vector<int32_t> search(const std::vector<int64_t>& prompt, const Variable& audio) {
    if (prompt.size() == 1) state_.reset();
    const std::vector<int64_t> unread(prompt.begin() + state_.length(), prompt.end());
    SearchOptions options = config_.search;
    max_tokens_ = options.max_new_tokens =
        std::min(options.max_new_tokens, model_.config().max_target_positions - std::ssize(prompt));
    const auto next = [&](const std::vector<int64_t>& tokens, const std::vector<int64_t>& sources) {
      if (tokens.empty()) return last_logits({Tensor::from(unread).unsqueeze(0), audio});
      return last_logits(
          {.ids = Tensor::from(tokens).unsqueeze(1), .beam_indices = Tensor::from(sources)});
    };
    return beam_search({next, std::bind_front(&WindowDecoder::forbid, this)}, options);
  }

  /// Of the tokens and their end, each among those that were allowed there.
  double mean_log_probability(std::vector<int64_t> ids, std::vector<int32_t> tokens,
                              const Variable& audio) const {
    const int64_t first = std::ssize(ids) - 1;
    if (first + std::ssize(tokens) + 1 < model_.config().max_target_positions)
      tokens.push_back(config_.search.end_token);
    ids.insert(ids.end(), tokens.begin(), tokens.end());
    const Tensor logits =
        model_.decoder()(Tensor::from(ids).unsqueeze(0), audio).value().select(0, 0);
    double total = 0;
    for (int64_t i = 0; i < std::ssize(tokens); ++i) {
      auto scores = log_softmax(logits.select(0, first + i)).value().to_vector<float>();
      forbid(std::span(tokens).first(i), scores);
      total += log_softmax(Tensor::from(scores)).value().data<float>()[tokens[i]];
    }
    return total / static_cast<double>(tokens.size());
  }

  Tensor last_logits(const DecoderStep& step) {
    return model_.decoder()(step, state_).value().select(1, step.ids.size(1) - 1);
  }

  std::string likeliest_language(const std::vector<float>& after_start) const {
    const auto probability_of = [&](const auto& language) { return after_start[language.second]; };
    return std::ranges::max_element(config_.languages, {}, probability_of)->first;
  }

  std::vector<int64_t> prompt_for(const std::string& language) const {
    std::vector<int64_t> tokens{config_.start_token};
    if (!config_.languages.empty()) {
      tokens.push_back(config_.languages.at(language));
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
  const GenerationConfig& config_;
  std::string language_;
  bool knows_language_;
  int64_t max_tokens_ = 0;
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
  config.no_speech_threshold = no_speech_threshold.value_or(config.no_speech_threshold);
  require(config.no_speech_threshold >= 0 && config.no_speech_threshold <= 1,
          "no_speech_threshold is {}, but must be from 0 to 1", config.no_speech_threshold);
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
    const int64_t heard = std::min(length, spoken - first);
    const auto tokens = decode(
        pad(features.slice(1, first, first + length).unsqueeze(0), {0, window - length}), heard);
    if (tokens && config.timestamps) {
      first += take_segments(config, *tokens, first, heard, result.segments);
    } else {
      result.is_cut_off = tokens && std::ssize(*tokens) == decode.max_tokens();
      if (tokens) result.segments.push_back({0, seconds_of(spoken), *tokens});
      first += heard;
    }
  }
  result.language = decode.language();
  return result;
}

}  // namespace tapegrad::models
