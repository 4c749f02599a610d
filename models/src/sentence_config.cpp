#include "tapegrad/models/sentence_config.h"

#include <array>

#include "config_reader.h"
#include "pooling_names.h"
#include "tapegrad/io/json.h"
#include "tapegrad/io/text.h"

namespace tapegrad::models {
namespace {

namespace fs = std::filesystem;

/// An object in one of the files. Its keys are taken out as they are followed, and any that are
/// left are refused. Null counts as absent.
class SentenceSettings {
 public:
  explicit SentenceSettings(const fs::path& file)
      : SentenceSettings(file.native() + ": ",
                         fs::exists(file) ? io::read_json(file) : io::Json()) {}

  template <class Value = io::Json>
  std::optional<Value> take(const std::string& key) {
    const io::Json value = json_.value(key, io::Json());
    json_.erase(key);
    return value.is_null() ? std::nullopt : std::optional<Value>(value.get<Value>());
  }

  SentenceSettings take_object(const std::string& key) {
    return {place_ + key + '.', take(key).value_or(io::Json())};
  }

  /// For keys that do not bear on the vectors.
  void skip(std::initializer_list<const char*> keys) {
    for (const char* key : keys) json_.erase(key);
  }

  /// Each key of `usual` may be left, if it has the value that it has there.
  void refuse_rest(const io::SortedJson& usual = io::SortedJson::object()) const {
    for (const auto& [key, value] : json_.items()) {
      require(value.empty() || (usual.contains(key) && usual[key] == io::SortedJson(value)),
              "{}{} is {}, which is not supported", place_, key, value.dump());
    }
  }

 private:
  SentenceSettings(std::string place, const io::Json& json)
      : place_(std::move(place)), json_(json.is_null() ? io::Json::object() : json) {}

  std::string place_;
  io::Json json_;
};

void read_encoder_settings(const fs::path& folder, SentenceConfig& config,
                           bool is_reranker = false) {
  const auto* name = std::ranges::find_if(
      io::kEncoderSettingsFiles, [&](const char* one) { return fs::exists(folder / one); });
  if (name == io::kEncoderSettingsFiles.end()) return;
  SentenceSettings settings(folder / *name);
  config.lowers_case = settings.take<bool>("do_lower_case").value_or(false);

  // Each of these limits overrides those before it.
  const auto take_limit = [&](SentenceSettings& from, const char* key) {
    if (const auto limit = from.take<int64_t>(key)) config.max_seq_length = limit;
  };
  take_limit(settings, "max_seq_length");
  for (const char* key : {"tokenizer_args", "processor_kwargs"}) {
    SentenceSettings tokenizer = settings.take_object(key);
    take_limit(tokenizer, "model_max_length");
    tokenizer.skip({"use_fast", "trust_remote_code"});
    tokenizer.refuse_rest({{"padding_side", "right"}, {"truncation_side", "right"}});
  }
  SentenceSettings processing = settings.take_object("processing_kwargs");
  for (const char* key : {"common", "text"}) {
    SentenceSettings call = processing.take_object(key);
    take_limit(call, "max_length");
    call.skip({"padding", "pad_to_multiple_of"});
    call.refuse_rest({{"truncation", true}, {"add_special_tokens", true}});
  }
  processing.refuse_rest();

  settings.skip({"unpad_inputs"});
  if (is_reranker) {
    settings.skip({"module_output_name", "modality_config"});
    return settings.refuse_rest({{"transformer_task", "sequence-classification"}});
  }
  settings.refuse_rest(io::SortedJson::parse(R"({
    "transformer_task": "feature-extraction",
    "module_output_name": "token_embeddings",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}}
  })"));
}

void read_general_settings(const fs::path& file, SentenceConfig& config, HeadKind kind) {
  SentenceSettings settings(file);
  const io::Json prompts = settings.take("prompts").value_or(io::Json());
  for (const auto& [name, prompt] : prompts.items())
    config.prompts[name] = prompt.is_null() ? "" : prompt.get<std::string>();
  config.default_prompt_name = settings.take<std::string>("default_prompt_name");
  require(!config.default_prompt_name || config.prompts.contains(*config.default_prompt_name),
          "{}: default_prompt_name is not one of the prompts", file);
  config.similarity = settings.take<std::string>("similarity_fn_name").value_or("cosine");
  settings.skip({"__version__", "requirements"});
  if (kind == HeadKind::kScoreModules) {
    settings.skip({"activation_fn"});  // See score_activation.
    return settings.refuse_rest({{"model_type", "CrossEncoder"}});
  }
  config.truncate_dim = settings.take<int64_t>("truncate_dim");
  require(config.truncate_dim.value_or(1) > 0, "{}: truncate_dim must be positive", file);
  settings.refuse_rest({{"model_type", "SentenceTransformer"}});
}

void read_pooling(const fs::path& file, SentenceConfig& config) {
  SentenceSettings settings(file);
  std::vector<Pooling> flagged;
  for (const PoolingName& name : kPoolingNames) {
    if (settings.take<bool>(name.flag).value_or(false)) flagged.push_back(name.pooling);
  }
  config.poolings.clear();
  for (const io::Json& mode : settings.take("pooling_mode").value_or(io::Json())) {
    const auto* known =
        std::ranges::find(kPoolingNames, mode.get<std::string>(), &PoolingName::mode);
    require(known != kPoolingNames.end(), "{}: the pooling {} is not supported", file, mode.dump());
    config.poolings.push_back(known->pooling);
  }
  if (config.poolings.empty()) config.poolings = flagged;
  require(!config.poolings.empty(), "{} is missing, or names no pooling", file);
  config.includes_prompt = settings.take<bool>("include_prompt").value_or(true);
  settings.skip({"word_embedding_dimension", "embedding_dimension"});
  settings.refuse_rest();
}

