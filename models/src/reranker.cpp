#include "tapegrad/models/reranker.h"

#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"

namespace tapegrad::models {
namespace {

using io::Json;

constexpr const char* kActivationKey = "activation_fn";
constexpr const char* kIdentity = "torch.nn.modules.linear.Identity";
constexpr const char* kSigmoid = "torch.nn.modules.activation.Sigmoid";
/// Keys of config.json: the object that holds the above, and what came before it.
constexpr const char* kSentenceKey = "sentence_transformers";
constexpr const char* kOldActivationKey = "sbert_ce_default_activation_function";

Json companion_json(const io::CompanionFiles& companions, const char* name) {
  const auto file = companions.files.find(name);
  return file == companions.files.end() ? Json() : io::parse_json<Json>(file->second, name);
}

Json member_of(const Json& object, const char* key) {
  return object.contains(key) ? object[key] : Json();
}

bool is_cross_encoder(const Json& settings) {
  return member_of(settings, "model_type") == "CrossEncoder";
}

}  // namespace

bool has_score_modules(const io::CompanionFiles& companions) {
  return companion_json(companions, io::kModulesFile).size() > 1 &&
         is_cross_encoder(companion_json(companions, io::kSentenceSettingsFile));
}

ScoreActivation score_activation(const ModelConfig& config, const io::CompanionFiles& companions) {
  if (!config.finetuning.text_columns.empty() && config.problem_type != kMultiLabel)
    return ScoreActivation::kIdentity;
  const Json settings = companion_json(companions, io::kSentenceSettingsFile);
  require(!is_cross_encoder(settings) || member_of(settings, "default_prompt_name").is_null(),
          "{}: a reranker's default prompt is not supported", io::kSentenceSettingsFile);

  const Json keys = Json::parse(config.other_keys);
  for (const Json& name : {member_of(settings, kActivationKey),
                           member_of(member_of(keys, kSentenceKey), kActivationKey),
                           member_of(keys, kOldActivationKey)}) {
    if (name.is_null()) continue;
    const std::string text = name.is_string() ? name.get<std::string>() : "";
    if (text.starts_with("torch.") && text.ends_with(".Identity"))
      return ScoreActivation::kIdentity;
    require(text.starts_with("torch.") && text.ends_with(".Sigmoid"),
            "the model's activation is {}, but only Identity and Sigmoid are supported",
            name.dump());
    return ScoreActivation::kSigmoid;
  }
  return config.problem_type == kRegression ? ScoreActivation::kIdentity
                                            : ScoreActivation::kSigmoid;
}

void declare_raw_scores(ModelConfig& config, io::CompanionFiles& companions) {
  Json keys = Json::parse(config.other_keys);
  keys[kSentenceKey] = {{kActivationKey, kIdentity}};
  keys[kOldActivationKey] = kIdentity;
  config.other_keys = keys.dump();
  if (Json settings = companion_json(companions, io::kSentenceSettingsFile);
      settings.contains(kActivationKey)) {
    settings[kActivationKey] = kIdentity;
    companions.files[io::kSentenceSettingsFile] = settings.dump(2) + '\n';
  }
}

void declare_cross_encoder(io::CompanionFiles& companions, ScoreActivation activation,
                           int64_t max_length) {
  const auto write = [&](const char* name, const Json& json) {
    companions.files[name] = json.dump(2) + '\n';
  };
  const bool has_modules = has_score_modules(companions);
  if (!has_modules) {
    companions.drop_sentence_files();
    const Json encoder{{"idx", 0},
                       {"name", "0"},
                       {"path", ""},
                       {"type", "sentence_transformers.models.Transformer"}};
    write(io::kModulesFile, Json::array({encoder}));
  }
  write(io::kEncoderSettingsFiles[0],
        {{"transformer_task", has_modules ? "feature-extraction" : "sequence-classification"},
         {"max_seq_length", max_length}});
  write(io::kSentenceSettingsFile,
        {{"model_type", "CrossEncoder"},
         {kActivationKey, activation == ScoreActivation::kSigmoid ? kSigmoid : kIdentity}});
}

bool forget_reranker(ModelConfig& config, io::CompanionFiles& companions) {
  Json keys = Json::parse(config.other_keys);
  keys.erase(kSentenceKey);
  keys.erase(kOldActivationKey);
  config.other_keys = keys.dump();
  const bool has_files = is_cross_encoder(companion_json(companions, io::kSentenceSettingsFile));
  if (has_files) companions.drop_sentence_files();
  return has_files;
}

}  // namespace tapegrad::models
