#include "tapegrad/models/model_config.h"

#include <fmt/format.h>

#include "encoder_types.h"

namespace tapegrad::models {
namespace {

using io::Json;

EncoderType find_encoder_type(ConfigReader& reader) {
  const std::string name = reader.text("model_type", reader.take("model_type"), "bert");
  std::vector<std::string_view> known;
  for (const auto types : kEncoderTypes) {
    for (const EncoderType& type : types()) {
      if (name == known.emplace_back(type.model_type)) return type;
    }
  }
  fail("{}: the model type {:?} is not supported; these are: {}", reader.path(), name,
       fmt::join(known, ", "));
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

FinetuningRecord read_finetuning(ConfigReader& reader) {
  const Json keys = reader.take("tapegrad");
  if (!keys.is_object()) return {};
  FinetuningRecord record{
      reader.texts("text_columns", keys.value("text_columns", Json())),
      reader.integer("max_seq_length", keys.value("max_seq_length", Json()), 1, kLargestSize)};
  for (const auto& [key, value] : keys.items()) {
    if (value == true) record.task_flags.insert(key);
  }
  record.labels_from_data = record.task_flags.erase("labels_from_data") > 0;
  record.tokenizer_was_checked = record.task_flags.erase("tokenizer_was_checked") > 0;
  record.labels_are_literals = record.task_flags.erase("labels_are_literals") > 0;
  record.joined_columns = reader.texts("joined_columns", keys.value("joined_columns", Json()));
  record.text_column_delimiter =
      reader.text("text_column_delimiter", keys.value("text_column_delimiter", Json()));
  record.doc_stride =
      reader.integer("doc_stride", keys.value("doc_stride", Json()), 0, kLargestSize);
  return record;
}

/// Null if there is nothing to record.
Json finetuning_json(const FinetuningRecord& record) {
  Json keys;
  if (!record.text_columns.empty()) keys["text_columns"] = record.text_columns;
  if (record.max_seq_length) keys["max_seq_length"] = *record.max_seq_length;
  if (record.labels_from_data) keys["labels_from_data"] = true;
  for (const std::string& flag : record.task_flags) keys[flag] = true;
  if (record.tokenizer_was_checked) keys["tokenizer_was_checked"] = true;
  if (record.labels_are_literals) keys["labels_are_literals"] = true;
  if (!record.joined_columns.empty()) {
    keys["joined_columns"] = record.joined_columns;
    keys["text_column_delimiter"] = record.text_column_delimiter;
  }
  if (record.doc_stride) keys["doc_stride"] = *record.doc_stride;
  return keys;
}

}  // namespace

ModelConfig ModelConfig::parse(const std::string& json, const std::filesystem::path& source) {
  ConfigReader reader(json, source);
  const EncoderType type = find_encoder_type(reader);
  reader.refuse_unless({{"quantization_config", nullptr}, {"auto_map", nullptr}});

  ModelConfig config{.encoder = type.read(reader), .labels = read_labels(reader)};
  const auto architectures = reader.texts("architectures", reader.take("architectures"));
  if (!architectures.empty()) config.architecture = architectures[0];
  config.problem_type = reader.text("problem_type", reader.take("problem_type"));
  config.finetuning = read_finetuning(reader);
  config.tie_word_embeddings = reader.rest().value("tie_word_embeddings", Json()) != false;
  for (const char* key : {"label2id", "num_labels", "_num_labels"}) reader.take(key);
  config.other_keys = reader.keys_to_keep();
  return config;
}

ModelConfig ModelConfig::load(const std::filesystem::path& folder) {
  return parse(io::read_json_text(folder / "config.json"), folder / "config.json");
}

void ModelConfig::require_whole_vocabulary(int64_t tokens,
                                           const std::filesystem::path& folder) const {
  const int64_t rows = spec().vocab_size;
  // Earlier releases fine-tuned with any tokenizer, and their folders still open.
  if (!finetuning.text_columns.empty() && !finetuning.tokenizer_was_checked) return;
  // A table may hold a few rows in reserve, or be padded to a round size.
  int64_t spare = std::max<int64_t>(rows / 20, 16);
  if (rows % 8 == 0) spare = std::max(spare, std::min<int64_t>(127, rows / 2));
  require(rows - tokens <= spare,
          "{}: the tokenizer has only {} tokens for the model's {} word embeddings; its vocabulary "
          "is cut short, or is another model's",
          folder, tokens, rows);
}

std::string ModelConfig::to_json() const {
  Json json = {{"model_type", spec().model_type}};
  if (!architecture.empty()) json["architectures"] = {architecture};
  if (!problem_type.empty()) json["problem_type"] = problem_type;
  json.update(Json::parse(encoder->to_json()));
  for (size_t id = 0; id < labels.size(); ++id) {
    json["id2label"][std::to_string(id)] = labels[id];
    json["label2id"][labels[id]] = id;
  }
  if (const Json keys = finetuning_json(finetuning); !keys.is_null()) json["tapegrad"] = keys;
  json.update(Json::parse(other_keys));
  return json.dump(2) + '\n';
}

}  // namespace tapegrad::models
