#include "deberta/config.h"
#include "fuzzer.h"
#include "modernbert/config.h"
#include "tapegrad/models/model_config.h"

namespace tapegrad {

// The fuzzer builds no model, and linking the real ones would compile every kernel.
std::unique_ptr<models::Encoder> models::BertConfig::make_encoder(bool /*with_pooler*/) const {
  std::abort();
}
std::unique_ptr<models::Encoder> models::DebertaConfig::make_encoder(bool /*with_pooler*/) const {
  std::abort();
}
std::unique_ptr<models::Encoder> models::ModernBertConfig::make_encoder(
    bool /*with_pooler*/) const {
  std::abort();
}
Tensor models::ModernBertConfig::initial_weight(const std::string& /*name*/,
                                                const Shape& /*shape*/) const {
  std::abort();
}
NamedTensors models::BertConfig::mean_layer() const { std::abort(); }
Tensor models::BertConfig::initial_weight(const std::string& /*name*/,
                                          const Shape& /*shape*/) const {
  std::abort();
}

/// The input is a config.json.
void fuzz::config(std::string_view input) {
  models::ModelConfig loaded;
  if (!accepts([&] { loaded = models::ModelConfig::parse(std::string(input)); })) return;
  const auto check_sizes = [](const auto* config) {
    if (config == nullptr) return;
    check(config->num_attention_heads > 0 && config->hidden_size % config->num_attention_heads == 0,
          "the heads divide the width");
    const int64_t padding = config->pad_token_id.value_or(0);
    check(padding >= 0 && padding < config->vocab_size, "the padding id is in the vocabulary");
  };
  check_sizes(dynamic_cast<const models::BertConfig*>(loaded.encoder.get()));
  check_sizes(dynamic_cast<const models::ModernBertConfig*>(loaded.encoder.get()));

  const std::string saved = loaded.to_json();
  const models::ModelConfig again = models::ModelConfig::parse(saved);
  check(again.labels == loaded.labels && again.to_json() == saved, "a config survives a save");
}

}  // namespace tapegrad
