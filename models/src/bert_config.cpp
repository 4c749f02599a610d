#include "tapegrad/models/bert_config.h"

#include <fmt/format.h>

#include <array>
#include <set>

#include "config_reader.h"

namespace tapegrad::models {
namespace {

namespace fs = std::filesystem;
using io::Json;

constexpr std::array<std::pair<const char*, int64_t BertConfig::*>, 7> kSizes{{
    {"vocab_size", &BertConfig::vocab_size},
    {"hidden_size", &BertConfig::hidden_size},
    {"num_hidden_layers", &BertConfig::num_hidden_layers},
    {"num_attention_heads", &BertConfig::num_attention_heads},
    {"intermediate_size", &BertConfig::intermediate_size},
    {"max_position_embeddings", &BertConfig::max_position_embeddings},
    {"type_vocab_size", &BertConfig::type_vocab_size},
}};

constexpr std::array<std::pair<const char*, double BertConfig::*>, 5> kFractions{{
    {"hidden_dropout_prob", &BertConfig::hidden_dropout_prob},
    {"attention_probs_dropout_prob", &BertConfig::attention_probs_dropout_prob},
    {"span_dropout", &BertConfig::span_dropout},
    {"layer_norm_eps", &BertConfig::layer_norm_eps},
    {"initializer_range", &BertConfig::initializer_range},
}};

constexpr const char* kSpanDropout = "span_dropout";

const Family& read_family(ConfigReader& reader) {
  const std::string type = reader.text("model_type", reader.take("model_type"), "bert");
  std::vector<std::string_view> known;
  for (const Family& family : families()) {
    if (type == known.emplace_back(family.model_type)) return family;
  }
  fail("{}: the model type {:?} is not supported; these are: {}", reader.path(), type,
       fmt::join(known, ", "));
}

/// What `family` calls one of BERT's keys. Null if it has no such setting.
const char* key_in(const Family& family, const char* key) {
  const auto renamed = std::ranges::find(family.renamed_keys, key, &Family::Key::bert);
  if (renamed != family.renamed_keys.end()) return renamed->own;
  return std::string_view(key) == kSpanDropout ? nullptr : key;
}

std::vector<std::string> read_labels(ConfigReader& reader) {
  const Json names = reader.take("id2label");
  std::vector<std::string> labels(names.size());
  std::set<std::string> distinct;
  for (size_t id = 0; id < labels.size(); ++id) {
    const std::string key = std::to_string(id);
    require(names.contains(key), "{}: id2label has no label for id {}", reader.path(), id);
    // Transformers lets a label be a number.
    labels[id] = names[key].is_string() ? names[key].get<std::string>() : names[key].dump();
    require(distinct.insert(labels[id]).second, "{}: id2label has the label {:?} twice",
            reader.path(), labels[id]);
  }
  return labels;
}

}  // namespace

BertConfig BertConfig::load(const fs::path& folder) {
  return parse(io::read_json_text(folder / "config.json"), folder / "config.json");
}

BertConfig BertConfig::parse(const std::string& json, const fs::path& source) {
  ConfigReader reader(json, source);
  const Family& family = read_family(reader);
  reader.refuse_unless({{"position_embedding_type", "absolute"},
                        {"is_decoder", false},
                        {"add_cross_attention", false},
                        {"pruned_heads", Json::object()},
                        {"quantization_config", nullptr},
                        {"auto_map", nullptr}});
  reader.add_defaults(family.defaults);

  BertConfig config{.family = &family};
  for (const auto& [name, member] : kSizes) {
    const char* key = key_in(family, name);
    if (key == nullptr) continue;
    const int64_t most = member == &BertConfig::num_hidden_layers ? kMaxLayers : kLargestSize;
    config.*member = reader.integer(key, reader.take(key), 1, most).value_or(config.*member);
  }
  require(config.hidden_size % config.num_attention_heads == 0,
          "{}: hidden_size {} is not a multiple of num_attention_heads {}", reader.path(),
          config.hidden_size, config.num_attention_heads);
  for (const auto& [name, member] : kFractions) {
    const char* key = key_in(family, name);
    if (key != nullptr) config.*member = reader.fraction(key).value_or(config.*member);
  }
  config.classifier_dropout = reader.fraction(key_in(family, "classifier_dropout"));
  config.hidden_act = reader.activation(key_in(family, "hidden_act"));
  config.tie_word_embeddings = reader.rest().value("tie_word_embeddings", Json()) != false;
  if (reader.rest().contains("pad_token_id")) {
    config.pad_token_id =
        reader.integer("pad_token_id", reader.take("pad_token_id"), 0, config.vocab_size - 1);
  }
  require(!family.counts_positions_from_padding || (config.pad_token_id && config.max_length() > 0),
          "{}: {} needs a pad_token_id, and positions beyond it", reader.path(), family.model_type);

  config.labels = read_labels(reader);
  const auto architectures = reader.texts("architectures", reader.take("architectures"));
  if (!architectures.empty()) config.architecture = architectures[0];
  config.problem_type = reader.text("problem_type", reader.take("problem_type"));
  if (const Json ours = reader.take("tapegrad"); ours.is_object()) {
    config.labels_from_data = ours.value("labels_from_data", Json()) == true;
    config.may_have_no_answer = ours.value("may_have_no_answer", Json()) == true;
    config.tokenizer_was_checked = ours.value("tokenizer_was_checked", Json()) == true;
    config.text_columns = reader.texts("text_columns", ours.value("text_columns", Json()));
    config.max_seq_length =
        reader.integer("max_seq_length", ours.value("max_seq_length", Json()), 1, kLargestSize);
  }

  for (const char* key : {"label2id", "num_labels", "_num_labels"}) reader.take(key);
  config.other_keys = reader.keys_to_keep();
  return config;
}

std::string BertConfig::to_json() const {
  const auto or_null = [](const auto& optional) { return optional ? Json(*optional) : Json(); };
  Json json = {{"model_type", family->model_type}};
  const auto set = [&](const char* name, const Json& value) {
    if (const char* key = key_in(*family, name)) json[key] = value;
  };
  if (!architecture.empty()) json["architectures"] = {architecture};
  if (!problem_type.empty()) json["problem_type"] = problem_type;
  for (const auto& [key, member] : kSizes) set(key, this->*member);
  for (const auto& [key, member] : kFractions) set(key, this->*member);
  set("hidden_act", name_of(hidden_act));
  set("classifier_dropout", or_null(classifier_dropout));
  json["pad_token_id"] = or_null(pad_token_id);
  for (size_t id = 0; id < labels.size(); ++id) {
    json["id2label"][std::to_string(id)] = labels[id];
    json["label2id"][labels[id]] = id;
  }
  if (!text_columns.empty()) json["tapegrad"]["text_columns"] = text_columns;
  if (max_seq_length) json["tapegrad"]["max_seq_length"] = *max_seq_length;
  if (labels_from_data) json["tapegrad"]["labels_from_data"] = true;
  if (may_have_no_answer) json["tapegrad"]["may_have_no_answer"] = true;
  if (tokenizer_was_checked) json["tapegrad"]["tokenizer_was_checked"] = true;
  json.update(Json::parse(other_keys));
  return json.dump(2) + '\n';
}

int64_t BertConfig::first_position() const {
  return family->counts_positions_from_padding ? pad_token_id.value() + 1 : 0;
}

void BertConfig::require_whole_vocabulary(int64_t tokens, const fs::path& folder) const {
  // A table may hold a few rows in reserve, or be padded to a round size.
  int64_t spare = std::max<int64_t>(vocab_size / 20, 16);
  if (vocab_size % 8 == 0) spare = std::max(spare, std::min<int64_t>(127, vocab_size / 2));
  // Earlier releases fine-tuned with any tokenizer, and their folders still open.
  if (!text_columns.empty() && !tokenizer_was_checked) spare = vocab_size;
  require(vocab_size - tokens <= spare,
          "{}: the tokenizer has only {} tokens for the model's {} word embeddings; its vocabulary "
          "is cut short, or is another model's",
          folder, tokens, vocab_size);
}

void BertConfig::set_dropout(double probability) {
  require(probability >= 0 && probability < 1, "dropout must be at least 0 and below 1, got {}",
          probability);
  hidden_dropout_prob = attention_probs_dropout_prob = probability;
  classifier_dropout.reset();
  // The family that has this key has none to fall back on for its classifier.
  if (key_in(*family, kSpanDropout) != nullptr) classifier_dropout = span_dropout = probability;
}

}  // namespace tapegrad::models