/// From the name of a class in PyTorch.
Activation dense_activation(const std::string& name, const fs::path& file) {
  constexpr auto kKnown = std::to_array<std::pair<std::string_view, Activation>>({
      {".Identity", Activation::kNone},
      {".Tanh", Activation::kTanh},
      {".ReLU", Activation::kRelu},
      {".GELU", Activation::kGelu},
  });
  for (const auto& [ending, activation] : kKnown) {
    if (name.starts_with("torch.") && name.ends_with(ending)) return activation;
  }
  fail("{}: the activation {:?} is not supported", file, name);
}

/// The weights' shapes are checked when they are loaded.
SentenceModule read_later_module(SentenceModule::Kind kind, const fs::path& folder,
                                 const std::string& path, const char* output) {
  SentenceModule module{kind, path};
  if (kind == SentenceModule::Kind::kNormalize && path.empty()) return module;
  require(fs::path(path).filename() == path && !path.empty() && !path.starts_with('.'),
          "{}: {:?} is not a folder within the model's", folder / io::kModulesFile, path);
  const fs::path file = folder / path / "config.json";
  SentenceSettings settings(file);
  if (kind == SentenceModule::Kind::kDense) {
    module.outputs = settings.take<int64_t>("out_features").value_or(0);
    require(module.outputs > 0 && module.outputs <= kLargestSize,
            "{} is missing, or has no valid out_features", file);
    module.has_bias = settings.take<bool>("bias").value_or(true);
    module.adds_input = settings.take<bool>("use_residual").value_or(false);
    if (const auto name = settings.take<std::string>("activation_function"))
      module.activation = dense_activation(*name, file);
  }
  settings.skip({"in_features", "dimension"});
  settings.refuse_rest(
      {{"module_input_name", "sentence_embedding"}, {"module_output_name", output}});
  return module;
}

}  // namespace

std::optional<int64_t> reranker_length(const fs::path& folder) try {
  if (SentenceSettings(folder / io::kSentenceSettingsFile).take<std::string>("model_type") !=
      "CrossEncoder")
    return std::nullopt;
  SentenceConfig config;
  read_encoder_settings(folder, config, /*is_reranker=*/true);
  require(!config.lowers_case, "{}: a reranker's do_lower_case is not supported", folder);
  return config.max_seq_length;
} catch (const io::Json::exception& error) {
  fail("{}: a sentence-transformers file is malformed: {}", folder, error.what());
}

SentenceConfig SentenceConfig::load(const fs::path& folder, HeadKind kind) try {
  SentenceConfig config{.has_modules = fs::exists(folder / io::kModulesFile)};
  if (!config.has_modules) return config;
  read_general_settings(folder / io::kSentenceSettingsFile, config, kind);
  read_encoder_settings(folder, config);
  const bool gives_scores = kind == HeadKind::kScoreModules;
  require(!gives_scores || !config.lowers_case, "{}: a reranker's do_lower_case is not supported",
          folder);

  const io::Json modules = io::read_json(folder / io::kModulesFile);
  for (const io::Json& module : modules) {
    const std::string type = module.at("type");
    const std::string path = module.at("path");
    const auto is = [&](const char* name) {
      return type.starts_with("sentence_transformers.") && type.ends_with(name);
    };
    const auto add = [&](SentenceModule::Kind later) {
      const bool is_score = gives_scores && module == modules.back();
      config.later_modules.push_back(
          read_later_module(later, folder, path, is_score ? "scores" : "sentence_embedding"));
    };
    if (is(".Pooling") && config.later_modules.empty()) {
      read_pooling(folder / path / "config.json", config);
    } else if (is(".Dense")) {
      add(SentenceModule::Kind::kDense);
    } else if (is(".LayerNorm")) {
      add(SentenceModule::Kind::kLayerNorm);
    } else if (is(".Normalize")) {
      add(SentenceModule::Kind::kNormalize);
    } else {
      require(is(".Transformer") && path.empty(), "{}: the module {:?} is not supported",
              folder / io::kModulesFile, type);
    }
  }
  return config;
} catch (const io::Json::exception& error) {
  fail("{}: a sentence-transformers file is malformed: {}", folder, error.what());
}

std::string SentenceConfig::choose_prompt(const std::optional<std::string>& prompt,
                                          const std::optional<std::string>& name) const {
  require(!prompt || !name, "give either {} or {}", "prompt"_option, "prompt_name"_option);
  const std::optional<std::string>& chosen = name ? name : default_prompt_name;
  if (prompt || !chosen) return prompt.value_or("");
  if (prompts.contains(*chosen)) return prompts.at(*chosen);
  std::vector<std::string_view> names;
  names.reserve(prompts.size());
  for (const auto& [known, text] : prompts) names.emplace_back(known);
  fail("{} is {:?}, but the model has {}", "prompt_name"_option, *chosen,
       names.empty() ? "no prompts" : fmt::format("only {:?}", fmt::join(names, ", ")));
}

std::string SentenceConfig::with_prompt(const std::string& prompt, const std::string& text) const {
  return lowers_case ? io::lower_case(prompt + text) : prompt + text;
}

int64_t SentenceConfig::skipped_tokens(const std::string& prompt,
                                       const io::Tokenizer& tokenizer) const {
  if (includes_prompt || prompt.empty()) return 0;
  return tokenizer.encode(with_prompt(prompt, "")).first.end;
}

}  // namespace tapegrad::models
