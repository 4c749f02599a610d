#include "deberta/config.h"

#include <ranges>
#include <set>

#include "encoder_types.h"
#include "tapegrad/io/text.h"

namespace tapegrad::models {
namespace {

using io::Json;

constexpr auto kDebertaKeys = std::to_array<Family::Key>(
    {{"classifier_dropout", "cls_dropout"}, {"type_vocab_size", nullptr}});

constexpr Family kDeberta{
    .model_type = "deberta-v2",
    .class_prefix = "DebertaV2",
    .encoder = "deberta",
    .defaults = R"({"vocab_size": 128100, "hidden_size": 1536, "num_hidden_layers": 24,
                    "num_attention_heads": 24, "intermediate_size": 6144, "layer_norm_eps": 1e-7,
                    "conv_act": "tanh"})",
    .renamed_keys = kDebertaKeys,
    .fixed = R"({"conv_groups": 1})",
    .has_pooler = false,
    .token_head_uses_classifier_dropout = false,
    .layer =
        kBertLayer.with({"self.query_proj", "self.key_proj", "self.value_proj", "output.dense"}),
    .masked_lm_head = kBertMaskedLmHead};

/// A list, or a string with bars between its items. Each is `known`, or else "none".
std::set<std::string> take_terms(ConfigReader& reader, const char* key,
                                 const std::set<std::string>& known) {
  const Json value = reader.take(key);
  std::set<std::string> terms;
  for (const std::string& item : reader.texts(key, value)) {
    for (const auto part : std::views::split(item, '|'))
      terms.emplace(io::lower_case(io::trim(std::string_view(part.begin(), part.end()))));
  }
  terms.erase("none");
  reader.check(std::ranges::includes(known, terms), key, value,
               fmt::format("made of {}", fmt::join(known, " and ")));
  return terms;
}

std::shared_ptr<const EncoderConfig> read_deberta_config(ConfigReader& reader) {
  DebertaConfig config;
  config.family = &kDeberta;
  config.read(reader);
  reader.refuse_unless({{"embedding_size", config.hidden_size},
                        {"pooler_hidden_size", config.hidden_size},
                        {"attention_head_size", config.hidden_size / config.num_attention_heads}});
  config.type_vocab_size = reader.size("type_vocab_size", 0, 0);
  config.has_position_embeddings = reader.flag("position_biased_input", true);

  config.relative_attention = reader.flag("relative_attention", false);
  const std::set<std::string> terms = take_terms(reader, "pos_att_type", {"c2p", "p2c"});
  config.content_to_position = terms.contains("c2p");
  config.position_to_content = terms.contains("p2c");
  config.share_att_key = reader.flag("share_att_key", false);
  config.normalizes_distances = !take_terms(reader, "norm_rel_ebd", {"layer_norm"}).empty();
  config.position_buckets = reader.size("position_buckets", -1, -1);
  config.max_relative_positions = reader.size("max_relative_positions", -1, -1);
  const int64_t exact = config.position_buckets / 2;
  reader.check(config.position_buckets <= 0 || (exact > 0 && exact < config.max_distance() - 1),
               "position_buckets", config.position_buckets,
               "at least 2, and less than twice the longest distance");

  config.conv_kernel_size = reader.size("conv_kernel_size", 0, 0);
  reader.check(config.conv_kernel_size % 2 == 1 || config.conv_kernel_size == 0, "conv_kernel_size",
               config.conv_kernel_size, "odd, or zero");
  config.conv_act = reader.activation("conv_act");
  config.pooler_hidden_act = reader.activation("pooler_hidden_act");
  config.pooler_dropout = reader.fraction("pooler_dropout").value_or(0);
  config.legacy = reader.flag("legacy", true);
  return std::make_shared<DebertaConfig>(config);
}

/// The keys that BERT lacks.
Json own_keys(const DebertaConfig& config) {
  Json terms = Json::array();
  if (config.position_to_content) terms.push_back("p2c");
  if (config.content_to_position) terms.push_back("c2p");
  return {{"type_vocab_size", config.type_vocab_size},
          {"position_biased_input", config.has_position_embeddings},
          {"relative_attention", config.relative_attention},
          {"pos_att_type", terms},
          {"share_att_key", config.share_att_key},
          {"norm_rel_ebd", config.normalizes_distances ? "layer_norm" : "none"},
          {"position_buckets", config.position_buckets},
          {"max_relative_positions", config.max_relative_positions},
          {"conv_kernel_size", config.conv_kernel_size},
          {"conv_act", name_of(config.conv_act)},
          {"pooler_hidden_act", name_of(config.pooler_hidden_act)},
          {"pooler_dropout", config.pooler_dropout},
          {"legacy", config.legacy}};
}

}  // namespace

std::vector<EncoderType> deberta_types() { return {{kDeberta.model_type, read_deberta_config}}; }

EncoderSpec DebertaConfig::spec() const {
  EncoderSpec result = BertConfig::spec();
  result.attends_by_distance = relative_attention || conv_kernel_size > 0;
  return result;
}

std::string DebertaConfig::to_json() const {
  Json json = Json::parse(BertConfig::to_json());
  json.update(own_keys(*this));
  return json.dump();
}

Settings DebertaConfig::identity() const {
  Settings settings = BertConfig::identity();
  const Json keys = own_keys(*this);
  for (const auto& [key, value] : keys.items()) settings[key] = value.dump();
  settings["max_relative_positions"] = std::to_string(max_distance());
  return settings;
}

std::shared_ptr<const EncoderConfig> DebertaConfig::with_dropout(double probability) const {
  DebertaConfig copy = *this;
  copy.pooler_dropout = probability;
  return copy.BertConfig::with_dropout(probability);
}

std::vector<HeadLayer> DebertaConfig::head(HeadKind kind, int64_t labels) const {
  if (kind == HeadKind::kSequenceClassification) {
    return {HeadLayer::dropout("pooler.dropout", pooler_dropout),
            HeadLayer::linear("pooler.dense", hidden_size, pooler_hidden_act),
            HeadLayer::dropout("dropout", classifier_dropout.value_or(hidden_dropout_prob)),
            HeadLayer::linear("classifier", labels)};
  }
  if (kind != HeadKind::kMaskedLm || legacy) return BertConfig::head(kind, labels);
  return {HeadLayer::linear("lm_predictions.lm_head.dense", hidden_size, hidden_act),
          HeadLayer::layer_norm("lm_predictions.lm_head.LayerNorm", layer_norm_eps),
          {HeadLayer::Kind::kDecoder, "lm_predictions.lm_head.bias"}};
}

}  // namespace tapegrad::models
