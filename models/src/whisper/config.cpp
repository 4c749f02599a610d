#include <array>

#include "config_reader.h"
#include "tapegrad/models/whisper_config.h"

namespace tapegrad::models {
namespace {

struct WholeKey {
  const char* name;
  int64_t WhisperConfig::*member;
  int64_t least = 1;
  int64_t most = kLargestSize;
};

constexpr auto kWholeKeys = std::to_array<WholeKey>({
    {"vocab_size", &WhisperConfig::vocab_size},
    {"num_mel_bins", &WhisperConfig::num_mel_bins},
    {"d_model", &WhisperConfig::d_model},
    {"encoder_layers", &WhisperConfig::encoder_layers, 0, kMaxLayers},
    {"encoder_attention_heads", &WhisperConfig::encoder_attention_heads},
    {"encoder_ffn_dim", &WhisperConfig::encoder_ffn_dim},
    {"decoder_layers", &WhisperConfig::decoder_layers, 1, kMaxLayers},
    {"decoder_attention_heads", &WhisperConfig::decoder_attention_heads},
    {"decoder_ffn_dim", &WhisperConfig::decoder_ffn_dim},
    {"max_source_positions", &WhisperConfig::max_source_positions},
    {"max_target_positions", &WhisperConfig::max_target_positions},
    {"pad_token_id", &WhisperConfig::pad_token_id, 0},
    {"decoder_start_token_id", &WhisperConfig::decoder_start_token_id, 0},
});

constexpr auto kFractionKeys = std::to_array<std::pair<const char*, double WhisperConfig::*>>({
    {"dropout", &WhisperConfig::dropout},
    {"attention_dropout", &WhisperConfig::attention_dropout},
    {"activation_dropout", &WhisperConfig::activation_dropout},
    {"init_std", &WhisperConfig::init_std},
});

}  // namespace

WhisperConfig WhisperConfig::load(const std::filesystem::path& folder) {
  return parse(io::read_json_text(folder / "config.json"), folder / "config.json");
}

WhisperConfig WhisperConfig::parse(const std::string& json, const std::filesystem::path& source) {
  ConfigReader reader(json, source);
  const std::string type = reader.text("model_type", reader.take("model_type"));
  require(type == "whisper", "{}: the model type is {:?}, but only whisper transcribes speech",
          source, type);
  reader.refuse_unless(
      {{"tie_word_embeddings", true}, {"quantization_config", nullptr}, {"auto_map", nullptr}});

  WhisperConfig config;
  for (const auto& [key, member, least, most] : kWholeKeys) {
    config.*member = reader.integer(key, reader.take(key), least, most).value_or(config.*member);
  }
  for (const int64_t heads : {config.encoder_attention_heads, config.decoder_attention_heads}) {
    require(config.d_model % heads == 0, "{}: d_model {} is not a multiple of {} heads", source,
            config.d_model, heads);
  }
  require(std::max(config.pad_token_id, config.decoder_start_token_id) < config.vocab_size,
          "{}: pad_token_id and decoder_start_token_id must be below vocab_size, which is {}",
          source, config.vocab_size);
  for (const auto& [key, member] : kFractionKeys) {
    config.*member = reader.fraction(key).value_or(config.*member);
  }
  config.activation_function = reader.activation("activation_function");
  reader.take("architectures");
  config.other_keys = reader.keys_to_keep();
  return config;
}

std::string WhisperConfig::to_json() const {
  io::Json json = {{"model_type", "whisper"},
                   {"architectures", {"WhisperForConditionalGeneration"}},
                   {"activation_function", name_of(activation_function)}};
  for (const WholeKey& key : kWholeKeys) json[key.name] = this->*key.member;
  for (const auto& [key, member] : kFractionKeys) json[key] = this->*member;
  json.update(io::Json::parse(other_keys));
  return json.dump(2) + '\n';
}

void WhisperConfig::require_trainable() const {
  ConfigReader(other_keys, "in training, the config")
      .refuse_unless(
          {{"encoder_layerdrop", 0}, {"decoder_layerdrop", 0}, {"apply_spec_augment", false}});
}

}  // namespace tapegrad::models
