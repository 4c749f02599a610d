#include "bert/config.h"

#include <fmt/format.h>

#include <array>

#include "encoder_types.h"

namespace tapegrad::models {
namespace {

using io::Json;

constexpr std::array<std::pair<const char*, int64_t BertConfig::*>, 8> kSizes{{
    {"vocab_size", &BertConfig::vocab_size},
    {"hidden_size", &BertConfig::hidden_size},
    {"num_hidden_layers", &BertConfig::num_hidden_layers},
    {"num_attention_heads", &BertConfig::num_attention_heads},
    {"intermediate_size", &BertConfig::intermediate_size},
    {"max_position_embeddings", &BertConfig::max_position_embeddings},
    {"type_vocab_size", &BertConfig::type_vocab_size},
    {"embedding_size", &BertConfig::embedding_size},
}};

constexpr std::array<std::pair<const char*, double BertConfig::*>, 5> kFractions{{
    {"hidden_dropout_prob", &BertConfig::hidden_dropout_prob},
    {"attention_probs_dropout_prob", &BertConfig::attention_probs_dropout_prob},
    {"span_dropout", &BertConfig::span_dropout},
    {"layer_norm_eps", &BertConfig::layer_norm_eps},
    {"initializer_range", &BertConfig::initializer_range},
}};

/// What `family` calls one of BERT's keys. Null if it has no such setting.
const char* key_in(const Family& family, const char* key) {
  const auto renamed = std::ranges::find(family.renamed_keys, key, &Family::Key::bert);
  if (renamed != family.renamed_keys.end()) return renamed->own;
  const bool bert_lacks_it =
      std::string_view(key) == "span_dropout" || std::string_view(key) == "embedding_size";
  return bert_lacks_it ? nullptr : key;
}

std::shared_ptr<const EncoderConfig> read_bert_config(const Family& family, ConfigReader& reader) {
  const auto config = std::make_shared<BertConfig>();
  config->family = &family;
  config->read(reader);
  return config;
}

}  // namespace

std::vector<EncoderType> bert_types() {
  std::vector<EncoderType> types;
  for (const Family& family : families()) {
    types.push_back({family.model_type, std::bind_front(read_bert_config, std::cref(family))});
  }
  return types;
}

void BertConfig::read(ConfigReader& reader) {
  reader.refuse_unless({{"position_embedding_type", "absolute"},
                        {"is_decoder", false},
                        {"add_cross_attention", false},
                        {"pruned_heads", Json::object()}});
  reader.refuse_unless(Json::parse(family->fixed));
  reader.add_defaults(family->defaults);

  if (key_in(*family, "type_vocab_size") == nullptr) type_vocab_size = 0;
  for (const auto& [name, member] : kSizes) {
    const char* key = key_in(*family, name);
    if (key == nullptr) continue;
    const int64_t most = member == &BertConfig::num_hidden_layers ? kMaxLayers : kLargestSize;
    this->*member = reader.size(key, this->*member, 1, most);
  }
  if (embedding_size == 0) embedding_size = hidden_size;
  require(hidden_size % num_attention_heads == 0,
          "{}: hidden_size {} is not a multiple of num_attention_heads {}", reader.path(),
          hidden_size, num_attention_heads);
  for (const auto& [name, member] : kFractions) {
    const char* key = key_in(*family, name);
    if (key != nullptr) this->*member = reader.fraction(key).value_or(this->*member);
  }
  if (const char* key = key_in(*family, "classifier_dropout"))
    classifier_dropout = reader.fraction(key);
  hidden_act = reader.activation(key_in(*family, "hidden_act"));
  if (reader.rest().contains("pad_token_id")) {
    pad_token_id = reader.integer("pad_token_id", reader.take("pad_token_id"), 0, vocab_size - 1);
  }
  require(!family->counts_positions_from_padding || (pad_token_id && spec().max_length > 0),
          "{}: {} needs a pad_token_id, and positions beyond it", reader.path(),
          family->model_type);
}

EncoderSpec BertConfig::spec() const {
  const int64_t first_position =
      family->counts_positions_from_padding ? pad_token_id.value() + 1 : 0;
  return {.model_type = family->model_type,
          .class_prefix = family->class_prefix,
          .name = family->encoder,
          .layers = family->layer.list,
          .vocab_size = vocab_size,
          .hidden_size = hidden_size,
          .max_length = max_position_embeddings - first_position,
          .type_vocab_size = type_vocab_size > 0 ? std::optional(type_vocab_size) : std::nullopt,
          .takes_longer_texts = !has_position_embeddings,
          .attends_by_distance = family->has_bucket_bias};
}

std::string BertConfig::to_json() const {
  const auto or_null = [](const auto& optional) { return optional ? Json(*optional) : Json(); };
  Json json;
  const auto set = [&](const char* name, const Json& value) {
    if (const char* key = key_in(*family, name)) json[key] = value;
  };
  for (const auto& [key, member] : kSizes) set(key, this->*member);
  for (const auto& [key, member] : kFractions) set(key, this->*member);
  set("hidden_act", name_of(hidden_act));
  set("classifier_dropout", or_null(classifier_dropout));
  json["pad_token_id"] = or_null(pad_token_id);
  return json.dump();
}

Settings BertConfig::identity() const {
  return {{"num_attention_heads", fmt::to_string(num_attention_heads)},
          {"hidden_act", std::string(name_of(hidden_act))},
          {"layer_norm_eps", fmt::to_string(layer_norm_eps)},
          {"pad_token_id", fmt::to_string(pad_token_id.value_or(-1))},
          {"hidden_dropout_prob", fmt::to_string(hidden_dropout_prob)},
          {"attention_probs_dropout_prob", fmt::to_string(attention_probs_dropout_prob)},
          {"classifier_dropout", fmt::to_string(classifier_dropout.value_or(hidden_dropout_prob))}};
}

std::shared_ptr<const EncoderConfig> BertConfig::with_dropout(double probability) const {
  const auto copy = clone();
  copy->hidden_dropout_prob = copy->attention_probs_dropout_prob = probability;
  copy->classifier_dropout.reset();
  // DistilBERT's heads do not fall back to the hidden dropout, so set their rates too.
  if (key_in(*family, "span_dropout") != nullptr)
    copy->classifier_dropout = copy->span_dropout = probability;
  return copy;
}

std::shared_ptr<const EncoderConfig> BertConfig::with_more_layers(int64_t count) const {
  if (!can_have_mean_layer()) return nullptr;
  const auto copy = clone();
  copy->num_hidden_layers += count;
  return copy;
}

std::vector<HeadLayer> BertConfig::head(HeadKind kind, int64_t labels) const {
  const double head_dropout = classifier_dropout.value_or(hidden_dropout_prob);
  switch (kind) {
    case HeadKind::kSequenceClassification: {
      const Family::SequenceHead& names = family->sequence_head;
      const HeadLayer dropout = HeadLayer::dropout(names.dropout, head_dropout);
      std::vector layers{names.dense == nullptr
                             ? HeadLayer{HeadLayer::Kind::kPooler}
                             : HeadLayer::linear(names.dense, hidden_size, names.activation),
                         dropout, HeadLayer::linear(names.output, labels)};
      if (names.drops_input) layers.insert(layers.begin(), dropout);
      return layers;
    }
    case HeadKind::kTokenClassification:
      return {HeadLayer::dropout("dropout", family->token_head_uses_classifier_dropout
                                                ? head_dropout
                                                : hidden_dropout_prob),
              HeadLayer::linear("classifier", labels)};
    case HeadKind::kQuestionAnswering:
      return {HeadLayer::dropout("dropout", span_dropout), HeadLayer::linear("qa_outputs", 2)};
    case HeadKind::kMaskedLm: {
      const Family::MaskedLmHead& names = family->masked_lm_head;
      return {HeadLayer::linear(names.dense, embedding_size,
                                names.is_always_gelu ? Activation::kGelu : hidden_act),
              HeadLayer::layer_norm(names.norm, layer_norm_eps),
              {HeadLayer::Kind::kDecoder, names.bias}};
    }
    default: break;
  }
  return {};
}

/// A bare encoder's tensors lack the prefix, and old files call LayerNorm's `gamma` and `beta`.
std::string BertConfig::parameter_name(std::string stored) const {
  if (stored.starts_with("embeddings") || stored.starts_with("encoder.") ||
      stored.starts_with(family->layer.list) ||
      (family->has_pooler && stored.starts_with("pooler."))) {
    stored = fmt::format("{}.{}", family->encoder, stored);
  }
  const size_t last = stored.rfind('.') + 1;
  if (stored.ends_with("LayerNorm.gamma")) stored.replace(last, std::string::npos, "weight");
  if (stored.ends_with("LayerNorm.beta")) stored.replace(last, std::string::npos, "bias");
  return stored;
}

}  // namespace tapegrad::models
