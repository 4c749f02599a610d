#include "fuzzer.h"
#include "tapegrad/models/bert_config.h"

namespace tapegrad::fuzz {

/// The input is a config.json.
void config(std::string_view input) {
  models::BertConfig loaded;
  if (!accepts([&] { loaded = models::BertConfig::parse(std::string(input), "config.json"); }))
    return;
  check(loaded.num_attention_heads > 0 && loaded.hidden_size % loaded.num_attention_heads == 0,
        "the heads divide the width");
  check(loaded.pad_token_id.value_or(0) >= 0 && loaded.pad_token_id.value_or(0) < loaded.vocab_size,
        "the padding id is in the vocabulary");

  const std::string saved = loaded.to_json();
  const models::BertConfig again = models::BertConfig::parse(saved, "config.json");
  check(again.labels == loaded.labels && again.to_json() == saved, "a config survives a save");
}

}  // namespace tapegrad::fuzz
