// sentence-transformers 6 has new names for modules and their keys. Its earlier versions and the
// inference servers read only the old ones, and it reads both.

#include <algorithm>

#include "pooling_names.h"
#include "tapegrad/core/require.h"
#include "tapegrad/io/json.h"
#include "tapegrad/models/sentence_config.h"

namespace tapegrad::models {
namespace {

using io::Json;

Json pooling_settings(const SentenceConfig& config, int64_t hidden_size) {
  const std::vector<Pooling>& poolings = config.poolings;
  Json settings{{"word_embedding_dimension", hidden_size}};
  if (std::ranges::adjacent_find(poolings, std::greater_equal()) == poolings.end()) {
    for (const PoolingName& name : kPoolingNames)
      settings[name.flag] = std::ranges::count(poolings, name.pooling) > 0;
  } else {  // Flags cannot give this order.
    for (const Pooling pooling : poolings)
      settings["pooling_mode"].push_back(kPoolingNames[static_cast<size_t>(pooling)].mode);
  }
  settings["include_prompt"] = config.includes_prompt;
  return settings;
}

Json general_settings(const SentenceConfig& config) {
  Json settings{{"model_type", "SentenceTransformer"},
                {"prompts", config.prompts},
                {"default_prompt_name", nullptr},
                {"similarity_fn_name", "cosine"}};
  if (config.default_prompt_name) settings["default_prompt_name"] = *config.default_prompt_name;
  if (config.truncate_dim) settings["truncate_dim"] = *config.truncate_dim;
  return settings;
}

}  // namespace

void SentenceConfig::write_to(io::CompanionFiles& companions, int64_t hidden_size) const {
  const io::CompanionFiles before = companions;
  companions.drop_sentence_files();
  const auto write = [&](const std::string& name, const Json& json) {
    companions.files[name] = json.dump(2) + '\n';
  };
  Json modules;
  const auto add_module = [&](const std::string& path, std::string_view type) {
    modules.push_back({{"idx", modules.size()},
                       {"name", std::to_string(modules.size())},
                       {"path", path},
                       {"type", fmt::format("sentence_transformers.models.{}", type)}});
  };

  add_module("", "Transformer");
  add_module("1_Pooling", "Pooling");
  write("1_Pooling/config.json", pooling_settings(*this, hidden_size));
  for (const SentenceModule& module : later_modules) {
    constexpr std::array kTypes{"Dense", "LayerNorm", "Normalize"};
    add_module(module.path, kTypes.at(static_cast<size_t>(module.kind)));
    if (module.kind == SentenceModule::Kind::kNormalize) continue;
    const std::string file = module.path + "/config.json";
    require(before.files.contains(file) && module.path != "1_Pooling",
            "the module {:?} could not be saved; name its folder like 2_Dense", module.path);
    Json settings = io::parse_json<Json>(before.files.at(file), file);
    for (const char* key : {"module_input_name", "module_output_name"}) settings.erase(key);
    write(file, settings);
  }
  write(io::kModulesFile, modules);
  write(io::kEncoderSettingsFiles[0],
        {{"max_seq_length", max_seq_length.value()}, {"do_lower_case", lowers_case}});
  write(io::kSentenceSettingsFile, general_settings(*this));
}

}  // namespace tapegrad::models
