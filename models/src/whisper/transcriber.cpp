#include "tapegrad/models/transcriber.h"

#include "tapegrad/core/require.h"
#include "tapegrad/core/rounding.h"
#include "tapegrad/io/audio.h"
#include "tapegrad/io/text.h"
#include "tapegrad/models/log_mel.h"

namespace tapegrad::models {
namespace {

TranscriberOptions with_chosen_precision(TranscriberOptions options, const Notify& notify) {
  options.precision =
      choose_precision(options.precision, options.device, Phase::kInference, notify);
  return options;
}

}  // namespace

Transcriber::Transcriber(const std::string& name_or_path, TranscriberOptions options,
                         const io::HubOptions& hub)
    : options_(with_chosen_precision(std::move(options), hub.notify)),
      folder_(resolve_whisper(name_or_path, hub)),
      tokenizer_(io::Tokenizer::from_pretrained(folder_)) {
  const PrecisionScope scope(options_.precision);
  model_ = WhisperForConditionalGeneration::from_folder(folder_, WhisperConfig::load(folder_),
                                                        hub.notify, purpose_on(options_.device));
  const GenerationConfig config = model_->generation_config();
  first_special_token_ = config.search.end_token;
  require(tokenizer_.vocab_size() > first_special_token_,
          "{}: the tokenizer has {} tokens, which is too few for the model", folder_,
          tokenizer_.vocab_size());
  model_->to(options_.device);
  // So that a wrong option shows before any audio is read.
  options_.generation.applied_to(config);
  const DecoderState checked(options_.generation.cache_dtype);
}

Transcript Transcriber::operator()(const std::filesystem::path& file) const {
  return (*this)(io::read_audio(file, kSampleRate), kSampleRate);
}

Transcript Transcriber::operator()(const Tensor& samples, int64_t sample_rate) const {
  const Tensor signal = at_model_rate(samples, sample_rate);
  const WhisperConfig& config = model_->config();
  const Tensor features = log_mel_spectrogram(signal, config.num_mel_bins, config.window());
  const PrecisionScope scope(options_.precision);
  const int64_t spoken = divide_up(signal.numel(), kHopSamples);
  GenerationOptions options = options_.generation;
  Generated generated = generate(*model_, features, options, spoken);
  if (generated.is_cut_off && !options.max_new_tokens && !options.timestamps) {
    // With timestamps, a second window takes over where the last whole segment ended.
    options.timestamps = true;
    generated = generate(*model_, features, options, spoken);
  }

  const auto readable = [](const std::string& bytes) {
    return std::string(io::trim(io::to_valid_utf8(bytes)));
  };
  Transcript transcript{.language = generated.language};
  std::string all_bytes;
  for (auto [start, end, tokens] : generated.segments) {
    std::erase_if(tokens, [&](int32_t token) { return token >= first_special_token_; });
    const std::string bytes = tokenizer_.decode(tokens);
    transcript.segments.push_back({start, end, readable(bytes)});
    all_bytes += bytes;
  }
  transcript.text = readable(all_bytes);
  return transcript;
}

}  // namespace tapegrad::models
