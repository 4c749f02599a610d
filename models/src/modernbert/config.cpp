// Transformers 4 and 5 spell the kinds of layers and their rotary bases differently. Both spellings
// are read, with that of version 5 winning as it does there, and both are written.

#include "modernbert/config.h"

#include "encoder_types.h"

namespace tapegrad::models {
namespace {

using io::Json;

template <class T>
using ModernKey = std::pair<const char*, T ModernBertConfig::*>;

constexpr auto kModernSizes = std::to_array<ModernKey<int64_t>>({
    {"vocab_size", &ModernBertConfig::vocab_size},
    {"hidden_size", &ModernBertConfig::hidden_size},
    {"num_attention_heads", &ModernBertConfig::num_attention_heads},
    {"intermediate_size", &ModernBertConfig::intermediate_size},
    {"max_position_embeddings", &ModernBertConfig::max_position_embeddings},
    {"local_attention", &ModernBertConfig::local_attention},
});

constexpr auto kModernBiases = std::to_array<ModernKey<bool>>({
    {"norm_bias", &ModernBertConfig::norm_bias},
    {"attention_bias", &ModernBertConfig::attention_bias},
    {"mlp_bias", &ModernBertConfig::mlp_bias},
    {"classifier_bias", &ModernBertConfig::classifier_bias},
    {"decoder_bias", &ModernBertConfig::decoder_bias},
});

constexpr auto kModernFractions = std::to_array<ModernKey<double>>({
    {"embedding_dropout", &ModernBertConfig::embedding_dropout},
    {"attention_dropout", &ModernBertConfig::attention_dropout},
    {"mlp_dropout", &ModernBertConfig::mlp_dropout},
    {"classifier_dropout", &ModernBertConfig::classifier_dropout},
    {"norm_eps", &ModernBertConfig::norm_eps},
    {"initializer_range", &ModernBertConfig::initializer_range},
});

constexpr const char* kGlobalLayer = "full_attention";
constexpr const char* kLocalLayer = "sliding_attention";

std::vector<bool> every_nth(int64_t period, int64_t count) {
  std::vector<bool> chosen(count);
  for (int64_t i = 0; i < count; i += period) chosen[i] = true;
  return chosen;
}

std::vector<bool> read_layer_types(ConfigReader& reader, int64_t layers) {
  std::vector<bool> is_global = every_nth(reader.size("global_attn_every_n_layers", 3), layers);
  const Json listed = reader.take("layer_types");
  if (listed.is_null()) return is_global;
  const std::vector<std::string> types = reader.texts("layer_types", listed);
  for (int64_t i = 0; i < layers; ++i) {
    reader.check(i < std::ssize(types) && (types[i] == kGlobalLayer || types[i] == kLocalLayer),
                 "layer_types", listed,
                 fmt::format("{} or {} for each of {} layers", kGlobalLayer, kLocalLayer, layers));
    is_global[i] = types[i] == kGlobalLayer;
  }
  return is_global;
}

void read_rotary_bases(ConfigReader& reader, ModernBertConfig& config) {
  const auto take_base = [&](const char* key, double& base) {
    base = reader.number(key, reader.take(key), 1).value_or(base);
  };
  take_base("global_rope_theta", config.global_rope_theta);
  // An explicit null means the global one.
  if (reader.rest().contains("local_rope_theta"))
    config.local_rope_theta = config.global_rope_theta;
  take_base("local_rope_theta", config.local_rope_theta);

  const Json all = reader.take("rope_parameters");
  for (const auto& [type, own] : all.items()) {
    reader.check(
        (type == kGlobalLayer || type == kLocalLayer) && (own.is_null() || own.is_object()),
        "rope_parameters", all, "an object for each of the layer_types");
    for (const auto& [key, value] : own.items()) {
      require(key == "rope_theta" || (key == "rope_type" && value == "default"),
              "{}: rope_parameters.{}.{} is {}, which is not supported", reader.path(), type, key,
              value.dump());
      double& base = type == kGlobalLayer ? config.global_rope_theta : config.local_rope_theta;
      if (key == "rope_theta") base = reader.number(key, value, 1).value_or(base);
    }
  }
}

std::shared_ptr<const EncoderConfig> read_modernbert_config(ConfigReader& reader) {
  reader.refuse_unless({{"rope_scaling", nullptr}, {"is_causal", false}, {"causal_mask", false}});
  reader.add_defaults(R"({"pad_token_id": 50283})");
  ModernBertConfig config;
  for (const auto& [key, member] : kModernSizes) config.*member = reader.size(key, config.*member);
  for (const auto& [key, member] : kModernBiases) config.*member = reader.flag(key, config.*member);
  for (const auto& [key, member] : kModernFractions)
    config.*member = reader.fraction(key).value_or(config.*member);
  require(config.hidden_size % (2 * config.num_attention_heads) == 0,
          "{}: hidden_size {} does not give each of {} heads an even size", reader.path(),
          config.hidden_size, config.num_attention_heads);
  config.num_hidden_layers =
      reader.size("num_hidden_layers", config.num_hidden_layers, 1, kMaxLayers);
  config.is_global = read_layer_types(reader, config.num_hidden_layers);
  read_rotary_bases(reader, config);

  config.hidden_activation = reader.activation("hidden_activation");
  reader.check(config.hidden_activation != Activation::kNone, "hidden_activation", "linear",
               "a function that can gate");
  config.classifier_activation = reader.activation("classifier_activation");
  const std::string pooling =
      reader.text("classifier_pooling", reader.take("classifier_pooling"), "cls");
  reader.check(pooling == "cls" || pooling == "mean", "classifier_pooling", pooling, "cls or mean");
  config.classifier_pooling = pooling == "cls" ? Pooling::kFirst : Pooling::kMean;
  config.initializer_cutoff_factor =
      reader.number("initializer_cutoff_factor", reader.take("initializer_cutoff_factor"), 1)
          .value_or(config.initializer_cutoff_factor);
  config.pad_token_id =
      reader.integer("pad_token_id", reader.take("pad_token_id"), 0, config.vocab_size - 1);
  return std::make_shared<ModernBertConfig>(config);
}

}  // namespace

std::vector<EncoderType> modernbert_types() { return {{"modernbert", read_modernbert_config}}; }

EncoderSpec ModernBertConfig::spec() const {
  return {.model_type = "modernbert",
          .class_prefix = "ModernBert",
          .name = "model",
          .layers = "layers",
          .vocab_size = vocab_size,
          .hidden_size = hidden_size,
          .max_length = max_position_embeddings,
          .attends_by_distance = true,
          .pooling = classifier_pooling};
}

std::string ModernBertConfig::to_json() const {
  Json json;
  for (const auto& [key, member] : kModernSizes) json[key] = this->*member;
  for (const auto& [key, member] : kModernBiases) json[key] = this->*member;
  for (const auto& [key, member] : kModernFractions) json[key] = this->*member;
  json["num_hidden_layers"] = num_hidden_layers;

  for (const bool global : is_global)
    json["layer_types"].push_back(global ? kGlobalLayer : kLocalLayer);
  const int64_t period =
      std::find(is_global.begin() + 1, is_global.end(), true) - is_global.begin();
  if (is_global == every_nth(period, num_hidden_layers))
    json["global_attn_every_n_layers"] = period;
  json["global_rope_theta"] = global_rope_theta;
  json["local_rope_theta"] = local_rope_theta;
  for (const auto& [type, base] :
       {std::pair(kGlobalLayer, global_rope_theta), std::pair(kLocalLayer, local_rope_theta)}) {
    json["rope_parameters"][type] = {{"rope_type", "default"}, {"rope_theta", base}};
  }

  json["hidden_activation"] = name_of(hidden_activation);
  json["classifier_activation"] = name_of(classifier_activation);
  json["classifier_pooling"] = classifier_pooling == Pooling::kFirst ? "cls" : "mean";
  json["initializer_cutoff_factor"] = initializer_cutoff_factor;
  json["pad_token_id"] = pad_token_id ? Json(*pad_token_id) : Json();
  return json.dump();
}

Settings ModernBertConfig::identity() const {
  const Json json = Json::parse(to_json());
  Settings settings;
  for (const auto& [key, value] : json.items()) {
    if (!key.starts_with("initializer")) settings[key] = value.dump();
  }
  return settings;
}

std::shared_ptr<const EncoderConfig> ModernBertConfig::with_dropout(double probability) const {
  const auto copy = std::make_shared<ModernBertConfig>(*this);
  copy->embedding_dropout = copy->attention_dropout = probability;
  copy->mlp_dropout = copy->classifier_dropout = probability;
  return copy;
}

std::vector<HeadLayer> ModernBertConfig::head(HeadKind kind, int64_t labels) const {
  if (kind == HeadKind::kNone) return {};
  std::vector layers{HeadLayer::linear("head.dense", hidden_size, classifier_activation),
                     HeadLayer::layer_norm("head.norm", norm_eps)};
  layers[0].has_bias = classifier_bias;
  layers[1].has_bias = norm_bias;
  if (kind == HeadKind::kMaskedLm) {
    layers.push_back(
        {.kind = HeadLayer::Kind::kDecoder, .name = "decoder.bias", .has_bias = decoder_bias});
  } else {
    layers.push_back(HeadLayer::dropout("drop", classifier_dropout));
    layers.push_back(HeadLayer::linear("classifier", has_labels(kind) ? labels : 2));
  }
  return layers;
}

/// A bare encoder's tensors lack the prefix.
std::string ModernBertConfig::parameter_name(std::string stored) const {
  const bool is_bare = stored.starts_with("embeddings.") || stored.starts_with("layers.") ||
                       stored.starts_with("final_norm.");
  return is_bare ? "model." + stored : stored;
}

}  // namespace tapegrad::models
