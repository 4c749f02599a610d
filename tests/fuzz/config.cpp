#include "bert/config.h"
#include "fuzzer.h"
#include "tapegrad/models/model_config.h"

namespace tapegrad {

// The fuzzer builds no model, and linking the real ones would compile every kernel.
std::unique_ptr<models::Encoder> models::BertConfig::make_encoder(bool /*with_pooler*/) const {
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
  const auto& bert = dynamic_cast<const models::BertConfig&>(*loaded.encoder);
  check(bert.num_attention_heads > 0 && bert.hidden_size % bert.num_attention_heads == 0,
        "the heads divide the width");
  check(bert.pad_token_id.value_or(0) >= 0 && bert.pad_token_id.value_or(0) < bert.vocab_size,
        "the padding id is in the vocabulary");

  const std::string saved = loaded.to_json();
  const models::ModelConfig again = models::ModelConfig::parse(saved);
  check(again.labels == loaded.labels && again.to_json() == saved, "a config survives a save");
}

}  // namespace tapegrad
